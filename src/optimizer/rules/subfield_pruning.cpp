#include "optimizer/rules/subfield_pruning.hpp"

#include <map>

#include "vector/variant/variant_path.hpp"

namespace tenon {
namespace {

/// How a value is referenced. `fields` is keyed by the index of a struct's field, and `keys` by that of a variant's.
struct FieldAccess {
  DataType type{};
  bool is_fully_referenced = false;
  std::map<std::size_t, FieldAccess> fields{};
  std::map<std::string, FieldAccess> keys{};
};
using FieldAccesses = std::map<ColumnId, FieldAccess>;

/// Returns the leading object keys of the constant path, if `expr` is a variant_get.
std::vector<std::string> get_variant_keys(const Expr& expr) {
  constexpr std::size_t kMaxKeyCount = 32;
  std::vector<std::string> keys;
  if ((!expr.is_call("variant_get") && !expr.is_call("try_variant_get")) || expr.kernel->is_udf) return keys;
  const Expr& path = *expr.args[1];
  if (!path.is_literal() || path.value.is_null(0)) return keys;
  for (const VariantPathStep& step : parse_variant_path(path.value.get_string(0)).value_or(VariantPath())) {
    if (step.index || keys.size() == kMaxKeyCount) break;
    keys.push_back(step.key);
  }
  return keys;
}

/// Null unless the expression is a struct or variant column, or a field of one at any depth.
FieldAccess* find_or_add_access(const ExprPtr& expr, FieldAccesses& accesses) {
  if (const std::vector<std::string> keys = get_variant_keys(*expr); !keys.empty()) {
    FieldAccess* access = find_or_add_access(expr->args[0], accesses);
    for (std::size_t i = 0; access && i < keys.size(); ++i) {
      access = &access->keys[keys[i]];
      access->type = VariantType;
    }
    // The call may skip array indices, or cast the value, before an enclosing call applies its own path.
    if (access) access->is_fully_referenced = true;
    return access;
  }
  const bool has_fields = expr->type == TypeId::Struct || expr->type == TypeId::Variant;
  FieldAccess* access = expr->is_column() && has_fields ? &accesses[expr->id] : nullptr;
  if (expr->kernel && expr->name.starts_with("field_") && !expr->kernel->is_udf) {
    if (FieldAccess* parent = find_or_add_access(expr->args[0], accesses))
      access = &parent->fields[std::stoul(expr->kernel->bind_key)];
  }
  if (access) access->type = expr->type;
  return access;
}

void add_accesses(const Exprs& exprs, FieldAccesses& accesses) {
  for (const ExprPtr& expr : exprs) {
    // Returning a subexpression unchanged ends the descent at it.
    rewrite(expr, [&](const ExprPtr& subexpression) -> ExprPtr {
      FieldAccess* access = find_or_add_access(subexpression, accesses);
      if (!access) return nullptr;
      access->is_fully_referenced = true;
      return subexpression;
    });
  }
}

DataType get_required_type(const FieldAccess& access) {
  if (access.is_fully_referenced) return access.type;
  StructType required;
  for (const auto& [field_index, field] : access.fields)
    required.add(access.type.fields()[field_index].name, get_required_type(field));
  for (const auto& [key, field] : access.keys) required.add(key, get_required_type(field));
  return DataType::structOf(required.fields);
}

}  // namespace

RequiredSubfields find_required_subfields(const PlanPtr& plan, const Exprs& output) {
  FieldAccesses accesses;
  add_accesses(output, accesses);
  transform_up(plan, [&](const PlanPtr& node) {
    add_accesses(get_used_exprs(*node), accesses);
    return node;
  });
  RequiredSubfields required;
  for (const auto& [id, access] : accesses) {
    if (!access.is_fully_referenced) required.emplace(id, get_required_type(access));
  }
  return required;
}

}  // namespace tenon
