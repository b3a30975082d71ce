#include <fmt/format.h>

#include "common/strings.hpp"
#include "plan/exhaustive_visitor.hpp"
#include "plan/plan.hpp"

namespace tenon {
namespace {

template <class Items, class Describe>
std::string format_list(const Items& items, Describe describe_item) {
  std::vector<std::string> descriptions;
  for (const auto& item : items) descriptions.push_back(describe_item(item));
  return join_strings(descriptions, ", ");
}

std::string format_call(const AggregateFunction& function, bool distinct, const ExprPtr& column) {
  return fmt::format("{}({}{}) AS #{}", function.name, distinct ? "distinct " : "", to_string(function.args),
                     column->id);
}

}  // namespace

std::string to_string(const std::vector<SortKey>& keys) {
  return format_list(keys, [](const SortKey& key) {
    return fmt::format("{} {} NULLS {}", to_string(key.value), key.ascending ? "ASC" : "DESC",
                       key.nulls_first ? "FIRST" : "LAST");
  });
}

std::string describe_conditions(const plan::Join& join) {
  std::string text = "[" + to_string(join.conditions) + "]";
  if (const auto& as_of = join.as_of) {
    text +=
        fmt::format(", {} from {} to {}{}", get_as_of_direction_name(as_of->direction), to_string(as_of->left_time),
                    to_string(as_of->right_time), as_of->tolerance.empty() ? "" : " if " + to_string(as_of->tolerance));
  }
  if (const auto& nearest = join.nearest) {
    text += fmt::format(", nearest {} by {} {}", nearest->match_count,
                        nearest->is_similarity ? "similarity" : "distance", to_string(nearest->ranking));
  }
  return text;
}

std::string describe(const Plan::Node& node) {
  return std::visit(
      ExhaustiveVisitor{
          [](const plan::Scan& scan) { return "Scan " + scan.table->describe(); },
          [](const plan::Filter& filter) { return "Filter " + to_string(filter.conditions); },
          [](const plan::Project& project) {
            return "Compute " + format_list(project.assignments, [](const plan::Assignment& assignment) {
                     return to_string(assignment.value) + " AS " + to_string(assignment.column);
                   });
          },
          [](const plan::Join& join) {
            return fmt::format("Join {} {}", get_join_type_name(join.type), describe_conditions(join));
          },
          [](const plan::Aggregate& aggregate) {
            return fmt::format("Aggregate{} keys=[{}], functions=[{}]",
                               std::array{"", " (partial)", " (final)"}[static_cast<std::size_t>(aggregate.mode)],
                               to_string(aggregate.keys),
                               format_list(aggregate.aggregations, [](const plan::Aggregation& aggregation) {
                                 return format_call(aggregation.function, aggregation.distinct, aggregation.column);
                               }));
          },
          [](const plan::Sort& sort) { return "Sort " + to_string(sort.keys); },
          [](const plan::Limit& limit) {
            return "Limit " + (limit.count ? std::to_string(*limit.count) : "ALL") +
                   (limit.offset > 0 ? fmt::format(" OFFSET {}", limit.offset) : "");
          },
          [](const plan::Union&) { return std::string("Union"); },
          [](const plan::Expand& expand) { return fmt::format("Expand into {} rows", expand.projections.size()); },
          [](const plan::Generate& generate) { return "Generate " + to_string(generate.collection); },
          [](const plan::Window& window) {
            return fmt::format("Window partition=[{}], order=[{}], functions=[{}]", to_string(window.partition_keys),
                               to_string(window.order), format_list(window.calls, [](const plan::WindowCall& call) {
                                 return format_call(call.function, false, call.column);
                               }));
          },
          [](const plan::MapBatches& map) {
            return fmt::format("MapElements [{}] -> [{}]", to_string(map.args), to_string(map.columns));
          },
          [](const plan::Repartition& repartition) { return "Repartition " + to_string(repartition.keys); },
          [](const plan::NumberRows& number_rows) { return "NumberRows " + to_string(number_rows.column); },
          [](const plan::SplitPartitions& split) {
            return fmt::format("SplitPartitions into {}", split.end_partition - split.first_partition);
          },
          [](const plan::Write& write) {
            return fmt::format("Write {} [{}]", write.table->describe(), to_string(write.columns));
          },
      },
      node);
}

}  // namespace tenon
