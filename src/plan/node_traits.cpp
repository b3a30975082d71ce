#include "plan/node_traits.hpp"

#include "plan/exhaustive_visitor.hpp"
#include "plan/generator_function.hpp"

namespace tenon {

NodeTraits get_traits(const Plan& plan) {
  using enum ForwardedColumns;
  using enum RowOrder;
  return std::visit(
      ExhaustiveVisitor{
          [](const plan::Scan&) { return NodeTraits{None, Unspecified}; },
          [](const plan::Filter&) { return NodeTraits{All, Inherited}; },
          [](const plan::Project&) { return NodeTraits{All, Inherited}; },
          [](const plan::Join&) { return NodeTraits{All, Unspecified}; },
          [](const plan::Aggregate&) { return NodeTraits{GroupingKeys, Unspecified}; },
          [](const plan::Sort&) { return NodeTraits{All, Sorted}; },
          [](const plan::Limit&) { return NodeTraits{All, Inherited}; },
          [](const plan::Union&) { return NodeTraits{None, Unspecified}; },
          [](const plan::Expand&) { return NodeTraits{All, Unspecified}; },
          [](const plan::Generate&) { return NodeTraits{All, Unspecified}; },
          [](const plan::Window&) { return NodeTraits{All, Unspecified}; },
          [](const plan::MapBatches& map) { return NodeTraits{find_generator(map) ? All : None, Unspecified}; },
          [](const plan::Repartition&) { return NodeTraits{All, Unspecified}; },
          [](const plan::NumberRows&) { return NodeTraits{All, Inherited}; },
          [](const plan::SplitPartitions&) { return NodeTraits{All, Sorted}; },
          [](const plan::Write&) { return NodeTraits{None, Unspecified}; },
      },
      plan.node);
}

}  // namespace tenon
