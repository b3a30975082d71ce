#include "physical/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "common/quantity_format.hpp"
#include "common/strings.hpp"
#include "common/text_tree.hpp"
#include "physical/join_distance.hpp"
#include "plan/exhaustive_visitor.hpp"

namespace tenon {
namespace {

std::string describe_scan(const physical::Scan& scan, const Layout& layout) {
  std::string text = fmt::format("Scan {} [{}]", scan.table->describe(), to_string(layout.columns()));
  if (!scan.conditions.empty()) text += fmt::format(", DataFilters: [{}]", to_string(scan.conditions));
  if (scan.top_n) text += fmt::format(", TopN {} by {}", scan.top_n->limit, to_string(std::vector{scan.top_n->key}));
  if (!scan.pushed_conditions.empty()) text += fmt::format(", PushedFilters: [{}]", to_string(scan.pushed_conditions));
  return text;
}

std::string describe_project(const physical::Project& project) {
  std::vector<std::string> descriptions;
  for (const physical::ProjectionStep& step : project.steps | std::views::reverse) {
    if (!step.conditions.empty()) descriptions.push_back(describe(plan::Filter{step.conditions}));
    if (!step.assignments.empty()) descriptions.push_back(describe(plan::Project{step.assignments}));
  }
  return join_strings(descriptions, " after ");
}

std::string_view get_index_name(const physical::JoinIndex& index) {
  return std::visit(ExhaustiveVisitor{
                        [](const physical::RangeIndex&) { return "Range"; },
                        [](const physical::DisjunctionIndex&) { return "Or"; },
                        [](const physical::ArrayIndex&) { return "Array"; },
                        [](const physical::PatternIndex&) { return "Pattern"; },
                        [](const physical::AsOfIndex&) { return "AsOf"; },
                        [](const physical::BlockScan&) { return ""; },
                    },
                    index.kind);
}

std::string describe_join(const physical::Join& join, const PhysicalPlan& plan) {
  std::string strategy = join.keys.probe.empty() ? "" : "Hash";
  if (join.index) strategy += get_index_name(*join.index);
  if (const auto distance = match_join_distance(join, plan.inputs[0]->layout, plan.inputs[1]->layout))
    strategy += get_search_name(distance->metric);
  if (join.logical.nearest) strategy += "Nearest";
  if (join.intersection) strategy += "Intersect";
  if (strategy.empty()) strategy = "NestedLoop";
  return fmt::format("{}Join {}, Build{} {}", strategy, get_join_type_name(join.logical.type),
                     join.builds_left ? "Left" : "Right", describe_conditions(join.logical));
}

std::string describe_sort(const physical::Sort& sort) {
  return sort.limit ? fmt::format("TopN {} by {}", *sort.limit, to_string(sort.keys)) : describe(plan::Sort{sort.keys});
}

TextTree make_text_tree(const PhysicalPlan& plan, const PhysicalQuery& query) {
  TextTree tree{.lines = {describe(plan)}};
  if (const auto found = query.estimated_row_counts.find(&plan); found != query.estimated_row_counts.end())
    tree.lines[0] += fmt::format("  ({} rows estimated)", format_estimate(found->second));
  for (const FilterTransfer& transfer : query.filter_transfers) {
    if (const auto found = std::ranges::find(transfer.sources, &plan, &PhysicalPlanPtr::get);
        found != transfer.sources.end())
      tree.lines.push_back(
          fmt::format("Materialized {} of {}", found - transfer.sources.begin() + 1, transfer.sources.size()));
  }
  for (const RuntimeFilterRoute& route : query.runtime_filters) {
    if (route.target.get() == &plan) tree.lines.push_back(describe(route));
  }
  for (const PhysicalPlanPtr& input : plan.inputs) tree.children.push_back(make_text_tree(*input, query));
  return tree;
}

std::string describe_aggregate(const physical::Aggregate& aggregate) {
  const std::string text = "Hash" + describe(aggregate.logical);
  return aggregate.grouping_sets.empty() ? text
                                         : fmt::format("{}, GroupingSets: {}", text, aggregate.grouping_sets.size());
}

std::string describe_window(const physical::Window& window) {
  const std::string text = describe(window.logical);
  return window.rank_limit ? fmt::format("{}, RankLimit: {}", text, window.rank_limit->max_rank) : text;
}

}  // namespace

std::string describe(const PhysicalPlan& plan) {
  return std::visit(ExhaustiveVisitor{
                        [&](const physical::Scan& scan) { return describe_scan(scan, plan.layout); },
                        [](const physical::Filter& filter) { return describe(filter); },
                        [](const physical::Project& project) { return describe_project(project); },
                        [&](const physical::Join& join) { return describe_join(join, plan); },
                        [](const physical::Aggregate& aggregate) { return describe_aggregate(aggregate); },
                        [](const physical::Sort& sort) { return describe_sort(sort); },
                        [](const physical::Limit& limit) { return describe(limit); },
                        [](const physical::Union& union_node) { return describe(union_node); },
                        [](const physical::Expand& expand) { return describe(expand.logical); },
                        [](const physical::Generate& generate) { return describe(generate.logical); },
                        [](const physical::Window& window) { return describe_window(window); },
                        [](const physical::MapBatches& map) { return describe(map); },
                        [](const physical::NumberRows& number_rows) { return describe(number_rows.logical); },
                        [](const physical::SplitPartitions& split) { return describe(split); },
                        [](const physical::Reuse& reuse) { return "Reused " + describe(*reuse.source); },
                        [](const physical::Write& write) { return describe(write); },
                    },
                    plan.node);
}

std::string describe(const RuntimeFilterRoute& route) {
  return fmt::format("{}Filter {} IN {}", route.is_transfer ? "Transferred" : "Runtime", to_string(route.column),
                     to_string(route.key));
}

std::string format_tree(const PhysicalPlan& plan) { return format_text_tree(make_text_tree(plan, {})); }

std::string format_query(const PhysicalQuery& query) { return format_text_tree(make_text_tree(*query.root, query)); }

}  // namespace tenon
