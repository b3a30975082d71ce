#include "connectors/warehouse/record_json.hpp"

#include <absl/functional/function_ref.h>
#include <simdjson.h>

#include <algorithm>

#include "common/errors.hpp"
#include "common/json_object.hpp"
#include "common/strings.hpp"
#include "formats/parquet/spark_schema.hpp"
#include "types/string_types.hpp"

namespace tenon::warehouse {
namespace {

using JsonElement = simdjson::dom::element;

void parse_record(const std::string& json, absl::FunctionRef<void(JsonElement)> decode) {
  simdjson::dom::parser parser;
  try {
    decode(parser.parse(json).value());
  } catch (const simdjson::simdjson_error& error) {
    throw_error("FAILED_ACCESS_CATALOG", "The catalog has the malformed record {}. {}", truncate_for_message(json),
                error.what());
  }
}

std::string read_string(JsonElement value) { return std::string(value.get_string().value()); }

std::vector<std::string> read_strings(JsonElement array) {
  std::vector<std::string> values;
  for (const JsonElement value : array.get_array()) values.push_back(read_string(value));
  return values;
}

TableProperties read_properties(JsonElement object) {
  TableProperties properties;
  for (const auto [key, value] : object.get_object()) properties.emplace(key, read_string(value));
  return properties;
}

bool has_member(JsonElement object, std::string_view key) { return object[key].error() != simdjson::NO_SUCH_FIELD; }

std::optional<std::string> find_string(JsonElement object, std::string_view key) {
  return has_member(object, key) ? std::optional(read_string(object[key])) : std::nullopt;
}

std::optional<std::int64_t> find_integer(JsonElement object, std::string_view key) {
  return has_member(object, key) ? std::optional(object[key].get_int64().value()) : std::nullopt;
}

std::string encode_schema(const StructType& schema) { return to_spark_schema_json(DataType::structOf(schema.fields)); }

StructType decode_schema(JsonElement json) {
  StructType schema(DataType::parse(simdjson::minify(json)).fields());
  for (StructField& field : schema.fields) field = move_collations_to_type(std::move(field));
  return schema;
}

void add_context(JsonObject& object, const SqlContext& context) {
  object.add_string("current_database", context.current_database)
      .add_json("settings", to_json_string_map(context.settings));
}

SqlContext decode_context(JsonElement object) {
  return {.current_database = read_string(object["current_database"]), .settings = read_properties(object["settings"])};
}

std::string encode_view(const ViewRecord& view) {
  JsonObject object;
  object.add_string("query", view.query_text)
      .add_json("query_columns", to_json_string_array(view.query_column_names))
      .add_string("schema_mode", get_schema_mode_name(view.schema_mode));
  add_context(object, view.context);
  return object.to_json();
}

ViewRecord decode_view(JsonElement object, const StructType& schema) {
  const auto* mode = std::ranges::find(kViewSchemaModeNames, read_string(object["schema_mode"]));
  ViewRecord view{.query_text = read_string(object["query"]),
                  .query_column_names = read_strings(object["query_columns"]),
                  .schema_mode = static_cast<ViewSchemaMode>(mode - std::begin(kViewSchemaModeNames)),
                  .context = decode_context(object)};
  if (mode == std::end(kViewSchemaModeNames) || view.query_column_names.size() != schema.fields.size())
    throw simdjson::simdjson_error(simdjson::INCORRECT_TYPE);
  return view;
}

std::string encode_statistics(const TableStatisticsRecord& statistics) {
  JsonObject columns;
  for (const auto& [name, column] : statistics.columns) {
    columns.add_json(name, JsonObject()
                               .add_string("min", column.min)
                               .add_string("max", column.max)
                               .add_integer("null_count", column.null_count)
                               .add_integer("distinct_count", column.distinct_count)
                               .add_integer("average_length", column.average_length)
                               .add_integer("max_length", column.max_length)
                               .to_json());
  }
  return JsonObject()
      .add_integer("byte_count", statistics.byte_count)
      .add_integer("row_count", statistics.row_count)
      .add_json("columns", columns.to_json())
      .to_json();
}

TableStatisticsRecord decode_statistics(JsonElement object) {
  TableStatisticsRecord statistics{.byte_count = object["byte_count"].get_int64().value(),
                                   .row_count = find_integer(object, "row_count")};
  for (const auto [name, column] : object["columns"].get_object()) {
    statistics.columns[std::string(name)] = {.min = find_string(column, "min"),
                                             .max = find_string(column, "max"),
                                             .null_count = find_integer(column, "null_count"),
                                             .distinct_count = find_integer(column, "distinct_count"),
                                             .average_length = find_integer(column, "average_length"),
                                             .max_length = find_integer(column, "max_length")};
  }
  return statistics;
}

/// Adds how the rows are divided among directories and files.
void add_layout(JsonObject& object, const TableDefinition& definition) {
  std::vector<std::string> partitioning;
  for (const auto& [column, transform, parameter] : definition.partitioning) {
    JsonObject field;
    field.add_string("column", column).add_string("transform", transform).add_integer("parameter", parameter);
    partitioning.push_back(field.to_json());
  }
  std::vector<std::string> clustering;
  for (const auto& path : definition.clustering_columns) clustering.push_back(to_json_string_array(path));
  object.add_json("partitioning", to_json_array(partitioning))
      .add_bool("tracks_partitions", definition.partitions.has_value())
      .add_json("clustering_columns", to_json_array(clustering));
  if (!definition.buckets) return;
  object.add_json("buckets", JsonObject()
                                 .add_integer("count", definition.buckets->bucket_count)
                                 .add_json("columns", to_json_string_array(definition.buckets->columns))
                                 .add_json("sort_columns", to_json_string_array(definition.buckets->sort_columns))
                                 .to_json());
}

void decode_layout(JsonElement object, TableDefinition& definition) {
  for (const JsonElement field : object["partitioning"].get_array()) {
    definition.partitioning.push_back({.column = read_string(field["column"]),
                                       .transform = read_string(field["transform"]),
                                       .parameter = find_integer(field, "parameter")});
  }
  if (object["tracks_partitions"].get_bool().value()) definition.partitions.emplace();
  for (const JsonElement path : object["clustering_columns"].get_array())
    definition.clustering_columns.push_back(read_strings(path));
  if (!has_member(object, "buckets")) return;
  const JsonElement buckets = object["buckets"];
  definition.buckets = {.bucket_count = static_cast<int>(buckets["count"].get_int64().value()),
                        .columns = read_strings(buckets["columns"]),
                        .sort_columns = read_strings(buckets["sort_columns"])};
}

}  // namespace

std::string encode_metadata(const DatabaseRecord& database) {
  return JsonObject()
      .add_string("owner", database.owner)
      .add_string("comment", database.comment)
      .add_json("properties", to_json_string_map(database.properties))
      .to_json();
}

void decode_metadata(const std::string& json, DatabaseRecord& database) {
  parse_record(json, [&](JsonElement object) {
    database.owner = read_string(object["owner"]);
    database.comment = read_string(object["comment"]);
    database.properties = read_properties(object["properties"]);
  });
}

std::string encode_metadata(const TableRecord& table) {
  const TableDefinition& definition = table.definition;
  JsonObject object;
  object.add_string("owner", table.owner)
      .add_integer("created_millis", table.created_millis)
      .add_json("schema", encode_schema(definition.schema))
      .add_string("comment", definition.comment)
      .add_json("properties", to_json_string_map(definition.properties));
  if (table.view) return object.add_json("view", encode_view(*table.view)).to_json();
  object.add_string("format", definition.format)
      .add_json("options", to_json_string_map(definition.options))
      .add_json("check_constraints", to_json_string_map(definition.check_constraints));
  add_layout(object, definition);
  if (table.statistics) object.add_json("statistics", encode_statistics(*table.statistics));
  return object.to_json();
}

void decode_metadata(const std::string& json, TableRecord& table) {
  parse_record(json, [&](JsonElement object) {
    TableDefinition& definition = table.definition;
    table.owner = read_string(object["owner"]);
    table.created_millis = object["created_millis"].get_int64().value();
    definition.schema = decode_schema(object["schema"]);
    definition.comment = find_string(object, "comment");
    definition.properties = read_properties(object["properties"]);
    if (table.kind == TableKind::View) {
      table.view = decode_view(object["view"], definition.schema);
      return;
    }
    definition.format = read_string(object["format"]);
    definition.options = read_properties(object["options"]);
    definition.check_constraints = read_properties(object["check_constraints"]);
    decode_layout(object, definition);
    if (has_member(object, "statistics")) table.statistics = decode_statistics(object["statistics"]);
  });
}

std::string encode_metadata(const FunctionRecord& function) {
  JsonObject object;
  // Spark's JSON records a collation in the metadata of a field, so the type needs one.
  object.add_string("owner", function.owner)
      .add_integer("created_millis", function.created_millis)
      .add_string("definition", function.definition_text)
      .add_json("result", encode_schema(StructType().add("result", function.return_type)))
      .add_bool("is_deterministic", function.is_deterministic)
      .add_bool("reads_data", function.reads_data);
  add_context(object, function.context);
  return object.to_json();
}

void decode_metadata(const std::string& json, FunctionRecord& function) {
  parse_record(json, [&](JsonElement object) {
    const StructType result = decode_schema(object["result"]);
    if (result.fields.size() != 1) throw simdjson::simdjson_error(simdjson::INCORRECT_TYPE);
    function.owner = read_string(object["owner"]);
    function.created_millis = object["created_millis"].get_int64().value();
    function.definition_text = read_string(object["definition"]);
    function.return_type = result.fields[0].dataType;
    function.is_deterministic = object["is_deterministic"].get_bool().value();
    function.reads_data = object["reads_data"].get_bool().value();
    function.context = decode_context(object);
  });
}

std::vector<std::string> decode_strings(const std::string& json) {
  std::vector<std::string> values;
  parse_record(json, [&](JsonElement array) { values = read_strings(array); });
  return values;
}

TableProperties decode_properties(const std::string& json) {
  TableProperties properties;
  parse_record(json, [&](JsonElement object) { properties = read_properties(object); });
  return properties;
}

}  // namespace tenon::warehouse
