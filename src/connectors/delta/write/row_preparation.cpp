#include "connectors/delta/write/row_preparation.hpp"

#include <algorithm>

#include "analyzer/store_assignment.hpp"
#include "catalog/column_metadata.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "connectors/delta/write/constraints.hpp"
#include "connectors/delta/write/field_paths.hpp"
#include "connectors/delta/write/generated_columns.hpp"
#include "sql/sql.hpp"
#include "types/field_metadata.hpp"

namespace tenon::delta {
namespace {

ast::ExprPtr make_bigint_literal(std::int64_t value) { return ast::make_literal(Vector::make_scalar(LongType, value)); }

/// Returns the following values of `identity`, and NULL where they overflow.
ast::ExprPtr make_identity_values(const IdentityColumn& identity) {
  const ast::ExprPtr step = make_bigint_literal(identity.step);
  const ast::ExprPtr first = identity.high_water_mark
                                 ? ast::make_call("try_add", {make_bigint_literal(*identity.high_water_mark), step})
                                 : make_bigint_literal(identity.start);
  const ast::ExprPtr offset = ast::make_call("try_multiply", {ast::make_call("(distributed_sequence_id)", {}), step});
  return ast::make_call("try_add", {first, offset});
}

/// Returns null if `type` has no CHAR or VARCHAR.
ast::ExprPtr make_length_condition(const ast::ExprPtr& value, const DataType& type) {
  check_stack_depth();
  ast::Exprs conditions;
  if (type.stringConstraint() != StringConstraint::None)
    conditions.push_back(
        ast::make_call("<=", {ast::make_call("length", {value}), ast::make_int_literal(type.length())}));
  for (std::size_t i = 0; i < type.fields().size(); ++i) {
    const StructField& field = type.fields()[i];
    if (type == TypeId::Struct) {
      conditions.push_back(
          make_length_condition(ast::make_call(".", {value, ast::make_string_literal(field.name)}), field.dataType));
    } else if (const ast::ExprPtr body = make_length_condition(ast::make_column_name("entry"), field.dataType)) {
      const char* map_function = i == 0 ? "map_keys" : "map_values";
      const ast::ExprPtr entries = type == TypeId::Array ? value : ast::make_call(map_function, {value});
      conditions.push_back(ast::make_call("forall", {entries, ast::make_expr(ast::Lambda{{"entry"}}, {body})}));
    }
  }
  std::erase(conditions, nullptr);
  if (conditions.empty()) return nullptr;
  const ast::ExprPtr all_fit = conditions.size() == 1 ? conditions[0] : ast::make_call("and", conditions);
  return ast::make_call("or", {ast::make_call("isnull", {value}), all_fit});
}

class RowPreparer {
 public:
  RowPreparer(Transaction& transaction, const ast::RelationPtr& rows, const RowPreparation& preparation)
      : transaction_(transaction),
        settings_(transaction.get_settings()),
        schema_(transaction.get_schema()),
        preparation_(preparation),
        input_(transaction.get_runner().analyze(rows)) {
    const std::vector<std::string> names = get_names(input_->visible);
    provided_names_.insert(names.begin(), names.end());
  }

  ast::RelationPtr prepare() {
    ast::RelationPtr rows = ast::make_relation(ast::Resolved{input_});
    rows = select_columns(rows, [&](const StructField& column) { return get_base_value(column); });
    if (std::ranges::any_of(schema_.fields, is_generated_column))
      rows = select_columns(rows, [&](const StructField& column) { return get_generated_value(column); });
    add_table_checks();
    checks_.append_range(preparation_.extra_checks);
    if (checks_.empty()) return rows;
    // The log cannot tell an empty partition value from NULL, so the checks see the NULL.
    rows = select_columns(rows, [&](const StructField& column) { return replace_empty_partition_value(column); });
    return enforce_checks(rows);
  }

 private:
  /// `get_value` returns null for a column that stays as it is.
  ast::RelationPtr select_columns(const ast::RelationPtr& rows,
                                  absl::FunctionRef<ast::ExprPtr(const StructField&)> get_value) const {
    ast::Select select;
    for (const StructField& column : schema_.fields) {
      const ast::ExprPtr value = get_value(column);
      select.items.push_back(ast::make_alias(value ? value : ast::make_column_name(column.name), column.name));
    }
    return ast::make_relation(std::move(select), {rows});
  }

  ast::ExprPtr get_base_value(const StructField& column) {
    const bool is_provided = provided_names_.contains(column.name);
    const std::optional<IdentityColumn> identity = find_identity_column(column);
    if (identity && (!is_provided || preparation_.generates_null_identities)) {
      transaction_.track_identity_column(column.name);
      const ast::ExprPtr reference = ast::make_column_name(column.name);
      checks_.push_back({.condition = ast::make_call("isnotnull", {reference}),
                         .error_condition = "ARITHMETIC_OVERFLOW",
                         .message = fmt::format("The identity column {} overflows BIGINT.", column.name),
                         .shows_values = false});
      const ast::ExprPtr values = make_identity_values(*identity);
      return is_provided ? ast::make_call("coalesce", {reference, values}) : values;
    }
    if (is_provided) return nullptr;
    if (!column.nullable && !is_generated_column(column) && !has_metadata_key(column.metadata, kCurrentDefaultKey)) {
      throw_error("DELTA_MISSING_NOT_NULL_COLUMN_VALUE",
                  "Column {}, which has a NOT NULL constraint, is missing from the data being written into the table.",
                  column.name);
    }
    return get_default_value(column, settings_);
  }

