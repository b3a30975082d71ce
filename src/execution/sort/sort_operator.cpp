#include "execution/operator.hpp"
#include "execution/sort/sorted_rows.hpp"
#include "execution/sort/top_n_filter.hpp"

namespace tenon {

OperatorPtr make_sort_operator(const PhysicalPlan& plan, const physical::Sort& sort, const OperatorPtr& input) {
  const auto open = [input, layout = plan.layout, keys = sort.keys, limit = sort.limit](const Settings& settings) {
    PipelineList pipelines = open_projected(*input, append_sort_keys(layout.columns(), keys), settings);
    if (limit) pipelines = add_top_n_filter(std::move(pipelines), keys, *limit, settings);
    return sort_pipelines(pipelines, layout.columns(), keys, settings);
  };
  return make_operator(plan, {input}, open);
}

}  // namespace tenon
