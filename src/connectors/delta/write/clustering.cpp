#include "connectors/delta/write/clustering.hpp"

#include <simdjson.h>

#include <algorithm>

#include "common/errors.hpp"
#include "common/json_text.hpp"
#include "connectors/delta/write/field_paths.hpp"
#include "connectors/delta/write/file_statistics.hpp"

namespace tenon::delta {
namespace {

constexpr const char* kClusteringDomain = "delta.clustering";
constexpr std::size_t kMaxClusteringColumnCount = 4;

ClusteringColumns parse_clustering_domain(const std::string& configuration) {
  simdjson::dom::parser parser;
  ClusteringColumns columns;
  for (const simdjson::dom::element path : simdjson::dom::array(parser.parse(configuration)["clusteringColumns"])) {
    FieldPath& names = columns.emplace_back();
    for (const simdjson::dom::element name : simdjson::dom::array(path)) names.emplace_back(std::string_view(name));
  }
  return columns;
}

void check_clustering_columns(const ClusteringColumns& columns, const StructType& schema, const Metadata& metadata) {
  if (columns.size() > kMaxClusteringColumnCount) {
    throw_error("DELTA_CLUSTER_BY_INVALID_NUM_COLUMNS", "CLUSTER BY supports up to {} columns, but has {}.",
                kMaxClusteringColumnCount, columns.size());
  }
  const std::vector<FieldPath> indexed_fields = get_indexed_fields(schema, metadata);
  for (const FieldPath& path : columns) {
    const std::string name = format_qualified_name(path);
    const StructField* field = find_nested_field(schema, path);
    if (!field) throw_error("DELTA_COLUMN_NOT_FOUND_IN_SCHEMA", "The clustering column {} is not in the schema.", name);
    if (std::ranges::count(columns, path) > 1)
      throw_error("DELTA_DUPLICATE_COLUMNS_FOUND.CLUSTER_BY", "Found duplicate column(s): {}.", name);
    if (!has_statistics_bounds(field->dataType)) {
      throw_error("DELTA_CLUSTERING_COLUMNS_DATATYPE_NOT_SUPPORTED", "Cannot cluster by {}, of the type {}.", name,
                  field->dataType.sql());
    }
    if (std::ranges::none_of(indexed_fields, [&](const FieldPath& indexed) { return has_path_prefix(indexed, path); }))
      throw_error("DELTA_CLUSTERING_COLUMN_MISSING_STATS", "The clustering column {} must have statistics.", name);
  }
}

}  // namespace

ClusteringColumns get_clustering_columns(const Snapshot& snapshot) {
  const auto domain = snapshot.get_domains().find(kClusteringDomain);
  if (domain == snapshot.get_domains().end()) return {};
  ClusteringColumns columns;
  try {
    columns = parse_clustering_domain(domain->second.configuration);
  } catch (const simdjson::simdjson_error& error) {
    throw_error("DELTA_STATE_RECOVER_ERROR", "The domain {} of the table {} is malformed: {}", kClusteringDomain,
                snapshot.get_table_path().native(), error.what());
  }
  std::erase(columns, FieldPath{});
  for (FieldPath& path : columns)
    path = find_logical_path(snapshot.get_schema(), path, snapshot.get_column_mapping_mode()).value_or(path);
  return columns;
}

void set_clustering_columns(Transaction& transaction, const ClusteringColumns& columns) {
  const SnapshotPtr& snapshot = transaction.get_snapshot();
  if (columns.empty() && (!snapshot || !snapshot->get_domains().contains(kClusteringDomain))) return;
  const Metadata& metadata = transaction.get_metadata();
  if (!metadata.partition_columns.empty()) {
    throw_error(columns.empty() ? "DELTA_CLUSTERING_REPLACE_TABLE_WITH_PARTITIONED_TABLE"
                                : "DELTA_CLUSTER_BY_WITH_PARTITIONED_BY",
                "A Delta table cannot be both clustered and partitioned.");
  }
  check_clustering_columns(columns, transaction.get_schema(), metadata);
  transaction.merge_protocol(
      {.min_writer_version = Protocol::kWriterFeaturesVersion, .writer_features = {"clustering"}});
  const ColumnMappingMode mode = get_column_mapping_mode(transaction.get_protocol(), metadata);
  ClusteringColumns physical_paths;
  for (const FieldPath& path : columns)
    physical_paths.push_back(find_physical_path(transaction.get_schema(), path, mode).value());
  transaction.set_domain_metadata(
      {kClusteringDomain, to_json_object({{"clusteringColumns", format_clustering_columns(physical_paths)},
                                          {"domainName", to_json_string(kClusteringDomain)}})});
}

std::string format_clustering_columns(const ClusteringColumns& columns) {
  std::vector<std::string> paths(columns.size());
  std::ranges::transform(columns, paths.begin(), to_json_string_array);
  return to_json_array(paths);
}

}  // namespace tenon::delta
