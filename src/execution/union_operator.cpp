#include <ranges>

#include "execution/operator.hpp"
#include "runtime/parallel.hpp"

namespace tenon {

OperatorPtr make_union_operator(const PhysicalPlan& plan, const physical::Union& union_node,
                                const std::vector<OperatorPtr>& inputs) {
  return make_operator(plan, inputs, [=](const Settings& settings) {
    // The inputs' blocking work, such as hash table builds, is independent, so it overlaps.
    std::vector<PipelineList> opened(inputs.size());
    parallel_for(settings.thread_count, inputs.size(),
                 [&](std::size_t i) { opened[i] = open_projected(*inputs[i], union_node.sources[i], settings); });
    return opened | std::views::join | std::views::as_rvalue | std::ranges::to<PipelineList>();
  });
}

}  // namespace tenon
