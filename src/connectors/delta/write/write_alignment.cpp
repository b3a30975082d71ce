#include "connectors/delta/write/write_alignment.hpp"

#include <algorithm>
#include <set>

#include "analyzer/store_assignment.hpp"
#include "catalog/column_metadata.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "connectors/delta/write/clustering.hpp"
#include "connectors/delta/write/field_paths.hpp"
#include "connectors/delta/write/generated_columns.hpp"
#include "connectors/delta/write/metadata_update.hpp"
#include "connectors/delta/write/schema_evolution.hpp"
#include "types/field_metadata.hpp"

namespace tenon::delta {
namespace {

class RowAligner {
 public:
  RowAligner(Transaction& transaction, const TableWrite& write, const AnalyzedRelationPtr& rows,
             const AlignmentRules& rules)
      : transaction_(transaction),
        write_(write),
        rows_(rows),
        rules_(rules),
        data_schema_(make_data_schema(rows->to_query().schema)),
        matches_fields_by_name_(write.matches_by_name && !write.has_column_list) {}

  ast::RelationPtr align() {
    name_data_columns();
    if (rules_.schema_handling == SchemaHandling::Overwrite) {
      overwrite_schema();
    } else {
      check_layout();
      merge_schema();
      check_missing_columns();
    }
    return convert_columns();
  }

 private:
  /// Gives each column of `data_schema_` the name of the table's column in which it is stored.
  void name_data_columns() {
    const StructType& schema = transaction_.get_schema();
    if (!write_.matches_by_name && data_schema_.fields.size() < schema.fields.size()) {
      throw_error(
          "DELTA_INSERT_COLUMN_ARITY_MISMATCH",
          "Cannot write to {}, not enough data columns; target table has {} column(s) but the inserted data has {} "
          "column(s).",
          write_.table_name, schema.fields.size(), data_schema_.fields.size());
    }
    std::set<std::string> names;
    for (std::size_t i = 0; i < data_schema_.fields.size(); ++i) {
      std::string& name = data_schema_.fields[i].name;
      const StructField* column = nullptr;
      if (!write_.matches_by_name && i < schema.fields.size()) column = &schema.fields[i];
      if (write_.matches_by_name && rules_.schema_handling != SchemaHandling::Overwrite)
        column = find_nested_field(schema, {name});
      if (column) {
        check_explicit_insert(*column);
        name = column->name;
      }
      if (!names.insert(to_lower(name)).second)
        throw_error("DELTA_DUPLICATE_COLUMNS_FOUND.DATA", "Found duplicate column(s) in the data to save: {}.", name);
    }
  }

  void overwrite_schema() {
    Metadata metadata = transaction_.get_metadata();
    const std::vector<std::string> partition_columns =
        resolve_partition_columns(write_.partition_columns, data_schema_);
    if (data_schema_ != transaction_.get_schema() || partition_columns != metadata.partition_columns) {
      check_changes_data("Overwrite the Delta table schema or change the partition schema");
      metadata.schema_string = format_schema(data_schema_);
      metadata.partition_columns = partition_columns;
      transaction_.update_metadata(std::move(metadata));
    }
    set_clustering_columns(transaction_, write_.clustering_columns);
  }

  void check_layout() const {
    const std::vector<std::string>& table_columns = transaction_.get_metadata().partition_columns;
    const std::vector<std::string> columns = resolve_partition_columns(write_.partition_columns, data_schema_);
    if (!columns.empty() && columns != table_columns) {
      throw_mismatch(
          fmt::format("Partition columns do not match the partition columns of the table. Given: [{}]. Table: [{}].",
                      join_strings(columns, ", "), join_strings(table_columns, ", ")));
    }
    if (write_.clustering_columns.empty() || !transaction_.get_snapshot()) return;
    const auto describe = [](const ClusteringColumns& paths) { return join_strings(format_field_paths(paths), ", "); };
    const std::string table_clustering = describe(get_clustering_columns(*transaction_.get_snapshot()));
    if (equals_ignoring_case(describe(write_.clustering_columns), table_clustering)) return;
    throw_error("DELTA_CLUSTERING_COLUMNS_MISMATCH",
                "The clustering columns [{}] do not match those of the table, [{}].",
                describe(write_.clustering_columns), table_clustering);
  }

