#include "physical/expr_interner.hpp"

#include "common/errors.hpp"
#include "functions/bind_info.hpp"
#include "functions/skipped_operands.hpp"
#include "vector/hash.hpp"

namespace tenon {
namespace {

/// One plan can have calls that were bound under different session settings.
bool have_same_settings(const Kernel& left_kernel, const Kernel& right_kernel) {
  if (!left_kernel.bind_info || !right_kernel.bind_info) return left_kernel.bind_info == right_kernel.bind_info;
  const BindInfo& left = *left_kernel.bind_info;
  const BindInfo& right = *right_kernel.bind_info;
  return left.has_same_settings(right) && left.kernel_index == right.kernel_index &&
         (left.kind == BindInfo::Kind::TryCast) == (right.kind == BindInfo::Kind::TryCast);
}

}  // namespace

std::size_t ExprInterner::NodeHash::operator()(const ExprPtr& node) const {
  return node->is_literal() ? absl::HashOf(hash_value(node->value, 0), node->type.id())
                            : absl::HashOf(node->name, node->kernel->bind_key, node->args);
}

bool ExprInterner::NodeEqual::operator()(const ExprPtr& left, const ExprPtr& right) const {
  if (left->kind != right->kind || left->type != right->type) return false;
  if (left->is_literal()) return is_same_expr(left, right);
  return left->name == right->name && left->args == right->args && left->kernel->bind_key == right->kernel->bind_key &&
         have_same_settings(*left->kernel, *right->kernel);
}

ExprPtr ExprInterner::intern(const ExprPtr& expr) {
  if (expr->is_literal()) return *nodes_.insert(expr).first;
  if (expr->kind != Expr::Kind::Call) return variables_.try_emplace(expr->id, expr).first->second;
  if (const auto found = interned_calls_.find(expr); found != interned_calls_.end()) return found->second;
  check_stack_depth();
  const bool can_merge = can_evaluate_again(*expr);
  Exprs args = (can_merge && expr->is_call("lambda") ? rename_parameters(expr) : expr)->args;
  for (ExprPtr& arg : args) arg = intern(arg);
  ExprPtr result = with_args(expr, std::move(args));
  if (can_merge) result = *nodes_.insert(result).first;
  interned_calls_.emplace(expr, result);
  return result;
}

void ExprInterner::add_alias(const ExprPtr& alias, const ExprPtr& source) {
  if (alias->type != source->type) return;
  ExprPtr interned_source = intern(source);
  variables_[alias->id] = std::move(interned_source);
}

/// Gives equal lambdas the same parameters. A lambda is deeper than those within it, so no parameter is shadowed.
ExprPtr ExprInterner::rename_parameters(const ExprPtr& lambda) {
  Substitution renamed;
  for (std::size_t i = 0; i + 1 < lambda->args.size(); ++i) {
    const ExprPtr& parameter = lambda->args[i];
    ExprPtr& canonical = parameters_[{lambda->summary.depth, i, parameter->type.simpleString(), parameter->nullable}];
    if (!canonical) canonical = make_parameter(parameter->name, parameter->type, parameter->nullable);
    if (canonical->type == parameter->type) renamed[parameter->id] = canonical;
  }
  return rewrite(lambda, [&](const ExprPtr& subexpression) {
    const auto found = renamed.find(subexpression->id);
    return found == renamed.end() ? nullptr : found->second;
  });
}

}  // namespace tenon
