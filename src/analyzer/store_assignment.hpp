#pragma once

#include <functional>

#include "analyzer/scope.hpp"

// Spark's rules for storing values in a table's columns. `spark.sql.storeAssignmentPolicy` chooses the casts that are
// allowed. CHAR and VARCHAR lengths, overflow and NOT NULL are checked, at any depth, when the result is evaluated.
namespace tenon {

struct AssignmentRules {
  /// For error messages, in backquotes.
  std::string table_name{};
  /// Matches columns and struct fields by name, and not by position.
  bool matches_by_name = false;
  /// A struct that lacks fields of the target gets NULL for them. By position, those are the last fields.
  bool fills_missing_fields = false;
  /// False for a table that reports NULL in a NOT NULL column or field with its own error.
  bool checks_not_null = true;
  /// With `matches_by_name`: the names are from a column list, so struct fields are matched by position.
  bool has_column_list = false;
  /// The ANSI policy allows every cast that CAST does, such as from STRING to INT.
  bool allows_any_cast = false;
  /// If not empty, these replace Spark's conditions for an overflow, and for a struct with extra or missing fields.
  std::string overflow_condition{};
  std::string struct_mismatch_condition{};
};

/// Returns `value`, converted for `target`. The analyzer raises any type error when it resolves the result.
ast::ExprPtr make_store_assignment(ast::ExprPtr value, const StructField& target, const AssignmentRules& rules);

/// Returns the column at `index` of `rows`, for a relation directly over it, even if its name is ambiguous.
ast::ExprPtr make_column_reference(const AnalyzedRelationPtr& rows, std::size_t index);

/// Returns true for the keyword DEFAULT in place of a value, which is parsed as a column name.
bool is_default_keyword(const ast::Expr& expr);
/// Returns the DEFAULT of `column`, or else a NULL of its type.
ast::ExprPtr get_default_value(const StructField& column, const Settings& settings);
/// Returns the type of `column` with the CHAR and VARCHAR that it was declared with.
DataType get_declared_type(const StructField& column);

/// Returns, for each column of `target`, the index in `source_names` of the column that is stored in it, or nullopt if
/// there is none, which happens only by name. Throws if a source column has no target, or the counts differ.
std::vector<std::optional<std::size_t>> match_columns(const std::vector<std::string>& source_names,
                                                      const StructType& target, const AssignmentRules& rules,
                                                      const Settings& settings);

/// Returns the value of a column that the query lacks, or null for the usual one: its DEFAULT, or else NULL.
using MissingColumnHandler = std::function<ast::ExprPtr(const StructField& column)>;

/// Returns `rows` with exactly the columns of `target`, with their names, types and metadata.
ast::RelationPtr assign_columns(const AnalyzedRelationPtr& rows, const StructType& target, const AssignmentRules& rules,
                                const Settings& settings, const MissingColumnHandler& get_missing_value = {});

/// Returns the type of a field that is `target` in the table and `source` in the query, which are not both nested in
/// the same way. It may throw. `path` has the field's names, with "element", "key" and "value" for arrays and maps.
using LeafTypeMerger =
    std::function<DataType(const DataType& target, const DataType& source, const std::vector<std::string>& path)>;

/// Schema evolution: returns `target` with the columns and nested fields that only `source` has, appended as nullable.
/// By position, those are the ones past the end. Other fields keep their types, unless `merge_leaf_types` is set.
StructType merge_schemas(const StructType& target, const StructType& source, bool matches_by_name,
                         const Settings& settings, const LeafTypeMerger& merge_leaf_types = {});

}  // namespace tenon
