#include "analyzer/star_except.hpp"

#include <algorithm>

#include "common/errors.hpp"
#include "common/strings.hpp"
#include "functions/functions.hpp"

namespace tenon {
namespace {

/// The names of nested fields, from a value down. An empty path is the value itself.
using FieldPath = std::span<const std::string>;

/// Returns `value`, whose name is `name`, without the fields at `paths`. Returns null if it is itself excluded.
ExprPtr exclude_fields(const ExprPtr& value, const std::string& name, const std::vector<FieldPath>& paths,
                       const Settings& settings) {
  check_stack_depth();
  if (paths.empty()) return value;
  if (std::ranges::any_of(paths, &FieldPath::empty)) {
    if (paths.size() == 1) return nullptr;
    throw_error("EXCEPT_OVERLAPPING_COLUMNS", "EXCEPT names {} more than once, or together with one of its fields.",
                quote_identifier(name));
  }
  // This throws for a field that does not exist.
  for (const FieldPath path : paths) bind_call(".", {value, make_string_literal(path[0])}, settings);
  if (value->type != TypeId::Struct) {
    throw_error("EXCEPT_NESTED_COLUMN_INVALID_TYPE", "EXCEPT names a field of {}, which is \"{}\" and not a struct.",
                quote_identifier(name), value->type.sql());
  }
  std::vector<std::string> field_names;
  Exprs fields;
  for (std::size_t i = 0; i < value->type.fields().size(); ++i) {
    const std::string& field_name = value->type.fields()[i].name;
    std::vector<FieldPath> nested_paths;
    for (const FieldPath path : paths) {
      if (settings.is_same_name(path[0], field_name)) nested_paths.push_back(path.subspan(1));
    }
    if (ExprPtr field = exclude_fields(make_field_access(value, i), field_name, nested_paths, settings)) {
      field_names.push_back(field_name);
      fields.push_back(std::move(field));
    }
  }
  return make_struct(field_names, std::move(fields));
}

}  // namespace

std::vector<ResolvedExpr> exclude_columns(std::span<const ResolvedExpr> columns, const ast::Exprs& excluded,
                                          const Settings& settings) {
  NameList names;
  for (const ResolvedExpr& column : columns)
    names.push_back(column.origin ? column.origin : make_named_column(column.name, column.value));
  absl::flat_hash_map<std::uint64_t, std::vector<FieldPath>> paths_by_identity;
  for (const ast::ExprPtr& item : excluded) {
    const auto* name = item->as<ast::Name>();
    if (!name) throw_error("PARSE_SYNTAX_ERROR", "EXCEPT and DROP take the names of columns, not expressions.");
    const NameMatch match = match_name(names, name->parts, settings);
    if (!match.column) throw_unresolved_column(name->parts, names);
    paths_by_identity[match.column->identity].push_back(FieldPath(name->parts).subspan(match.matched_part_count));
  }
  std::vector<ResolvedExpr> remaining;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const ResolvedExpr& column = columns[i];
    const ExprPtr value = exclude_fields(column.value, column.name, paths_by_identity[names[i]->identity], settings);
    if (value) remaining.push_back(value == column.value ? column : ResolvedExpr{value, column.name});
  }
  return remaining;
}

}  // namespace tenon
