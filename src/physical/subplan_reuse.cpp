#include "physical/subplan_reuse.hpp"

#include <algorithm>

#include "common/errors.hpp"
#include "functions/bind_info.hpp"
#include "physical/join_planner.hpp"
#include "plan/exhaustive_visitor.hpp"
#include "vector/binary_serializer.hpp"

namespace tenon {
namespace {

/// Bytes that are equal for two plans only if they return the same rows. Column ids do not affect them.
class PlanFingerprint {
 public:
  /// Unless `compares_table_contents`, two scans are equal only if they have the same TableProvider object.
  explicit PlanFingerprint(bool compares_table_contents = false) : compares_table_contents_(compares_table_contents) {}

  bool add_query(const Query& query) { return add_plan(*query.plan) && add_exprs(query.columns); }

  /// Returns false if `node` has a part that cannot be compared, or that may return other rows on another run.
  bool add_plan(const Plan& node) {
    check_stack_depth();
    if (!std::ranges::all_of(node.inputs, [&](const PlanPtr& input) { return add_plan(*input); })) return false;
    serializer_(node.node.index(), node.inputs.size());
    return add_properties(node) && add_exprs(get_used_exprs(node)) && add_exprs(get_defined_columns(node));
  }

  const std::string& bytes() const { return serializer_.bytes; }

 private:
  /// Adds the properties of `node` other than its expressions.
  bool add_properties(const Plan& node) {
    return std::visit(ExhaustiveVisitor{
                          [&](const plan::Scan& scan) { return add_table(*scan.table); },
                          [&](const plan::Join& join) {
                            serializer_(join.type, preserves_left_order(join));
                            return !join.ranks_matches();
                          },
                          [&](const plan::Aggregate& aggregate) { return add_aggregate(aggregate); },
                          [](const plan::Filter&) { return true; },
                          [](const plan::Project&) { return true; },
                          [](const plan::Union&) { return true; },
                          [](const plan::Expand&) { return true; },
                          [&](const plan::Sort& sort) {
                            add_directions(sort.keys);
                            return true;
                          },
                          [&](const plan::Limit& limit) {
                            serializer_(limit.count.value_or(SIZE_MAX), limit.offset);
                            return true;
                          },
                          [&](const plan::Generate& generate) {
                            serializer_(generate.outer);
                            return true;
                          },
                          [&](const plan::Window& window) { return add_window(window); },
                          [](const plan::MapBatches&) { return false; },
                          [](const plan::Repartition&) { return false; },
                          [](const plan::NumberRows&) { return false; },
                          [](const plan::SplitPartitions&) { return false; },
                          [](const plan::Write&) { return false; },
                      },
                      node.node);
  }

  bool add_table(const TableProvider& table) {
    if (!compares_table_contents_) {
      serializer_(reinterpret_cast<std::uintptr_t>(&table));
      return true;
    }
    const std::optional<std::vector<std::string>> splits = table.serialize_splits({}, INT32_MAX, 1);
    if (splits) serializer_(*splits);
    return splits.has_value();
  }

  bool add_aggregate(const plan::Aggregate& aggregate) {
    serializer_(aggregate.mode, aggregate.keys.size());
    return std::ranges::all_of(aggregate.aggregations, [&](const plan::Aggregation& call) {
      serializer_(call.distinct, call.filter != nullptr);
      return add_function(call.function);
    });
  }

  bool add_window(const plan::Window& window) {
    serializer_(window.partition_keys.size());
    add_directions(window.order);
    return std::ranges::all_of(window.calls, [&](const plan::WindowCall& call) {
      serializer_(call.kind, call.parameter, call.ignore_nulls, call.is_row_frame, call.filter != nullptr);
      for (const plan::FrameBound* bound : {&call.start, &call.end})
        serializer_(bound->kind, bound->row_offset, bound->value != nullptr);
      return add_function(call.function) || call.kind != plan::WindowCall::Kind::Aggregate;
    });
  }