  void merge_schema() {
    const Settings& settings = transaction_.get_settings();
    const bool may_change = rules_.schema_handling == SchemaHandling::Merge;
    SchemaMergeRules rules = get_schema_merge_rules(transaction_.get_metadata(), settings);
    if (rules_.casts_values && !may_change) rules.widening = SchemaMergeRules::Widening::Never;
    rules.keeps_existing_types = rules_.casts_values;
    rules.matches_by_name = matches_fields_by_name_;

    StructType merged = transaction_.get_schema();
    for (const StructField& data_column : data_schema_.fields) {
      const auto column = std::ranges::find(merged.fields, data_column.name, &StructField::name);
      if (column == merged.fields.end()) {
        merged.fields.push_back(data_column);
      } else if (column->dataType != data_column.dataType) {
        *column = evolve_schema(StructType({*column}), StructType({data_column}), rules, settings).fields[0];
      }
    }
    if (merged == transaction_.get_schema()) return;
    if (!may_change) {
      throw_mismatch(
          fmt::format("A schema mismatch detected when writing to the Delta table. To add its new fields, set the "
                      "option mergeSchema, or "
                      "spark.databricks.delta.schema.autoMerge.enabled, to true. Table schema: {}. Data schema: {}.",
                      transaction_.get_schema().simpleString(), data_schema_.simpleString()));
    }
    check_changes_data("Change the Delta table schema");
    transaction_.update_schema(merged);
  }

  /// SQL has its own errors for a column without a value. For a DataFrame, prepare_rows reports it.
  void check_missing_columns() const {
    if (write_.origin != WriteOrigin::Sql) return;
    const bool fills_nulls =
        transaction_.get_settings().get_bool("spark.sql.defaultColumn.useNullsForMissingDefaultValues");
    for (const StructField& column : transaction_.get_schema().fields) {
      if (std::ranges::contains(data_schema_.fields, column.name, &StructField::name) ||
          (column.nullable && fills_nulls) || has_metadata_key(column.metadata, kCurrentDefaultKey) ||
          is_generated_column(column) || find_identity_column(column))
        continue;
      throw_error("DELTA_INSERT_COLUMN_MISMATCH", "Column {} is not specified in INSERT.", column.name);
    }
  }

  ast::RelationPtr convert_columns() const {
    const AssignmentRules rules{.table_name = write_.table_name,
                                .matches_by_name = matches_fields_by_name_,
                                .fills_missing_fields = write_.origin != WriteOrigin::Sql,
                                .checks_not_null = false,
                                .allows_any_cast = true,
                                .struct_mismatch_condition = "DELTA_INSERT_COLUMN_ARITY_MISMATCH"};
    ast::Select select;
    for (std::size_t i = 0; i < data_schema_.fields.size(); ++i) {
      const StructField& data_column = data_schema_.fields[i];
      const DataType type = make_nullable(find_nested_field(transaction_.get_schema(), {data_column.name})->dataType);
      ast::ExprPtr value = make_column_reference(rows_, i);
      // The target has no metadata, since prepare_rows checks CHAR and VARCHAR in Delta's way.
      if (data_column.dataType != type) value = make_store_assignment(value, {data_column.name, type}, rules);
      select.items.push_back(ast::make_alias(std::move(value), data_column.name));
    }
    return ast::make_relation(std::move(select), {ast::make_relation(ast::Resolved{rows_})});
  }

  void check_changes_data(std::string_view operation) const {
    if (write_.options.get_bool("dataChange", true)) return;
    throw_error("DELTA_DATA_CHANGE_FALSE",
                "Cannot change table metadata because the 'dataChange' option is false. Attempted operation: '{}'.",
                operation);
  }

  [[noreturn]] void throw_mismatch(std::string_view reason) const {
    const bool is_overwrite = write_.mode == TableWrite::Mode::Overwrite;
    throw_error(
        "DELTA_METADATA_MISMATCH", "{}{}", reason,
        is_overwrite ? " To replace the schema or the partitioning, set the option overwriteSchema to true." : "");
  }

  Transaction& transaction_;
  const TableWrite& write_;
  const AnalyzedRelationPtr& rows_;
  const AlignmentRules& rules_;
  StructType data_schema_;
  bool matches_fields_by_name_;
};

}  // namespace

ast::RelationPtr align_rows(Transaction& transaction, const TableWrite& write, const AnalyzedRelationPtr& rows,
                            const AlignmentRules& rules) {
  return RowAligner(transaction, write, rows, rules).align();
}

std::vector<std::string> resolve_partition_columns(std::vector<std::string> names, const StructType& schema) {
  for (std::string& name : names) {
    const StructField* column = find_nested_field(schema, {name});
    if (!column)
      throw_error("DELTA_PARTITION_COLUMN_NOT_FOUND", "Partition column {} not found in schema.",
                  quote_identifier(name));
    name = column->name;
  }
  return names;
}

}  // namespace tenon::delta
