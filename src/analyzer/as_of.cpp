#include "analyzer/joins.hpp"
#include "analyzer/resolver.hpp"
#include "common/errors.hpp"
#include "functions/evaluate.hpp"
#include "functions/functions.hpp"

namespace tenon {
namespace {

ExprPtr resolve_time(const ast::ExprPtr& time, const AnalyzedRelation& side, const QueryScope& context) {
  Resolver resolver(context, side, {"the time of an as-of join"});
  const ExprPtr value = resolver.resolve(time).value;
  if (!resolver.take_pending_nodes().empty() || !is_deterministic(value))
    throw_error("AS_OF_JOIN", "The time of an as-of join cannot be random or use a subquery.");
  return value;
}

/// Removes the first inequality between the two sides from `conditions`, and returns it.
plan::AsOf extract_inequality(Exprs& conditions, const ColumnSet& left, const ColumnSet& right) {
  for (const ExprPtr& condition : conditions) {
    const std::string& name = condition->name;
    if (condition->args.size() != 2 || (name != "<" && name != "<=" && name != ">" && name != ">=")) continue;
    for (const std::size_t i : {0, 1}) {
      const ExprPtr& left_operand = condition->args[i];
      const ExprPtr& right_operand = condition->args[1 - i];
      if (is_constant(left_operand) || is_constant(right_operand) || refers_to_any(left_operand, right) ||
          refers_to_any(right_operand, left))
        continue;
      plan::AsOf as_of{left_operand, right_operand,
                       (name[0] == '>') == (i == 0) ? AsOfDirection::Backward : AsOfDirection::Forward,
                       name.size() == 2};
      std::erase(conditions, ExprPtr(condition));
      return as_of;
    }
  }
  throw_error(
      "AS_OF_JOIN",
      "An ASOF JOIN needs a MATCH_CONDITION, or in ON an inequality between its sides, such as l.time >= r.time.");
}

/// As in Spark, a join that allows no equal times allows none exactly at the tolerance either.
Exprs make_tolerance_conditions(const ExprPtr& tolerance, const plan::AsOf& as_of, const Settings& settings) {
  const auto call = [&](std::string_view name, Exprs args) { return bind_call(name, std::move(args), settings); };
  if (!is_constant(tolerance))
    throw_error("AS_OF_JOIN.TOLERANCE_IS_UNFOLDABLE", "The tolerance must be a constant, not {}.",
                to_string(tolerance));
  const Vector is_valid = evaluate_constant(call(">=", {tolerance, call("-", {tolerance, tolerance})}));
  if (is_valid.is_null(0) || !is_valid.at<bool>(0))
    throw_error("AS_OF_JOIN.TOLERANCE_IS_NON_NEGATIVE", "The tolerance cannot be negative or NULL, and it is {}.",
                to_string(tolerance));
  const std::string_view comparison = as_of.allows_equal ? "<=" : "<";
  Exprs conditions;
  if (as_of.direction != AsOfDirection::Forward)
    conditions.push_back(call(comparison, {call("-", {as_of.left_time, tolerance}), as_of.right_time}));
  if (as_of.direction != AsOfDirection::Backward)
    conditions.push_back(call(comparison, {as_of.right_time, call("+", {as_of.left_time, tolerance})}));
  return conditions;
}

}  // namespace

void resolve_as_of(plan::Join& join, const ast::AsOf& syntax, const AnalyzedRelationPtr& left,
                   const AnalyzedRelationPtr& right, const QueryScope& context) {
  if (join.type != JoinType::Inner && join.type != JoinType::Left)
    throw_error("UNSUPPORTED_JOIN_TYPE", "An as-of join is inner or left, not {}.", get_join_type_name(join.type));
  plan::AsOf& as_of = join.as_of.emplace();
  if (syntax.is_match_condition) {
    as_of = resolve_match_condition(syntax, join.conditions, left, right, context);
  } else if (syntax.left_time) {
    const Exprs times =
        bind_call(
            ">=", {resolve_time(syntax.left_time, *left, context), resolve_time(syntax.right_time, *right, context)},
            context.settings)
            ->args;
    as_of = {times.at(0), times.at(1), syntax.direction, syntax.allows_equal};
  } else {
    as_of = extract_inequality(join.conditions, get_output_ids(left->plan), get_output_ids(right->plan));
  }
  const DataType& type = as_of.left_time->type;
  if (as_of.direction == AsOfDirection::Nearest && !is_numeric(type) && !is_datetime(type) && !is_ansi_interval(type))
    throw_error("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE",
                "Values of the type \"{}\" have no distance, so none is the nearest.", type.sql());
  if (syntax.tolerance)
    as_of.tolerance = make_tolerance_conditions(resolve_standalone(syntax.tolerance, "a tolerance", context).value,
                                                as_of, context.settings);
}

}  // namespace tenon