  /// Returns whether `function` is a built-in aggregate function.
  bool add_function(const AggregateFunction& function) {
    serializer_(function.name, function.args.size());
    add_bound_settings(function.bind_info.get());
    return function.bind_info && function.bind_info->kind == BindInfo::Kind::Call;
  }

  void add_directions(const std::vector<SortKey>& keys) {
    serializer_(keys.size());
    for (const SortKey& key : keys) serializer_(key.ascending, key.nulls_first);
  }

  bool add_exprs(const Exprs& exprs) {
    check_stack_depth();
    serializer_(exprs.size());
    return std::ranges::all_of(exprs, [&](const ExprPtr& expr) {
      if (!can_walk_as_tree(expr)) return false;
      serializer_(expr->kind, expr->type);
      if (expr->id != 0) serializer_(canonical_ids_.try_emplace(expr->id, canonical_ids_.size()).first->second);
      if (expr->is_literal()) serializer_(expr->value);
      if (!expr->kernel) return true;
      serializer_(expr->name, expr->kernel->bind_key);
      add_bound_settings(expr->kernel->bind_info.get());
      return expr->kernel->deterministic && !expr->kernel->is_udf && add_exprs(expr->args);
    });
  }

  void add_bound_settings(const BindInfo* bind_info) {
    serializer_(bind_info != nullptr);
    if (!bind_info) return;
    serializer_(bind_info->ansi, bind_info->case_sensitive, bind_info->last_map_key_wins, bind_info->time_zone.name(),
                bind_info->legacy_settings);
  }

  bool compares_table_contents_;
  BinarySerializer serializer_;
  absl::flat_hash_map<ColumnId, std::size_t> canonical_ids_;
};

}  // namespace

std::optional<std::string> compute_query_fingerprint(const Query& query) {
  PlanFingerprint fingerprint(true);
  return fingerprint.add_query(query) ? std::optional(fingerprint.bytes()) : std::nullopt;
}

PhysicalPlanPtr SubplanRegistry::reuse_or_plan(const PlanPtr& node, const ColumnSet& required_columns,
                                               absl::FunctionRef<PhysicalPlanPtr(const ColumnSet&)> plan_node) {
  PlanFingerprint fingerprint;
  if (!fingerprint.add_plan(*node)) return plan_node(required_columns);
  const Layout logical_layout(get_output_columns(node));
  Entry& entry = entries_by_fingerprint_[fingerprint.bytes()];
  if (entry.plan) {
    Layout layout = logical_layout.restrict_to(required_columns);
    Exprs source_columns;
    for (const ExprPtr& column : layout.columns())
      source_columns.push_back(entry.logical_columns[logical_layout.get_index(column)]);
    const auto is_available = [&](const ExprPtr& column) { return entry.plan->layout.contains(column->id); };
    if (std::ranges::all_of(source_columns, is_available)) {
      if (!std::ranges::contains(shared_subplans_, entry.plan)) shared_subplans_.push_back(entry.plan);
      return make_physical_plan(physical::Reuse{entry.plan, std::move(source_columns)}, std::move(layout));
    }
    has_missing_columns_ = true;
  }
  entry.logical_columns = logical_layout.columns();
  entry.is_required.resize(logical_layout.size());
  ColumnSet shared_columns;
  for (std::size_t i = 0; i < logical_layout.size(); ++i) {
    const ColumnId id = entry.logical_columns[i]->id;
    if (required_columns.contains(id)) entry.is_required[i] = true;
    if (entry.is_required[i]) shared_columns.insert(id);
  }
  entry.plan = plan_node(shared_columns);
  return entry.plan;
}

bool SubplanRegistry::restart_if_columns_were_missing() {
  if (!std::exchange(has_missing_columns_, false)) return false;
  for (auto& [fingerprint, entry] : entries_by_fingerprint_) entry.plan = nullptr;
  shared_subplans_.clear();
  return true;
}

}  // namespace tenon
