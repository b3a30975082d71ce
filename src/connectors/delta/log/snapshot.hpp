#pragma once

#include <filesystem>
#include <mutex>

#include "common/settings.hpp"
#include "connectors/delta/log/schema.hpp"

namespace tenon::delta {

class FileIndex;
struct LogReplay;

/// The state of a table at one version. It is immutable and thread-safe. Its file actions are reconciled on first use,
/// so that an append does not pay for them.
class Snapshot : public std::enable_shared_from_this<Snapshot> {
 public:
  /// Use load_snapshot.
  Snapshot(std::filesystem::path table_path, std::shared_ptr<const LogReplay> replay);

  /// As normalize_table_path returns it.
  const std::filesystem::path& get_table_path() const { return table_path_; }
  std::int64_t get_version() const;
  /// Returns the version of the newest checkpoint up to this version, or -1.
  std::int64_t get_checkpoint_version() const;
  const Protocol& get_protocol() const;
  const Metadata& get_metadata() const;
  /// By application id.
  const std::map<std::string, SetTransaction>& get_transactions() const;
  /// By name, without the removed ones.
  const std::map<std::string, DomainMetadata>& get_domains() const;

  /// With logical names, and all metadata of the fields.
  const StructType& get_schema() const { return schema_; }
  const StructType& get_physical_schema() const { return physical_schema_; }
  ColumnMappingMode get_column_mapping_mode() const { return column_mapping_mode_; }
  /// Indices into either schema, in the order of Metadata::partition_columns.
  const std::vector<std::size_t>& get_partition_columns() const { return partition_columns_; }

  /// A file index is an index into the result.
  const std::vector<AddFilePtr>& get_files(const Settings& settings) const;
  /// It includes the expired ones that the log still has.
  const std::vector<RemoveFilePtr>& get_tombstones(const Settings& settings) const;
  /// Returns the partition values and statistics of get_files().
  std::shared_ptr<const FileIndex> get_file_index(const Settings& settings) const;

  /// Returns bytes that no other table or version has, even at the same path.
  std::string get_fingerprint() const;

  const std::shared_ptr<const LogReplay>& get_replay() const { return replay_; }

 private:
  std::filesystem::path table_path_;
  std::shared_ptr<const LogReplay> replay_;
  ColumnMappingMode column_mapping_mode_ = ColumnMappingMode::None;
  StructType schema_;
  StructType physical_schema_;
  std::vector<std::size_t> partition_columns_;
  mutable std::mutex file_index_mutex_;
  mutable std::shared_ptr<const FileIndex> file_index_;
};

using SnapshotPtr = std::shared_ptr<const Snapshot>;

/// Returns the latest snapshot, or null if there is no table at `table_path`. It reads only the commits that the
/// process has not cached, so a writer calls it again after its commit. Throws if Tenon cannot read the table.
SnapshotPtr find_snapshot(const std::filesystem::path& table_path, const Settings& settings);
/// As find_snapshot, but throws if there is no table, or if it has no such `version`.
SnapshotPtr load_snapshot(const std::filesystem::path& table_path, const Settings& settings,
                          std::optional<std::int64_t> version = std::nullopt);

}  // namespace tenon::delta