  ast::ExprPtr get_generated_value(const StructField& column) {
    const ast::ExprPtr expression = find_generation_expression(column, settings_);
    if (!expression) return nullptr;
    ast::ExprPtr value = ast::make_expr(ast::Cast{make_nullable(column.dataType)}, {expression});
    if (!provided_names_.contains(column.name)) return value;
    add_constraint("Generated Column", fmt::format("{} <=> {}", column.name, find_generation_text(column).value_or("")),
                   ast::make_call("<=>", {ast::make_column_name(column.name), value}));
    return nullptr;
  }

  ast::ExprPtr replace_empty_partition_value(const StructField& column) const {
    if (column.dataType != TypeId::String ||
        !std::ranges::contains(transaction_.get_metadata().partition_columns, column.name))
      return nullptr;
    return ast::make_call("nullif", {ast::make_column_name(column.name), ast::make_string_literal("")});
  }

  void add_constraint(std::string_view name, std::string_view text, ast::ExprPtr condition) {
    checks_.push_back({.condition = std::move(condition),
                       .error_condition = "DELTA_VIOLATE_CONSTRAINT_WITH_VALUES",
                       .message = fmt::format("CHECK constraint {} ({}) violated by row with values:", name, text)});
  }

  void add_table_checks() {
    const auto add_stored_constraint = [&](std::string_view name, const std::string& text) {
      add_constraint(name, text, sql::parse_expression(text, {.settings = &settings_}));
    };
    for (const auto& [name, text] : get_check_constraints(transaction_.get_metadata()))
      add_stored_constraint(name, text);
    visit_fields(schema_, /*enters_collections=*/false, [&](const FieldPath& path, const StructField& field) {
      if (const std::optional<std::string> text = find_invariant(field)) add_stored_constraint("EXPRESSION", *text);
      if (field.nullable) return;
      checks_.push_back(
          {.condition = ast::make_call("isnotnull", {make_field_reference(path)}),
           .error_condition = "DELTA_NOT_NULL_CONSTRAINT_VIOLATED",
           .message = fmt::format("NOT NULL constraint violated for column: {}.", format_qualified_name(path)),
           .shows_values = false});
    });
    if (settings_.get_bool("spark.sql.legacy.charVarcharAsString")) return;
    for (const StructField& column : schema_.fields) {
      const DataType type = get_declared_type(column);
      if (ast::ExprPtr condition = make_length_condition(ast::make_column_name(column.name), type)) {
        checks_.push_back(
            {.condition = std::move(condition),
             .error_condition = "DELTA_EXCEED_CHAR_VARCHAR_LIMIT",
             .message = fmt::format("A value exceeds char/varchar type length limitation of {}:", type.sql())});
      }
    }
  }

  ast::ExprPtr make_error(const RowCheck& check) const {
    ast::Exprs parts{ast::make_string_literal(check.message)};
    for (const FieldPath& path : get_referenced_fields(check.condition, schema_)) {
      if (!check.shows_values) break;
      const ast::ExprPtr text = ast::make_expr(ast::Cast{StringType}, {make_field_reference(path)});
      parts.push_back(ast::make_string_literal(fmt::format("\n - {} : ", format_qualified_name(path))));
      parts.push_back(ast::make_call("coalesce", {text, ast::make_string_literal("null")}));
    }
    return ast::make_call("(raise)",
                          {ast::make_string_literal(check.error_condition), ast::make_call("concat", parts)});
  }

  /// The checks are part of a stored column, so the optimizer can neither drop them nor apply them to other rows.
  ast::RelationPtr enforce_checks(const ast::RelationPtr& rows) const {
    ast::Exprs branches;
    for (const RowCheck& check : checks_) {
      branches.push_back(make_not_true(check.condition));
      branches.push_back(make_error(check));
    }
    ast::ExprPtr guard = ast::make_call("when", std::move(branches));
    return select_columns(rows, [&](const StructField& column) -> ast::ExprPtr {
      if (!guard || column.dataType == TypeId::Null) return nullptr;
      return ast::make_call("(guarded)", {ast::make_column_name(column.name), std::exchange(guard, nullptr)});
    });
  }

  Transaction& transaction_;
  const Settings& settings_;
  const StructType& schema_;
  const RowPreparation& preparation_;
  AnalyzedRelationPtr input_;
  absl::flat_hash_set<std::string> provided_names_;
  std::vector<RowCheck> checks_;
};

}  // namespace

ast::RelationPtr prepare_rows(Transaction& transaction, const ast::RelationPtr& rows,
                              const RowPreparation& preparation) {
  return RowPreparer(transaction, rows, preparation).prepare();
}

}  // namespace tenon::delta
