#include "common/errors.hpp"
#include "common/uuid.hpp"
#include "connectors/delta/log/deletion_vector_file.hpp"
#include "connectors/delta/log/paths.hpp"
#include "connectors/delta/maintenance/maintenance.hpp"
#include "connectors/delta/write/clustering.hpp"
#include "connectors/delta/write/table_properties.hpp"
#include "connectors/delta/write/transaction.hpp"

namespace tenon::delta {
namespace {

AddFile make_cloned_file(const std::filesystem::path& source_path, AddFile file) {
  file.path = encode_path(format_location(resolve_path(source_path, file.path)));
  file.data_change = true;
  file.base_row_id.reset();
  file.default_row_commit_version.reset();
  if (!file.deletion_vector) return file;
  if (const auto path = get_deletion_vector_path(source_path, *file.deletion_vector)) {
    file.deletion_vector->storage_type = 'p';
    file.deletion_vector->path_or_inline_data = encode_path(format_location(*path));
  }
  return file;
}

/// `target` is null for a new table.
Metadata make_cloned_metadata(const Snapshot& source, const SnapshotPtr& target) {
  Metadata metadata = source.get_metadata();
  metadata.id = target ? target->get_metadata().id : generate_uuid();
  metadata.name = target ? target->get_metadata().name : std::nullopt;
  metadata.description = target ? target->get_metadata().description : std::nullopt;
  // These refer to versions of the source.
  metadata.configuration.erase("delta.inCommitTimestampEnablementVersion");
  metadata.configuration.erase("delta.inCommitTimestampEnablementTimestamp");
  return metadata;
}

}  // namespace

MaintenanceResult clone_table(const Snapshot& source, const std::string& source_name,
                              const std::filesystem::path& target_path, const TableProperties& properties,
                              const QueryRunner& runner) {
  const Settings& settings = runner.get_settings();
  if (target_path == source.get_table_path())
    throw_error("DELTA_UNSUPPORTED_CLONE_REPLACE_SAME_TABLE", "A table cannot be cloned to itself. Use RESTORE.");
  const SnapshotPtr target = find_snapshot(target_path, settings);
  if (target && !target->get_files(settings).empty()) {
    throw_error("DELTA_UNSUPPORTED_NON_EMPTY_CLONE", "The clone destination {} is not empty. Delete its rows first.",
                target_path.native());
  }
  Transaction transaction = target ? Transaction(target, runner) : Transaction(target_path, runner);
  transaction.record_whole_table_read();
  transaction.merge_protocol(source.get_protocol());
  transaction.restore_metadata(make_cloned_metadata(source, target));
  if (!properties.empty()) {
    Metadata metadata = transaction.get_metadata();
    for (const auto& [key, value] : validate_properties(properties, settings)) metadata.configuration[key] = value;
    transaction.update_metadata(std::move(metadata));
  }
  const ClusteringColumns clustering_columns = get_clustering_columns(source);
  if (!clustering_columns.empty() || (target && !get_clustering_columns(*target).empty()))
    set_clustering_columns(transaction, clustering_columns);
  for (const AddFilePtr& file : source.get_files(settings))
    transaction.add_file(make_cloned_file(source.get_table_path(), *file));

  const std::int64_t size = get_table_size(source, settings);
  const std::int64_t file_count = std::ssize(source.get_files(settings));
  transaction.commit({.name = "CLONE",
                      .parameters = {{"source", source_name}, {"sourceVersion", std::to_string(source.get_version())}},
                      .metrics = {{"sourceTableSize", size},
                                  {"sourceNumOfFiles", file_count},
                                  {"numRemovedFiles", 0},
                                  {"numCopiedFiles", 0},
                                  {"removedFilesSize", 0},
                                  {"copiedFilesSize", 0}}});
  return {
      .schema = StructType::fromDDL("source_table_size BIGINT, source_num_of_files BIGINT, num_removed_files BIGINT, "
                                    "num_copied_files BIGINT, removed_files_size BIGINT, copied_files_size BIGINT"),
      .rows = {Row{size, file_count, 0, 0, 0, 0}}};
}

}  // namespace tenon::delta
