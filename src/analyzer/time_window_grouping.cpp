#include <algorithm>
#include <array>
#include <ranges>

#include "analyzer/time_windows.hpp"
#include "common/errors.hpp"
#include "functions/functions.hpp"
#include "functions/scalar/time_windows.hpp"
#include "plan/node_exprs.hpp"
#include "types/field_metadata.hpp"

namespace tenon {
namespace {

/// Returns the expression that a projection in `plan`, or below its first inputs, assigns to `column`, or null.
ExprPtr find_definition(PlanPtr plan, const ExprPtr& column) {
  for (; !plan->inputs.empty(); plan = PlanPtr(plan->input())) {
    const auto* project = plan->as<plan::Project>();
    if (!project) continue;
    for (const plan::Assignment& assignment : project->assignments) {
      if (assignment.column->id == column->id) return assignment.value;
    }
  }
  return nullptr;
}

/// The rows of a sliding window before they are repeated, and the index of the last window of each.
struct UnrepeatedRows {
  PlanPtr plan;
  ExprPtr last_index;
};

/// Removes the Generate of `index` from `plan`, if only projections that do not depend on `window` follow it.
std::optional<UnrepeatedRows> remove_repetition(const PlanPtr& plan, const ExprPtr& index, const ExprPtr& window) {
  if (const auto* generate = plan->as<plan::Generate>(); generate && generate->columns.back()->id == index->id)
    return UnrepeatedRows{.plan = plan->input(), .last_index = generate->collection->args[0]};
  const auto* project = plan->as<plan::Project>();
  if (!project) return std::nullopt;
  std::vector<plan::Assignment> assignments = project->assignments;
  std::erase_if(assignments, [&](const plan::Assignment& assignment) { return assignment.column->id == window->id; });
  const auto depends_on_window = [&](const plan::Assignment& assignment) {
    return !is_deterministic(assignment.value) || refers_to_any(assignment.value, {index->id, window->id});
  };
  if (std::ranges::any_of(assignments, depends_on_window)) return std::nullopt;
  std::optional<UnrepeatedRows> rows = remove_repetition(plan->input(), index, window);
  if (rows) rows->plan = make_project_plan(rows->plan, std::move(assignments));
  return rows;
}

/// Returns `aggregate` over an Expand of its keys, or null. The planner then aggregates the rows of each slide once,
/// and repeats only the partial results.
PlanPtr group_sliding_window(plan::Aggregate aggregate, const PlanPtr& input, const ExprPtr& window, const Expr& bounds,
                             const Settings& settings) {
  constexpr std::int64_t kMaxWindowsPerRow = 4096;
  const ExprPtr& index = bounds.args[0];
  const auto slide = bounds.args[1]->value.at<std::int64_t>(0);
  const auto duration = bounds.args[3]->value.at<std::int64_t>(0);
  const std::optional<UnrepeatedRows> rows = remove_repetition(input, index, window);
  if (!rows || duration % slide != 0 || duration / slide > kMaxWindowsPerRow ||
      with_references({}, get_used_exprs(aggregate)).contains(window->id))
    return nullptr;

  const Exprs keys = aggregate.keys;
  std::vector<plan::Assignment> restored_keys;
  for (ExprPtr& key : aggregate.keys) {
    restored_keys.push_back({key, make_column(key->name, key->type, key->nullable)});
    key = restored_keys.back().value;
  }
  plan::Expand expand{.columns = aggregate.keys, .projections = {}};
  for (std::int64_t i = 0; i < duration / slide; ++i) {
    Exprs& values = expand.projections.emplace_back(keys);
    *std::ranges::find(values, index->id, &Expr::id) =
        bind_call("-", {rows->last_index, make_long_literal(i)}, settings);
  }
  return make_project_plan(make_plan(std::move(aggregate), {make_plan(std::move(expand), {rows->plan})}),
                           std::move(restored_keys));
}

/// Replaces the key `window` by its index, a small integer, and computes the window for each group.
PlanPtr group_by_window_index(plan::Aggregate aggregate, const PlanPtr& input, std::size_t key_index,
                              const Settings& settings) {
  const ExprPtr window = aggregate.keys[key_index];
  const ExprPtr bounds = find_definition(input, window);
  if (!bounds || !bounds->is_call(kWindowBoundsFunction)) return nullptr;
  // Both are NULL in a row that an outer join has added.
  const ExprPtr index = with_nullability(bounds->args[0], window->nullable);
  if (!get_output_ids(input).contains(index->id)) return nullptr;
  aggregate.keys[key_index] = index;
  Exprs args = bounds->args;
  args[0] = index;
  PlanPtr groups = group_sliding_window(aggregate, input, window, *bounds, settings);
  if (!groups) groups = make_plan(std::move(aggregate), {input});
  return make_project_plan(groups, {{window, with_args(bounds, std::move(args))}});
}

/// Sorts the rows of each value of the other keys by time, and groups those whose intervals overlap or touch.
PlanPtr group_by_session(plan::Aggregate aggregate, const PlanPtr& input, std::size_t key_index,
                         const Settings& settings) {
  const ExprPtr session = aggregate.keys[key_index];
  const DataType& time_type = session->type.child(0);
  const ExprPtr start = make_column("start", time_type);
  const ExprPtr end = make_column("end", time_type);
  const ExprPtr session_start = make_column("session_start", time_type);
  const ExprPtr session_end = make_column("session_end", time_type);

  plan::Window window{.partition_keys = aggregate.keys,
                      .order = {{start}},
                      .calls = {{.column = session_start,
                                 .kind = plan::WindowCall::Kind::Aggregate,
                                 .function = bind_aggregate(kSessionStartFunction, {start, end}, settings),
                                 .end = {.kind = plan::FrameBound::Kind::CurrentRow}}}};
  std::erase(window.partition_keys, session);
  const PlanPtr intervals =
      make_project_plan(input, {{start, make_field_access(session, 0)}, {end, make_field_access(session, 1)}});
  aggregate.keys[key_index] = session_start;
  aggregate.aggregations.push_back({session_end, bind_aggregate("max", {end}, settings)});
  return make_project_plan(make_plan(std::move(aggregate), {make_plan(std::move(window), {intervals})}),
                           {{session, make_struct(session->type, {session_start, session_end})}});
}

bool is_marked_window(const NamedColumn& named, std::string_view key) {
  const DataType& type = named.column->type;
  return type == TypeId::Struct && has_metadata_key(named.metadata, key) && type.fields().size() == 2 &&
         is_timestamp(type.child(0)) && type.child(0) == type.child(1);
}

}  // namespace

PlanPtr group_by_time_windows(const PlanPtr& aggregation, const AnalyzedRelation& input, const Settings& settings) {
  const auto* aggregate = aggregation->as<plan::Aggregate>();
  if (!aggregate) return aggregation;
  const PlanPtr& rows = aggregation->input();
  const auto find_key = [&](std::string_view metadata_key, const Exprs& keys) -> std::optional<std::size_t> {
    for (const NamePtr& named : std::views::join(std::array{std::span(input.visible), std::span(input.hidden)})) {
      if (!is_marked_window(*named, metadata_key)) continue;
      const auto key = std::ranges::find(keys, named->column->id, &Expr::id);
      if (key != keys.end()) return static_cast<std::size_t>(key - keys.begin());
    }
    return std::nullopt;
  };
  if (rows->as<plan::Expand>() && find_key(kSessionWindowKey, get_used_exprs(*rows)))
    throw_error("UNSUPPORTED_FEATURE", "A session window cannot be a key of ROLLUP, CUBE or GROUPING SETS.");
  if (const auto index = find_key(kSessionWindowKey, aggregate->keys))
    return group_by_session(*aggregate, rows, *index, settings);
  const auto index = find_key(kTimeWindowKey, aggregate->keys);
  const PlanPtr indexed = index ? group_by_window_index(*aggregate, rows, *index, settings) : nullptr;
  return indexed ? indexed : aggregation;
}

}  // namespace tenon
