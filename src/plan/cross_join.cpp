#include "plan/cross_join.hpp"

#include <algorithm>

namespace tenon::ast {
namespace {

/// Its address distinguishes it from a TRUE that the user wrote.
const ExprPtr& get_cross_join_conjunct() {
  static const ExprPtr kConjunct = ast::make_literal(Vector::make_scalar(BooleanType, true));
  return kConjunct;
}

}  // namespace

Join make_cross_join(Join join) {
  if (join.lateral || !join.using_columns.empty()) return join;
  const ExprPtr& conjunct = get_cross_join_conjunct();
  join.condition = join.condition ? make_conjunction("and", join.condition, conjunct) : conjunct;
  return join;
}

bool is_cross_join(const Join& join) {
  const ExprPtr& conjunct = get_cross_join_conjunct();
  return join.condition && (join.condition == conjunct || std::ranges::contains(join.condition->args, conjunct));
}

}  // namespace tenon::ast
