#include <algorithm>
#include <set>

#include "connectors/delta/log/commit_times.hpp"
#include "connectors/delta/log/log_listing.hpp"
#include "connectors/delta/log/paths.hpp"
#include "connectors/delta/log/table_features.hpp"
#include "connectors/delta/maintenance/boxed_values.hpp"
#include "connectors/delta/maintenance/maintenance.hpp"
#include "connectors/delta/write/clustering.hpp"
#include "connectors/delta/write/field_paths.hpp"
#include "connectors/directory/table_partitions.hpp"
#include "filesystem/file_system.hpp"
#include "runtime/parallel.hpp"

namespace tenon::delta {
namespace {

constexpr std::string_view kHistorySchema =
    "version BIGINT, timestamp TIMESTAMP_LTZ, userId STRING, userName STRING, operation STRING, "
    "operationParameters MAP<STRING, STRING>, "
    "job STRUCT<jobId STRING, jobName STRING, jobRunId STRING, runId STRING, jobOwnerId STRING, triggerType STRING>, "
    "notebook STRUCT<notebookId STRING>, clusterId STRING, readVersion BIGINT, isolationLevel STRING, "
    "isBlindAppend BOOLEAN, operationMetrics MAP<STRING, STRING>, userMetadata STRING, engineInfo STRING";

constexpr std::string_view kDetailSchema =
    "format STRING, id STRING, name STRING, description STRING, location STRING, createdAt TIMESTAMP_LTZ, "
    "lastModified TIMESTAMP_LTZ, partitionColumns ARRAY<STRING>, clusteringColumns ARRAY<STRING>, numFiles BIGINT, "
    "sizeInBytes BIGINT, properties MAP<STRING, STRING>, minReaderVersion INT, minWriterVersion INT, "
    "tableFeatures ARRAY<STRING>";

Row make_history_row(const CommitTime& time, const CommitInfo& info) {
  return {time.version,         box_timestamp(time.millis),
          info.user_id,         info.user_name,
          info.operation,       info.operation ? box_map(info.operation_parameters) : Value(),
          /*job=*/nullptr,
          /*notebook=*/nullptr, info.cluster_id,
          info.read_version,    info.isolation_level,
          info.is_blind_append, info.operation_metrics ? box_map(*info.operation_metrics) : Value(),
          info.user_metadata,   info.engine_info};
}

/// The columns that `values` lacks are NULL.
MaintenanceResult make_detail_result(std::map<std::string, Value> values) {
  MaintenanceResult result{.schema = StructType::fromDDL(kDetailSchema)};
  std::vector<Value> row;
  for (const StructField& column : result.schema.fields) row.push_back(std::move(values[column.name]));
  result.rows.emplace_back(std::move(row));
  return result;
}

std::vector<std::string> list_supported_features(const Protocol& protocol) {
  std::set<std::string> names(protocol.writer_features.begin(), protocol.writer_features.end());
  names.insert(protocol.reader_features.begin(), protocol.reader_features.end());
  for (const TableFeature& feature : get_table_features()) {
    if (supports_feature(protocol, feature.name)) names.emplace(feature.name);
  }
  return {names.begin(), names.end()};
}

}  // namespace

std::string format_location(const std::filesystem::path& path) {
  return is_remote(path) ? path.native() : "file:" + path.native();
}

MaintenanceResult describe_history(const Snapshot& snapshot, std::optional<int> limit, const Settings& settings) {
  const std::int64_t first_version = limit ? std::max<std::int64_t>(snapshot.get_version() - *limit + 1, 0) : 0;
  MaintenanceResult result{.schema = StructType::fromDDL(kHistorySchema)};
  if (first_version > snapshot.get_version()) return result;
  std::vector<CommitTime> times = get_commit_times(snapshot, first_version, snapshot.get_version(), settings);
  std::ranges::reverse(times);
  result.rows.resize(times.size());
  parallel_for(kConcurrentRequestCount, times.size(), [&](std::size_t i) {
    if (const std::optional<Actions> commit = read_commit(snapshot.get_table_path(), times[i].version, settings))
      result.rows[i] = make_history_row(times[i], commit->commit_info.value_or(CommitInfo()));
  });
  // A concurrent cleanup of the log may have removed a commit.
  std::erase(result.rows, Row());
  return result;
}

MaintenanceResult describe_detail(const Snapshot& snapshot, const std::optional<std::string>& table_name,
                                  const Settings& settings) {
  const Metadata& metadata = snapshot.get_metadata();
  const std::optional<FileVersion> last_commit =
      get_file_version(get_commit_path(snapshot.get_table_path(), snapshot.get_version()), settings);
  return make_detail_result({
      {"format", "delta"},
      {"id", metadata.id},
      {"name", table_name ? table_name : metadata.name},
      {"description", metadata.description},
      {"location", format_location(snapshot.get_table_path())},
      {"createdAt", box_timestamp(metadata.created_time)},
      {"lastModified", last_commit ? Value(Timestamp{get_modification_micros(*last_commit)}) : Value()},
      {"partitionColumns", box_strings(metadata.partition_columns)},
      {"clusteringColumns", box_strings(format_field_paths(get_clustering_columns(snapshot)))},
      {"numFiles", box_count(snapshot.get_files(settings).size())},
      {"sizeInBytes", get_table_size(snapshot, settings)},
      {"properties", box_map(metadata.configuration)},
      {"minReaderVersion", snapshot.get_protocol().min_reader_version},
      {"minWriterVersion", snapshot.get_protocol().min_writer_version},
      {"tableFeatures", box_strings(list_supported_features(snapshot.get_protocol()))},
  });
}

MaintenanceResult describe_detail(const TableRecord& record, const std::string& table_name) {
  const TableDefinition& definition = record.definition;
  return make_detail_result({
      {"format", definition.format},
      {"name", table_name},
      {"description", definition.comment.value_or("")},
      {"location", format_location(parse_storage_path(definition.location))},
      {"createdAt", box_timestamp(record.created_millis)},
      {"partitionColumns", box_strings(get_partition_column_names(definition))},
      {"properties", box_map(definition.properties)},
  });
}

MaintenanceResult describe_detail(const std::string& path) {
  return make_detail_result({{"location", path}, {"properties", Map()}});
}

std::int64_t get_table_size(const Snapshot& snapshot, const Settings& settings) {
  std::int64_t size = 0;
  for (const AddFilePtr& file : snapshot.get_files(settings)) size += file->size;
  return size;
}

}  // namespace tenon::delta
