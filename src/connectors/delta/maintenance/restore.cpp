#include <algorithm>
#include <set>

#include "common/errors.hpp"
#include "common/strings.hpp"
#include "connectors/delta/log/commit_times.hpp"
#include "connectors/delta/log/deletion_vector_file.hpp"
#include "connectors/delta/log/log_listing.hpp"
#include "connectors/delta/log/paths.hpp"
#include "connectors/delta/maintenance/maintenance.hpp"
#include "connectors/delta/write/clustering.hpp"
#include "connectors/delta/write/transaction.hpp"
#include "filesystem/file_system.hpp"
#include "runtime/parallel.hpp"
#include "vector/text/parse.hpp"

namespace tenon::delta {
namespace {

constexpr std::string_view kRestoreSchema =
    "table_size_after_restore BIGINT, num_of_files_after_restore BIGINT, num_removed_files BIGINT, "
    "num_restored_files BIGINT, removed_files_size BIGINT, restored_files_size BIGINT";

/// Returns the `files` that `other_files` do not have with the same deletion vector.
std::vector<AddFilePtr> subtract_files(std::vector<AddFilePtr> files, const std::vector<AddFilePtr>& other_files) {
  std::set<std::pair<std::string_view, std::string>> other_keys;
  for (const AddFilePtr& file : other_files) other_keys.emplace(file->path, get_unique_id(file->deletion_vector));
  std::erase_if(files, [&](const AddFilePtr& file) {
    return other_keys.contains({file->path, get_unique_id(file->deletion_vector)});
  });
  return files;
}

void check_files_exist(const Snapshot& snapshot, const std::vector<AddFilePtr>& files, const Settings& settings) {
  const auto check_exists = [&](const std::filesystem::path& path) {
    if (get_file_version(path, settings)) return;
    throw_error("DELTA_RESTORE_MISSING_FILE",
                "Not all files from version {} are available in file system: {} is missing. VACUUM may have removed "
                "it. Restore a later version, or set spark.sql.files.ignoreMissingFiles.",
                snapshot.get_version(), path.native());
  };
  parallel_for(kConcurrentRequestCount, files.size(), [&](std::size_t i) {
    check_exists(resolve_path(snapshot.get_table_path(), files[i]->path));
    if (!files[i]->deletion_vector) return;
    if (const auto path = get_deletion_vector_path(snapshot.get_table_path(), *files[i]->deletion_vector))
      check_exists(*path);
  });
}

/// RESTORE has its own conditions for the errors of time travel.
SnapshotPtr load_restored_snapshot(const Snapshot& latest, const ast::VersionOrTimestamp& as_of,
                                   const Settings& settings) try {
  if (const auto* version = std::get_if<std::int64_t>(&as_of)) {
    const std::int64_t earliest = list_log(latest.get_table_path(), settings).find_earliest_version().value_or(0);
    if (*version < earliest || *version > latest.get_version()) {
      throw_error("DELTA_CANNOT_RESTORE_TABLE_VERSION",
                  "Cannot restore table to version {}. Available versions: [{}, {}].", *version, earliest,
                  latest.get_version());
    }
  }
  return load_snapshot_as_of(latest, as_of, settings);
} catch (const Error& error) {
  if (error.condition() == "DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION")
    throw_error("DELTA_CANNOT_RESTORE_TIMESTAMP_EARLIER", "{}", error.message());
  if (error.condition() == "DELTA_TIMESTAMP_GREATER_THAN_COMMIT")
    throw_error("DELTA_CANNOT_RESTORE_TIMESTAMP_GREATER", "{}", error.message());
  throw;
}

struct FileTotals {
  std::int64_t count = 0;
  std::int64_t size = 0;
};

FileTotals get_file_totals(const std::vector<AddFilePtr>& files) {
  FileTotals totals{.count = std::ssize(files)};
  for (const AddFilePtr& file : files) totals.size += file->size;
  return totals;
}

}  // namespace

SnapshotPtr load_snapshot_as_of(const Snapshot& latest, const ast::VersionOrTimestamp& as_of,
                                const Settings& settings) {
  if (const auto* version = std::get_if<std::int64_t>(&as_of))
    return load_snapshot(latest.get_table_path(), settings, *version);
  const auto& text = std::get<std::string>(as_of);
  const std::optional<ParsedTimestamp> timestamp = parse_timestamp(trim_whitespace(text));
  if (!timestamp)
    throw_error("DELTA_TIMESTAMP_INVALID", "The provided timestamp ('{}') cannot be converted to a valid timestamp.",
                truncate_for_message(text));
  return load_snapshot(latest.get_table_path(), settings,
                       find_version_at(latest, timestamp->to_instant(settings.time_zone), false, settings));
}

MaintenanceResult restore_table(const SnapshotPtr& snapshot, const ast::VersionOrTimestamp& as_of,
                                const QueryRunner& runner) {
  const Settings& settings = runner.get_settings();
  MaintenanceResult result{.schema = StructType::fromDDL(kRestoreSchema)};
  const SnapshotPtr restored = load_restored_snapshot(*snapshot, as_of, settings);
  if (restored->get_version() == snapshot->get_version()) return result;
  const auto* version = std::get_if<std::int64_t>(&as_of);
  OperationSummary summary{.name = "RESTORE"};
  summary.parameters[version ? "version" : "timestamp"] =
      version ? std::to_string(*version) : std::get<std::string>(as_of);

  const std::vector<AddFilePtr> added_files =
      subtract_files(restored->get_files(settings), snapshot->get_files(settings));
  const std::vector<AddFilePtr> removed_files =
      subtract_files(snapshot->get_files(settings), restored->get_files(settings));
  if (!settings.get_bool("spark.sql.files.ignoreMissingFiles")) check_files_exist(*restored, added_files, settings);

  Transaction transaction(snapshot, runner);
  transaction.record_whole_table_read();
  transaction.merge_protocol(restored->get_protocol());
  transaction.restore_metadata(restored->get_metadata());
  const ClusteringColumns clustering_columns = get_clustering_columns(*restored);
  if (!clustering_columns.empty() || !get_clustering_columns(*snapshot).empty())
    set_clustering_columns(transaction, clustering_columns);
  for (const AddFilePtr& file : removed_files) transaction.remove_file(*file);
  for (const AddFilePtr& file : added_files) {
    AddFile restored_file = *file;
    restored_file.data_change = true;
    transaction.add_file(std::move(restored_file));
  }

  const FileTotals total = get_file_totals(restored->get_files(settings));
  const FileTotals added = get_file_totals(added_files);
  const FileTotals removed = get_file_totals(removed_files);
  summary.metrics = {{"tableSizeAfterRestore", total.size}, {"numOfFilesAfterRestore", total.count},
                     {"numRemovedFiles", removed.count},    {"numRestoredFiles", added.count},
                     {"removedFilesSize", removed.size},    {"restoredFilesSize", added.size}};
  transaction.commit(summary);
  result.rows.push_back({total.size, total.count, removed.count, added.count, removed.size, added.size});
  return result;
}

}  // namespace tenon::delta
