#include <algorithm>
#include <mutex>

#include "execution/operator.hpp"
#include "functions/functions.hpp"
#include "functions/skipped_operands.hpp"
#include "physical/project_planner.hpp"
#include "tenon/error.hpp"
#include "vector/gather.hpp"

// Spark inlines a computed column where it is used, so an error is raised only for a row in which some use is reached.
// This operator computes each column for the entire batch, and after an error runs the batch again in the inlined form.
namespace tenon {
namespace {

using physical::ProjectionStep;

/// The chain with every computed column replaced by its expression.
struct InlinedChain {
  Predicate predicate;
  /// A struct of the output columns, so that they share their common nodes.
  BoundExpr output;
};

class ProjectionChain {
 public:
  ProjectionChain(const Layout& input, std::vector<ProjectionStep> steps) : steps_(std::move(steps)), input_(input) {
    Layout layout = input;
    for (const ProjectionStep& step : steps_) {
      BoundStep& bound = bound_steps_.emplace_back();
      for (const plan::Assignment& assignment : step.assignments) {
        bound.values.emplace_back(assignment.value, layout);
        layout.add(assignment.column);
      }
      bound.predicate = Predicate(step.conditions, layout);
      bound.output = Projection(step.output.columns(), layout);
      layout = step.output;
      can_retry_ &=
          std::ranges::all_of(get_used_exprs(step), [](const ExprPtr& expr) { return can_evaluate_again(*expr); });
    }
  }

  Batch apply(const Batch& batch) {
    try {
      return apply_eagerly(batch);
    } catch (const Error&) {
      if (can_retry_) std::call_once(inline_flag_, [this] { inline_columns(); });
      if (!inlined_) throw;
    }
    const Batch rows = filter_batch(batch, inlined_->predicate.select_rows(batch));
    return {rows.row_count, *flatten(inlined_->output.evaluate(rows)).children};
  }

 private:
  struct BoundStep {
    std::vector<BoundExpr> values;
    Predicate predicate;
    Projection output;
  };

  Batch apply_eagerly(const Batch& input) const {
    Batch batch{.row_count = input.row_count};
    batch.columns.reserve(input.columns.size() + bound_steps_.front().values.size());
    batch.columns.append_range(input.columns);
    for (const BoundStep& step : bound_steps_) {
      for (const BoundExpr& value : step.values) batch.columns.push_back(value.evaluate(batch));
      Batch output = step.output.apply(batch);
      if (!step.predicate.empty()) output = filter_batch(output, step.predicate.select_rows(batch));
      batch = std::move(output);
    }
    return batch;
  }

  /// Leaves `inlined_` empty if an expression would be too deep.
  void inline_columns() {
    Substitution values;
    Exprs conditions;
    for (const ProjectionStep& step : steps_) {
      for (const plan::Assignment& assignment : step.assignments) {
        ExprPtr value = substitute(assignment.value, values);
        if (value->summary.depth > kMaxDepth) return;
        values[assignment.column->id] = std::move(value);
      }
      for (const ExprPtr& condition : step.conditions) conditions.push_back(substitute(condition, values));
    }
    Exprs outputs;
    for (const ExprPtr& column : steps_.back().output.columns()) outputs.push_back(substitute(column, values));
    const std::vector<std::string> names(outputs.size());
    inlined_.emplace(Predicate(conditions, input_), BoundExpr(make_struct(names, std::move(outputs)), input_));
  }

  std::vector<ProjectionStep> steps_;
  Layout input_;
  std::vector<BoundStep> bound_steps_;
  bool can_retry_ = true;
  std::once_flag inline_flag_;
  std::optional<InlinedChain> inlined_;
};

/// Returns the indices of the columns of `output` that are neither input columns nor aliases of them.
std::vector<std::size_t> find_computed_columns(const physical::Project& project, const Layout& output) {
  ColumnSet computed_ids;
  for (const ProjectionStep& step : project.steps) {
    for (const auto& [column, value] : step.assignments) {
      if (!value->is_column() || computed_ids.contains(value->id)) computed_ids.insert(column->id);
    }
  }
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < output.size(); ++i) {
    if (computed_ids.contains(output.columns()[i]->id)) indices.push_back(i);
  }
  return indices;
}

}  // namespace

OperatorPtr make_project_operator(const PhysicalPlan& plan, const physical::Project& project,
                                  const OperatorPtr& input) {
  const auto chain = std::make_shared<ProjectionChain>(input->layout, project.steps);
  RowWiseTransform transform{.apply = [chain](const Batch& batch) { return chain->apply(batch); },
                             .computed_columns = find_computed_columns(project, plan.layout)};
  for (const ProjectionStep& step : project.steps) transform.exprs.append_range(get_used_exprs(step));
  return make_streaming_operator(plan, input, std::move(transform));
}

}  // namespace tenon
