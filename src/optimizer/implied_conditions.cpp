#include "optimizer/implied_conditions.hpp"

#include "functions/functions.hpp"

namespace tenon {

ExprPtr infer_from_disjunction(const ExprPtr& condition, const ColumnSet& columns) {
  if (!condition->is_call("or")) return nullptr;
  Exprs disjuncts;
  for (const ExprPtr& disjunct : condition->args) {
    Exprs conjuncts = split_conjuncts(disjunct);
    std::erase_if(conjuncts, [&](const ExprPtr& conjunct) {
      return !refers_only_to(conjunct, columns) || can_fail(conjunct) || !is_deterministic(conjunct);
    });
    if (conjuncts.empty()) return nullptr;
    disjuncts.push_back(make_conjunction(std::move(conjuncts)));
  }
  return make_disjunction(std::move(disjuncts));
}

Exprs infer_conditions_on(const Exprs& conjuncts, const ColumnSet& columns) {
  Exprs inferred;
  for (const ExprPtr& conjunct : conjuncts) {
    const ExprPtr implied = refers_only_to(conjunct, columns) ? conjunct : infer_from_disjunction(conjunct, columns);
    if (implied && is_deterministic(implied) && !implied->summary.has_udf) inferred.push_back(implied);
  }
  return inferred;
}

}  // namespace tenon
