#include "execution/join/nearest/spilled_nearest_join.hpp"

#include "execution/join/spilled_join.hpp"
#include "functions/functions.hpp"
#include "physical/window_planner.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

/// Returns `join` with `row_id` and the columns of its ranking in its output. The layout of its table is unchanged.
physical::Join add_ranking_outputs(physical::Join join, const ExprPtr& row_id, const Layout& probe,
                                   const Layout& build) {
  const ColumnSet referenced_columns =
      with_references(get_references(join.logical.nearest->ranking), join.residual_conditions);
  const auto add_referenced_columns = [&](Exprs& output, const Layout& side) {
    Layout columns(output);
    for (const ExprPtr& column : side.restrict_to(referenced_columns).columns()) columns.add(column);
    output = columns.columns();
  };
  join.probe_output.push_back(row_id);
  add_referenced_columns(join.probe_output, probe);
  add_referenced_columns(join.build_output, build);
  return join;
}

}  // namespace

PipelineList join_spilled_nearest(const physical::Join& join, const Operator& probe, const Layout& build_layout,
                                  std::vector<SpillableBatches> build_partitions, const Settings& settings) {
  const plan::Nearest& nearest = *join.logical.nearest;
  const ExprPtr row_id = make_column("row", LongType, false);
  Layout probe_layout = probe.layout;
  probe_layout.add(row_id);
  const auto plan = std::make_shared<const JoinPlan>(add_ranking_outputs(join, row_id, probe_layout, build_layout),
                                                     probe_layout, build_layout);
  PipelineList chunk_matches =
      join_partitions(plan, std::move(build_partitions), add_row_ids(probe.open(settings), settings), settings);

  const plan::WindowCall rank{.column = make_column("rank", IntegerType, false),
                              .kind = plan::WindowCall::Kind::RowNumber,
                              .function = {"row_number", IntegerType, false}};
  const plan::Window window{.partition_keys = {row_id},
                            .order = {{.value = nearest.ranking, .ascending = !nearest.is_similarity}},
                            .calls = {rank}};
  const Exprs rank_conditions{
      bind_call("<=", {rank.column, make_int_literal(static_cast<std::int32_t>(nearest.match_count))}, settings)};
  Exprs output = join.probe_output;
  output.append_range(join.build_output);
  const PhysicalPlanPtr window_plan =
      push_rank_limit(plan_window(window, make_physical_plan(physical::Filter{}, plan->output), get_column_ids(output),
                                  /*allows_aggregate_join=*/false),
                      rank_conditions);
  const auto matches = std::make_shared<const Operator>(
      Operator{.layout = plan->output, .inputs = {}, .open = [&](const Settings&) { return chunk_matches; }});
  PipelineList ranked =
      make_window_operator(*window_plan, std::get<physical::Window>(window_plan->node), matches)->open(settings);

  const auto keep_first_matches = [predicate = Predicate(rank_conditions, window_plan->layout)](
                                      const Batch& batch, std::size_t, BatchConsumer next) {
    const SelectionVector rows = predicate.select_rows(batch);
    return rows.empty() || next(filter_batch(batch, rows));
  };
  for (Pipeline& pipeline : ranked) pipeline.is_reordered = true;
  return add_projection(add_transform(std::move(ranked), keep_first_matches), output, window_plan->layout, settings);
}

}  // namespace tenon
