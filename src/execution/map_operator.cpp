#include "execution/operator.hpp"

namespace tenon {

OperatorPtr make_map_operator(const PhysicalPlan& plan, const physical::MapBatches& map, const OperatorPtr& input) {
  return make_operator(plan, {input}, [=](const Settings& settings) {
    const PipelineList rows = open_projected(*input, map.args, settings);
    return add_transform(map.min_batch_row_count > 0 ? coalesce_batches(rows, map.min_batch_row_count, settings) : rows,
                         [function = map.function, batch_row_count = settings.batch_rows](
                             const Batch& batch, std::size_t, BatchConsumer next) {
                           return consume_in_slices(function(batch), batch_row_count, next);
                         });
  });
}

}  // namespace tenon
