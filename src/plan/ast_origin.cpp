#include "plan/ast_origin.hpp"

namespace tenon::ast {
namespace {

/// A deleter. The origin is thus in the pointer's control block, and a node that has none pays nothing for it.
struct OriginHolder {
  void operator()(const Expr* /*node*/) { node_owner.reset(); }

  ExprPtr node_owner;
  OriginPtr origin;
};

}  // namespace

ExprPtr with_origin(ExprPtr expr, OriginPtr origin) {
  const Expr* node = expr.get();
  return {node, OriginHolder{.node_owner = std::move(expr), .origin = std::move(origin)}};
}

const Origin* find_origin(const ExprPtr& expr) {
  const auto* holder = std::get_deleter<OriginHolder>(expr);
  return holder ? holder->origin.get() : nullptr;
}

}  // namespace tenon::ast
