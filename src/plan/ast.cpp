#include "plan/ast.hpp"

#include "plan/plan.hpp"

namespace tenon::ast {
namespace {

template <class Tree>
std::shared_ptr<const Tree> make_tree(typename Tree::Node node, std::vector<std::shared_ptr<const Tree>> children) {
  std::size_t depth = 1;
  for (const auto& child : children) depth = std::max(depth, child->depth + 1);
  check_depth(depth);
  return std::make_shared<const Tree>(std::move(node), std::move(children), depth);
}

}  // namespace

ExprPtr make_expr(Expr::Node node, Exprs args) { return make_tree<Expr>(std::move(node), std::move(args)); }
ExprPtr make_call(std::string name, Exprs args) { return make_expr(Call{std::move(name)}, std::move(args)); }
ExprPtr make_literal(const Vector& value) { return make_expr(Literal{value}); }
ExprPtr make_string_literal(std::string_view value) {
  return ast::make_literal(Vector::make_string_scalar(StringType, value));
}
ExprPtr make_int_literal(std::int32_t value) { return ast::make_literal(Vector::make_scalar(IntegerType, value)); }
ExprPtr make_column_name(std::string name) { return make_expr(Name{{std::move(name)}}); }
ExprPtr make_alias(ExprPtr value, std::string name) { return make_expr(Alias{{std::move(name)}}, {std::move(value)}); }

ExprPtr make_conjunction(const std::string& name, ExprPtr left, ExprPtr right) {
  const auto* chain = left->as<Call>();
  Exprs operands = chain && chain->name == name ? left->args : Exprs{std::move(left)};
  operands.push_back(std::move(right));
  return make_call(name, std::move(operands));
}

RelationPtr make_relation(Relation::Node node, std::vector<RelationPtr> inputs) {
  return make_tree<Relation>(std::move(node), std::move(inputs));
}

}  // namespace tenon::ast
