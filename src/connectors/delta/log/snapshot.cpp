#include "connectors/delta/log/snapshot.hpp"

#include <absl/base/no_destructor.h>
#include <fmt/format.h>

#include <algorithm>
#include <list>

#include "common/errors.hpp"
#include "common/strings.hpp"
#include "connectors/delta/log/file_index.hpp"
#include "connectors/delta/log/log_replay.hpp"
#include "connectors/delta/log/log_storage.hpp"
#include "connectors/delta/log/paths.hpp"
#include "connectors/delta/log/table_features.hpp"

namespace tenon::delta {
namespace {

/// The latest snapshot of each table that the process has used recently, and its last older one. Thread-safe.
class SnapshotCache {
 public:
  /// Returns the newest snapshot of the table up to `max_version`, or null.
  SnapshotPtr find(const std::filesystem::path& table_path, std::int64_t max_version) {
    const std::scoped_lock lock(mutex_);
    SnapshotPtr newest;
    for (const auto& [snapshot, is_latest] : entries_) {
      if (snapshot->get_table_path().native() != table_path.native() || snapshot->get_version() > max_version) continue;
      if (!newest || snapshot->get_version() > newest->get_version()) newest = snapshot;
    }
    return newest;
  }

  void insert(const SnapshotPtr& snapshot, bool is_latest, const Settings& settings) {
    constexpr std::size_t kMaxEntryCount = 128;
    constexpr std::size_t kMemoryLimitDivisor = 32;
    // Declared first, so that large snapshots are freed after the lock is released.
    std::list<Entry> evicted;
    const std::scoped_lock lock(mutex_);
    const auto replaced = std::ranges::find_if(entries_, [&](const Entry& entry) {
      return entry.is_latest == is_latest &&
             entry.snapshot->get_table_path().native() == snapshot->get_table_path().native();
    });
    if (replaced != entries_.end()) evicted.splice(evicted.end(), entries_, replaced);
    std::size_t byte_count = snapshot->get_replay()->log_byte_count;
    std::size_t entry_count = 1;
    const auto first_evicted = std::ranges::find_if(entries_, [&](const Entry& entry) {
      byte_count += entry.snapshot->get_replay()->log_byte_count;
      return ++entry_count > kMaxEntryCount || byte_count > settings.memory_limit / kMemoryLimitDivisor;
    });
    evicted.splice(evicted.end(), entries_, first_evicted, entries_.end());
    entries_.push_front({snapshot, is_latest});
  }

 private:
  struct Entry {
    SnapshotPtr snapshot;
    bool is_latest;
  };

  std::mutex mutex_;
  /// The most recently used is first.
  std::list<Entry> entries_;
};

SnapshotPtr load_listed_snapshot(const std::filesystem::path& table_path, const LogListing& listing,
                                 std::int64_t version, const Settings& settings) {
  static absl::NoDestructor<SnapshotCache> cache;
  SnapshotPtr snapshot = cache->find(table_path, version);
  LogReplayPtr replay = replay_log(table_path, listing, version, snapshot ? snapshot->get_replay() : nullptr, settings);
  if (!snapshot || replay != snapshot->get_replay())
    snapshot = std::make_shared<Snapshot>(table_path, std::move(replay));
  cache->insert(snapshot, version == listing.find_latest_version(), settings);
  return snapshot;
}

[[noreturn]] void throw_missing_table(const std::filesystem::path& table_path, const Settings& settings) {
  if (!LogStorage(table_path, settings).find_version(table_path))
    throw_parameterized_error("PATH_NOT_FOUND", "Path does not exist: {path}.", {{"path", table_path.string()}});
  throw_error("DELTA_TABLE_NOT_FOUND", "{} is not a Delta table: {} has no commit.", table_path.string(),
              get_log_directory(table_path).string());
}

}  // namespace

Snapshot::Snapshot(std::filesystem::path table_path, std::shared_ptr<const LogReplay> replay)
    : table_path_(std::move(table_path)), replay_(std::move(replay)) {
  check_readable(get_protocol(), table_path_.native());
  if (!equals_ignoring_case(get_metadata().format_provider, "parquet")) {
    throw_error("UNSUPPORTED_FEATURE.TABLE_FORMAT", "The Delta table {} has '{}' files, and only Parquet is supported.",
                table_path_.string(), truncate_for_message(get_metadata().format_provider));
  }
  try {
    column_mapping_mode_ = delta::get_column_mapping_mode(get_protocol(), get_metadata());
    schema_ = parse_schema(get_metadata().schema_string);
    check_type_changes(schema_);
    physical_schema_ = make_physical_schema(schema_, column_mapping_mode_);
    partition_columns_ = find_partition_columns(schema_, get_metadata());
  } catch (const Error& error) {
    throw_error(error.condition(), "Cannot use the `metaData` action in {} or before it: {}",
                replay_->sources.back().path, error.message());
  }
}

std::int64_t Snapshot::get_version() const { return replay_->version; }

std::int64_t Snapshot::get_checkpoint_version() const { return replay_->checkpoint_version; }

const Protocol& Snapshot::get_protocol() const { return replay_->protocol.value(); }

const Metadata& Snapshot::get_metadata() const { return replay_->metadata.value(); }

const std::map<std::string, SetTransaction>& Snapshot::get_transactions() const { return replay_->transactions; }

const std::map<std::string, DomainMetadata>& Snapshot::get_domains() const { return replay_->domains; }

const std::vector<AddFilePtr>& Snapshot::get_files(const Settings& settings) const {
  return replay_->files->get(settings).adds;
}

const std::vector<RemoveFilePtr>& Snapshot::get_tombstones(const Settings& settings) const {
  return replay_->files->get(settings).removes;
}

std::shared_ptr<const FileIndex> Snapshot::get_file_index(const Settings& settings) const {
  const std::vector<AddFilePtr>& files = get_files(settings);
  const std::scoped_lock lock(file_index_mutex_);
  if (!file_index_) file_index_ = std::make_shared<FileIndex>(files);
  return file_index_;
}

std::string Snapshot::get_fingerprint() const {
  const LogSource& source = replay_->sources.back();
  const FileVersion file_version = source.file_version.value_or(FileVersion{});
  return fmt::format("{} {} {} {} {}", source.path, get_metadata().id, file_version.size, file_version.modified_nanos,
                     source.content_hash.value_or(0));
}

SnapshotPtr find_snapshot(const std::filesystem::path& table_path, const Settings& settings) {
  const std::filesystem::path path = normalize_table_path(table_path.native());
  const LogListing listing = list_log_tail(path, settings);
  const std::optional<std::int64_t> version = listing.find_latest_version();
  return version ? load_listed_snapshot(path, listing, *version, settings) : nullptr;
}

SnapshotPtr load_snapshot(const std::filesystem::path& table_path, const Settings& settings,
                          std::optional<std::int64_t> version) {
  const std::filesystem::path path = normalize_table_path(table_path.native());
  const LogListing listing = version ? list_log(path, settings) : list_log_tail(path, settings);
  const std::optional<std::int64_t> latest_version = listing.find_latest_version();
  if (!latest_version) throw_missing_table(path, settings);
  const std::int64_t earliest_version = listing.find_earliest_version().value_or(0);
  if (version && (version < earliest_version || version > latest_version)) {
    throw_error("DELTA_VERSION_NOT_FOUND",
                "Cannot time travel Delta table {} to version {}. Available versions: [{}, {}].", path.string(),
                *version, earliest_version, *latest_version);
  }
  return load_listed_snapshot(path, listing, version.value_or(*latest_version), settings);
}

}  // namespace tenon::delta
