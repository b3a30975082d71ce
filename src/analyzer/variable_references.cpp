#include "analyzer/variable_references.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/catalog_references.hpp"
#include "functions/functions.hpp"
#include "vector/text/format.hpp"

namespace tenon {
namespace {

/// As in system.session.name.
constexpr std::size_t kMaxVariableNamePartCount = 3;

/// Beside a decimal, an integer literal has only the digits of its value, whereas a variable has those of its type.
/// The optimizer folds the call that hides the literal.
ExprPtr hide_integer_literal(const ExprPtr& value, const Settings& settings) {
  return value->is_literal() && is_integral(value->type) ? bind_call("coalesce", {value}, settings) : value;
}

std::string get_variable_label(const Variable& variable, const Settings& settings) {
  const Vector& value = variable.value;
  const bool is_typed_null = value.is_null(0) && value.type != TypeId::Null;
  return fmt::format("variablereference({}={})", variable.qualified_name,
                     is_typed_null ? fmt::format("CAST(NULL AS {})", value.type.sql())
                                   : format_sql_literal(value, 0, settings.time_zone));
}

}  // namespace

std::optional<VariableMatch> match_parameter_or_variable(const ast::Names& parts, const QueryScope& context) {
  const Settings& settings = context.settings;
  if (const NameMatch match = context.parameters ? match_name(*context.parameters, parts, settings) : NameMatch{};
      match.column) {
    return VariableMatch{{hide_integer_literal(match.column->column, settings), match.column->name},
                         match.matched_part_count};
  }
  if (context.is_persistent) return std::nullopt;
  const AnalysisContext& statement = context.analysis_context;
  const VariableScope& scope = statement.variables ? *statement.variables : statement.catalog.variables();
  for (std::size_t part_count = std::min(parts.size(), kMaxVariableNamePartCount); part_count > 0; --part_count) {
    if (const std::optional<Variable> variable = scope.find(std::span(parts).first(part_count), settings)) {
      check_temporary_reference("VARIABLE", {parts[part_count - 1]}, context);
      return VariableMatch{{.value = hide_integer_literal(make_literal(variable->value), settings),
                            .label = get_variable_label(*variable, settings),
                            .name = parts[part_count - 1],
                            .is_variable = true},
                           part_count};
    }
  }
  return std::nullopt;
}

}  // namespace tenon
