#include "execution/operator.hpp"

#include "common/errors.hpp"
#include "physical/explain.hpp"
#include "runtime/query_context.hpp"

namespace tenon {

OperatorPtr make_operator(const PhysicalPlan& plan, std::vector<OperatorPtr> inputs, OpenFunction open) {
  Operator op{.layout = plan.layout, .inputs = std::move(inputs), .open = std::move(open)};
  if (const QueryContext* query = get_task_context().query; query && query->log) {
    op.description = describe(plan);
    op.metrics = std::make_shared<OperatorMetrics>();
    op.open = [metrics = op.metrics, open_unprofiled = std::move(op.open)](const Settings& settings) {
      check_stack_depth();
      const ScopedOperatorTimer timer(metrics.get());
      return add_transform(open_unprofiled(settings), [metrics](Batch batch, std::size_t, BatchConsumer next) {
        metrics->add_rows(batch.row_count);
        return next(std::move(batch));
      });
    };
  }
  return std::make_shared<const Operator>(std::move(op));
}

PipelineList open_projected(const Operator& input, const Exprs& exprs, const Settings& settings) {
  return add_projection(input.open(settings), exprs, input.layout, settings);
}

OperatorPtr make_streaming_operator(const PhysicalPlan& plan, const OperatorPtr& input, RowWiseTransform transform) {
  return make_operator(plan, {input}, [input, transform = std::move(transform)](const Settings& settings) {
    return add_sliced_transform(input->open(settings), transform, settings);
  });
}

}  // namespace tenon
