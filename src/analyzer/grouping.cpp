#include "analyzer/grouping.hpp"

#include "analyzer/string_columns.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "functions/cast_expressions.hpp"
#include "functions/functions.hpp"
#include "functions/scalar/sort_keys.hpp"

namespace tenon {

Grouping::Grouping(const Exprs& keys, const std::optional<std::vector<std::vector<std::size_t>>>& sets,
                   ColumnSet input_columns, const Settings& settings)
    : input_columns_(std::move(input_columns)), settings_(settings) {
  std::vector<std::size_t> indices;
  for (const ExprPtr& key : keys) {
    if (contains_type(key->type, TypeId::Variant)) {
      throw_error("GROUP_EXPRESSION_TYPE_IS_NOT_ORDERABLE",
                  "Cannot group by {}, of the type \"{}\". Cast its variants.",
                  key->is_column() ? quote_identifier(key->name) : to_string(key), key->type.sql());
    }
    indices.push_back(find_key_index(key).value_or(keys_.size()));
    if (indices.back() < keys_.size()) continue;
    keys_.push_back(key);
    const bool passes_through =
        key->is_column() && input_columns_.contains(key->id) && !sets && !contains_type(key->type, TypeId::Map);
    key_columns_.push_back(
        passes_through ? key : make_column(key->is_column() ? key->name : "key", key->type, key->nullable || sets));
  }
  if (!sets) return;
  if (keys_.size() > 63)
    throw_error("GROUPING_SIZE_LIMIT_EXCEEDED", "Grouping sets can have at most 63 columns, but have {}.",
                keys_.size());
  mask_column_ = make_column("grouping_id", LongType, false);
  for (const std::vector<std::size_t>& set : *sets) {
    auto mask = static_cast<std::int64_t>((std::uint64_t{1} << keys_.size()) - 1);
    for (const std::size_t key : set) mask &= ~(std::int64_t{1} << (keys_.size() - 1 - indices[key]));
    masks_.push_back(mask);
  }
}

std::optional<std::size_t> Grouping::find_key_index(const ExprPtr& value) const {
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    if (is_same_expr(keys_[i], value)) return i;
  }
  return std::nullopt;
}

ExprPtr Grouping::rewrite_grouping_call(const Expr& call) const {
  if (call.name == "grouping_id") {
    if (call.args.empty() || std::ranges::equal(call.args, keys_, is_same_expr)) return mask_column_;
    throw_error("GROUPING_ID_COLUMN_MISMATCH", "The columns of grouping_id must be the grouping columns, in order.");
  }
  const auto index = find_key_index(call.args[0]);
  if (!index) throw_error("GROUPING_COLUMN_MISMATCH", "The column of grouping() is not a grouping column.");
  const ExprPtr shifted =
      bind_call("div", {mask_column_, make_long_literal(std::int64_t{1} << (keys_.size() - 1 - *index))}, settings_);
  return with_nullability(
      make_implicit_cast(bind_call("%", {shifted, make_long_literal(2)}, settings_), ByteType, settings_), false);
}

ExprPtr Grouping::rewrite_for_output(const ExprPtr& expr, bool in_select_list) const {
  if (const auto index = find_key_index(expr)) return key_columns_[*index];
  return rewrite(expr, [&](const ExprPtr& subexpression) -> ExprPtr {
    if (subexpression->is_call("grouping") || subexpression->is_call("grouping_id"))
      return rewrite_grouping_call(*subexpression);
    if (const auto index = subexpression->is_literal() ? std::nullopt : find_key_index(subexpression))
      return key_columns_[*index];
    if (!subexpression->is_column() || !input_columns_.contains(subexpression->id)) return nullptr;
    throw_error(
        !in_select_list                  ? "UNRESOLVED_COLUMN.WITH_SUGGESTION"
        : keys_.empty() && !mask_column_ ? "MISSING_GROUP_BY"
                                         : "MISSING_AGGREGATION",
        "The column {} is neither grouped by nor aggregated. Add it to GROUP BY, or use any_value() if any of a "
        "group's values will do.",
        quote_identifier(subexpression->name));
  });
}

PendingNodes Grouping::rewrite_for_output(PendingNodes steps) const {
  const auto rewrite_columns = [&](const ExprPtr& expr) {
    return rewrite(expr, [&](const ExprPtr& subexpression) {
      return subexpression->is_column() ? rewrite_for_output(subexpression) : nullptr;
    });
  };
  for (PendingNode& step : steps) {
    visit_exprs(step.node, [&](ExprPtr& expr) { expr = rewrite_for_output(expr); }, [](ExprPtr&) {});
    if (step.right)
      step.right = transform_up(step.right, [&](const PlanPtr& node) { return map_exprs(node, rewrite_columns); });
  }
  return steps;
}

PlanPtr Grouping::make_plan_node(PlanPtr input, std::vector<plan::Aggregation> calls) const {
  std::vector<plan::Assignment> assignments;
  Exprs values;
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    // Maps with the same entries in another order are one key.
    const ExprPtr value = make_sorted_maps(keys_[i], settings_);
    values.push_back(!mask_column_ ? key_columns_[i] : value->is_column() ? value : make_column("key", value->type));
    if (values[i] != value) assignments.push_back({values[i], value});
  }
  input = make_project_plan(std::move(input), std::move(assignments));
  // A single empty grouping set is a global aggregate, which has a row even if its input has none.
  if (!mask_column_ || (keys_.empty() && masks_.size() == 1)) {
    PlanPtr aggregate_plan = make_aggregate_plan(std::move(input), {key_columns_, std::move(calls)}, settings_);
    if (!mask_column_) return aggregate_plan;
    return make_project_plan(aggregate_plan, {{mask_column_, make_long_literal(0)}});
  }

  // A set that is listed twice produces its rows twice, so the set's index is also a key.
  plan::Expand expand{key_columns_, {}};
  expand.columns.insert(expand.columns.end(), {mask_column_, make_column("set", LongType, false)});
  for (const std::int64_t mask : masks_) {
    Exprs& alternative = expand.projections.emplace_back();
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      alternative.push_back((mask >> (keys_.size() - 1 - i)) & 1 ? make_null_literal(keys_[i]->type) : values[i]);
    }
    alternative.insert(alternative.end(), {make_long_literal(mask), make_long_literal(std::ssize(expand.projections))});
  }
  return make_aggregate_plan(make_plan(expand, {std::move(input)}), {expand.columns, std::move(calls)}, settings_);
}

}  // namespace tenon
