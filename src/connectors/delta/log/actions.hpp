#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The actions of a Delta log. Times are milliseconds since the epoch, and paths are URI-encoded: see log/paths.hpp.
namespace tenon::delta {

using StringMap = std::map<std::string, std::string>;
/// By physical column name. See log/partition_values.hpp.
using PartitionValues = std::map<std::string, std::optional<std::string>>;

struct DeletionVectorDescriptor {
  friend bool operator==(const DeletionVectorDescriptor&, const DeletionVectorDescriptor&) = default;

  /// 'u' for a path relative to the table, 'p' for an absolute path, or 'i' for inline data.
  char storage_type = 'u';
  std::string path_or_inline_data{};
  std::optional<std::int32_t> offset{};
  std::int32_t size_in_bytes = 0;
  std::int64_t cardinality = 0;
};

/// Returns what, with its path, identifies a logical file. Empty for nullopt.
std::string get_unique_id(const std::optional<DeletionVectorDescriptor>& deletion_vector);

struct AddFile {
  std::string path{};
  PartitionValues partition_values{};
  std::int64_t size = 0;
  std::int64_t modification_time = 0;
  bool data_change = true;
  /// A JSON object, or empty. A checkpoint's `stats_parsed` is converted to it.
  std::string stats{};
  StringMap tags{};
  std::optional<DeletionVectorDescriptor> deletion_vector{};
  std::optional<std::int64_t> base_row_id{};
  std::optional<std::int64_t> default_row_commit_version{};
  std::optional<std::string> clustering_provider{};
};

struct RemoveFile {
  std::string path{};
  std::optional<std::int64_t> deletion_timestamp{};
  bool data_change = true;
  /// `partition_values` and `size` are present.
  bool extended_file_metadata = false;
  PartitionValues partition_values{};
  std::optional<std::int64_t> size{};
  std::string stats{};
  StringMap tags{};
  std::optional<DeletionVectorDescriptor> deletion_vector{};
  std::optional<std::int64_t> base_row_id{};
  std::optional<std::int64_t> default_row_commit_version{};
};

using AddFilePtr = std::shared_ptr<const AddFile>;
using RemoveFilePtr = std::shared_ptr<const RemoveFile>;

RemoveFile make_remove_file(const AddFile& file, std::int64_t deletion_timestamp, bool data_change);

/// The `cdc` action.
struct ChangeFile {
  std::string path{};
  PartitionValues partition_values{};
  std::int64_t size = 0;
  StringMap tags{};
};

struct Metadata {
  friend bool operator==(const Metadata&, const Metadata&) = default;

  std::optional<std::string> find_property(const std::string& key) const;
  /// Returns whether the property is `true`, in any letter case.
  bool is_enabled(const std::string& key) const;

  std::string id{};
  std::optional<std::string> name{};
  std::optional<std::string> description{};
  std::string format_provider = "parquet";
  StringMap format_options{};
  /// See log/schema.hpp.
  std::string schema_string{};
  /// Logical names.
  std::vector<std::string> partition_columns{};
  std::optional<std::int64_t> created_time{};
  StringMap configuration{};
};

struct Protocol {
  friend bool operator==(const Protocol&, const Protocol&) = default;

  /// The versions from which a protocol lists its features.
  static constexpr int kReaderFeaturesVersion = 3;
  static constexpr int kWriterFeaturesVersion = 7;

  int min_reader_version = 1;
  int min_writer_version = 2;
  std::vector<std::string> reader_features{};
  std::vector<std::string> writer_features{};
};

/// The `txn` action.
struct SetTransaction {
  std::string app_id{};
  std::int64_t version = 0;
  std::optional<std::int64_t> last_updated{};
};

struct DomainMetadata {
  std::string domain{};
  std::string configuration{};
  bool removed = false;
};

/// In the maps, a value that another writer did not store as a JSON string is its JSON text.
struct CommitInfo {
  std::optional<std::int64_t> in_commit_timestamp{};
  std::optional<std::int64_t> timestamp{};
  std::optional<std::string> user_id{};
  std::optional<std::string> user_name{};
  std::optional<std::string> operation{};
  StringMap operation_parameters{};
  std::optional<std::string> cluster_id{};
  std::optional<std::int64_t> read_version{};
  std::optional<std::string> isolation_level{};
  std::optional<bool> is_blind_append{};
  std::optional<StringMap> operation_metrics{};
  std::optional<std::string> user_metadata{};
  StringMap tags{};
  std::optional<std::string> engine_info{};
  std::optional<std::string> transaction_id{};
};

/// The content of a commit, a log compaction file or a checkpoint file. The order of actions has no meaning.
struct Actions {
  std::optional<CommitInfo> commit_info{};
  std::optional<Protocol> protocol{};
  std::optional<Metadata> metadata{};
  std::vector<SetTransaction> transactions{};
  std::vector<DomainMetadata> domains{};
  std::vector<AddFile> adds{};
  std::vector<RemoveFile> removes{};
  std::vector<ChangeFile> change_files{};
  /// Only in a V2 checkpoint. They are relative to `_delta_log/_sidecars`. format_actions ignores them.
  std::vector<std::string> sidecar_paths{};
};

/// Parses JSON lines, without any `add` that a later line removes. An error names `file_name` and the line.
Actions parse_actions(std::string_view json_lines, std::string_view file_name);
/// Returns JSON lines, with `commitInfo` first.
std::string format_actions(const Actions& actions);

}  // namespace tenon::delta
