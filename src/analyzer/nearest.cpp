#include "analyzer/joins.hpp"
#include "analyzer/resolver.hpp"
#include "common/errors.hpp"
#include "functions/scalar/sort_keys.hpp"

namespace tenon {
namespace {

bool is_null_constant(const ExprPtr& value) {
  const ExprPtr& operand = value->is_call("cast") ? value->args[0] : value;
  return operand->is_literal() && operand->value.is_null(0);
}

/// Whether `ranking` is `CASE WHEN condition THEN value END`, in any spelling.
bool is_conditional(const ExprPtr& ranking) {
  const Exprs& args = ranking->args;
  return (ranking->is_call("when") || ranking->is_call("if")) &&
         (args.size() == 2 || (args.size() == 3 && is_null_constant(args[2]))) && is_deterministic(args[0]);
}

}  // namespace

void resolve_nearest(plan::Join& join, const ast::Nearest& syntax, Resolver& resolver, const Settings& settings) {
  if (!settings.get_bool("spark.sql.crossJoin.enabled")) {
    throw_error("NEAREST_BY_JOIN.CROSS_JOIN_NOT_ENABLED",
                "A nearest join ranks all pairs of rows, so it requires \"spark.sql.crossJoin.enabled\" to be true.");
  }
  const ResolvedExpr resolved = resolver.resolve(syntax.ranking);
  if (!is_orderable(resolved.value->type)) {
    throw_parameterized_error(
        "NEAREST_BY_JOIN.NON_ORDERABLE_RANKING_EXPRESSION",
        "The ranking expression {expression} has the type {type}, whose values cannot be sorted.",
        {{"expression", '"' + resolved.label + '"'}, {"type", '"' + resolved.value->type.sql() + '"'}});
  }
  // A pair whose ranking is NULL does not match, so a condition in the ranking is a join condition, and can be a key.
  ExprPtr ranking = resolved.value;
  for (; is_conditional(ranking); ranking = ExprPtr(ranking->args[1]))
    join.conditions.append_range(split_conjuncts(ranking->args[0]));
  join.nearest = plan::Nearest{.ranking = make_collation_key(ranking, settings),
                               .is_similarity = syntax.is_similarity,
                               .match_count = syntax.match_count};
}

}  // namespace tenon
