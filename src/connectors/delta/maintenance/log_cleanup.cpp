#include <algorithm>
#include <ranges>
#include <set>

#include "common/clock.hpp"
#include "connectors/delta/log/checkpoint_reader.hpp"
#include "connectors/delta/log/log_listing.hpp"
#include "connectors/delta/log/paths.hpp"
#include "connectors/delta/maintenance/checkpoint_writer.hpp"
#include "connectors/delta/retention.hpp"
#include "connectors/delta/write/table_properties.hpp"
#include "filesystem/file_system.hpp"

namespace tenon::delta {
namespace {

bool is_modified_by(FileSystem& file_system, const std::filesystem::path& path, std::int64_t millis) {
  const std::optional<FileSystem::Status> status = file_system.get_status(path);
  return status && get_modification_micros(status->version) / 1000 <= millis;
}

std::int64_t truncate_to_day(std::int64_t millis) { return millis - millis % kMillisPerDay; }

/// Returns the newest checkpoint whose commit is expired. Every later version can be loaded without the files before
/// it.
std::optional<std::int64_t> find_cutoff_version(const Snapshot& snapshot, const LogListing& listing,
                                                FileSystem& file_system) {
  const std::int64_t cutoff_time = truncate_to_day(get_current_millis() - get_log_retention(snapshot.get_metadata()));
  std::optional<std::int64_t> cutoff_version;
  for (const std::int64_t version : listing.checkpoints | std::views::keys) {
    if (!std::ranges::binary_search(listing.commit_versions, version)) continue;
    if (!is_modified_by(file_system, get_commit_path(snapshot.get_table_path(), version), cutoff_time)) break;
    cutoff_version = version;
  }
  return cutoff_version;
}

/// The versions before this one may be removed only all at once.
std::int64_t get_protected_version(const Metadata& metadata) {
  return get_integer_property(metadata, "delta.requireCheckpointProtectionBeforeVersion", 0);
}

void remove_versions_before(std::int64_t cutoff_version, const std::filesystem::path& table_path,
                            FileSystem& file_system) {
  const std::filesystem::path log_directory = get_log_directory(table_path);
  std::vector<FileSystem::Entry> entries = file_system.list_directory(log_directory, "");
  // In this order, an interruption leaves no gap in the log.
  std::ranges::sort(entries, {}, &FileSystem::Entry::name);
  for (const FileSystem::Entry& entry : entries) {
    const std::optional<LogFileName> name = parse_log_file_name(entry.name);
    if (name && name->version < cutoff_version) file_system.remove_file(log_directory / entry.name);
  }
}

void remove_unreferenced_sidecars(const std::filesystem::path& table_path, FileSystem& file_system,
                                  const Settings& settings) {
  const std::filesystem::path sidecar_directory = get_sidecar_directory(table_path);
  const std::vector<FileSystem::Entry> sidecars = file_system.list_directory(sidecar_directory, "");
  if (sidecars.empty()) return;
  const std::filesystem::path log_directory = get_log_directory(table_path);
  std::set<std::string> referenced_names;
  for (const FileSystem::Entry& entry : file_system.list_directory(log_directory, "")) {
    const std::optional<LogFileName> name = parse_log_file_name(entry.name);
    if (!name || name->kind != LogFileName::Kind::Checkpoint) continue;
    for (const std::string& path : read_checkpoint_metadata({log_directory / entry.name}, settings).sidecar_paths)
      referenced_names.insert(resolve_path(sidecar_directory, path).filename());
  }
  // A recent one may belong to a checkpoint that is being written.
  const std::int64_t cutoff_time = truncate_to_day(get_current_millis() - kMillisPerDay);
  for (const FileSystem::Entry& sidecar : sidecars) {
    const std::filesystem::path path = sidecar_directory / sidecar.name;
    if (!referenced_names.contains(sidecar.name) && is_modified_by(file_system, path, cutoff_time))
      file_system.remove_file(path);
  }
}

}  // namespace

void remove_expired_log_files(const Snapshot& snapshot, const Settings& settings) {
  const Metadata& metadata = snapshot.get_metadata();
  constexpr const char* kCleanupProperty = "delta.enableExpiredLogCleanup";
  if (metadata.find_property(kCleanupProperty) && !metadata.is_enabled(kCleanupProperty)) return;
  const std::filesystem::path& table_path = snapshot.get_table_path();
  const std::shared_ptr<FileSystem> file_system = get_file_system(table_path, settings);
  const LogListing listing = list_log(table_path, settings);
  const std::optional<std::int64_t> cutoff_version = find_cutoff_version(snapshot, listing, *file_system);
  if (!cutoff_version || *cutoff_version < get_protected_version(metadata)) return;
  if (*cutoff_version == listing.commit_versions.front() && *cutoff_version == listing.checkpoints.begin()->first)
    return;
  remove_versions_before(*cutoff_version, table_path, *file_system);
  remove_unreferenced_sidecars(table_path, *file_system, settings);
}

}  // namespace tenon::delta
