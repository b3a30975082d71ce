#include "optimizer/statistics/cardinality_estimator.hpp"

#include <algorithm>
#include <map>

#include "common/errors.hpp"
#include "optimizer/statistics/table_statistics.hpp"
#include "plan/exhaustive_visitor.hpp"
#include "plan/generator_function.hpp"

namespace tenon {
namespace {

constexpr double kDefaultCollectionSize = 4;
/// Keeps an anti join from being estimated to reject every row.
constexpr double kMinUnmatchedFraction = 0.1;
/// Keeps products of estimates finite.
constexpr double kMaxRowCount = 1e30;

}  // namespace

CardinalityEstimator::CardinalityEstimator(Settings settings) : settings_(std::move(settings)) {}

CardinalityEstimator::~CardinalityEstimator() = default;

double CardinalityEstimator::estimate_row_count(const PlanPtr& plan) {
  if (const auto found = row_counts_.find(plan); found != row_counts_.end()) return found->second;
  check_stack_depth();
  register_scans(plan);
  set_row_count(plan, estimate_node(plan));
  return row_counts_.at(plan);
}

bool CardinalityEstimator::has_large_table() const { return is_large_table(max_table_row_count_, settings_); }

void CardinalityEstimator::set_row_count(const PlanPtr& plan, double row_count) {
  row_counts_[plan] = std::clamp(row_count, 1.0, kMaxRowCount);
}

void CardinalityEstimator::register_scans(const PlanPtr& plan) {
  if (!registered_plans_.insert(plan).second) return;
  check_stack_depth();
  for (const PlanPtr& input : plan->inputs) register_scans(input);
  const auto* scan = plan->as<plan::Scan>();
  if (!scan) return;
  if (!tables_.contains(scan->table.get()))
    tables_.emplace(scan->table.get(), std::make_unique<TableStatistics>(scan->table, max_table_row_count_, settings_));
  TableStatistics* table = tables_.at(scan->table.get()).get();
  max_table_row_count_ = std::max(max_table_row_count_, table->get_row_count());
  for (std::size_t i = 0; i < scan->columns.size(); ++i)
    column_sources_[scan->columns[i]->id] = {.table = table, .column_index = i, .scan = plan.get()};
}

double CardinalityEstimator::estimate_node(const PlanPtr& plan) {
  double input_row_count = 0;
  for (const PlanPtr& input : plan->inputs) input_row_count += estimate_row_count(input);
  return std::visit(
      ExhaustiveVisitor{
          [&](const plan::Scan& scan) { return tables_.at(scan.table.get())->get_row_count(); },
          [&](const plan::Filter& filter) {
            return input_row_count * estimate_selectivity(plan->input(), filter.conditions);
          },
          [&](const plan::Join& join) { return estimate_join(join, *plan); },
          [&](const plan::Aggregate& aggregate) { return estimate_distinct_count(plan->input(), aggregate.keys); },
          [&](const plan::Limit& limit) {
            return std::min(input_row_count, static_cast<double>(limit.count.value_or(SIZE_MAX)));
          },
          [&](const plan::Expand& expand) { return input_row_count * static_cast<double>(expand.projections.size()); },
          [&](const plan::Generate&) { return input_row_count * kDefaultCollectionSize; },
          [&](const plan::Project&) { return input_row_count; },
          [&](const plan::Sort&) { return input_row_count; },
          [&](const plan::Union&) { return input_row_count; },
          [&](const plan::Window&) { return input_row_count; },
          [&](const plan::MapBatches& map) {
            return input_row_count * (find_generator(map) ? find_generator(map)->fanout : 1);
          },
          [&](const plan::Repartition&) { return input_row_count; },
          [&](const plan::NumberRows&) { return input_row_count; },
          [&](const plan::SplitPartitions&) { return input_row_count; },
          [](const plan::Write&) { return 0.0; },
      },
      plan->node);
}

double CardinalityEstimator::estimate_join(const plan::Join& join, const Plan& node) {
  const double left = estimate_row_count(node.left());
  const double right = estimate_row_count(node.right());
  if (join.type == JoinType::Mark || join.type == JoinType::Single || join.as_of) return left;
  if (join.nearest) return left * std::clamp(static_cast<double>(join.nearest->match_count), 1.0, std::max(right, 1.0));
  if (!outputs_right(join.type)) {
    const double match_fraction = estimate_match_fraction(node.left(), node.right(), join.conditions);
    return left * (join.type == JoinType::Semi ? match_fraction : std::max(1 - match_fraction, kMinUnmatchedFraction));
  }
  const double pair_count = left * right * estimate_join_selectivity(node.left(), node.right(), join.conditions);
  return std::max({pair_count, is_right_nullable(join.type) ? left : 0, is_left_nullable(join.type) ? right : 0});
}

std::optional<CardinalityEstimator::SampledColumns> CardinalityEstimator::find_sampled_columns(
    const Exprs& exprs) const {
  std::map<std::size_t, ExprPtr> columns_by_index;
  const ColumnSource* first_source = nullptr;
  const auto is_unsampleable = [&](const ExprPtr& subexpression) {
    if (!subexpression->is_column()) return false;
    const auto source = column_sources_.find(subexpression->id);
    if (source == column_sources_.end() || (first_source && first_source->scan != source->second.scan)) return true;
    first_source = &source->second;
    columns_by_index[source->second.column_index] = subexpression;
    return false;
  };
  for (const ExprPtr& expr : exprs) {
    if (!is_deterministic(expr) || expr->summary.has_udf || any_subexpression(expr, is_unsampleable))
      return std::nullopt;
  }
  if (!first_source) return std::nullopt;
  SampledColumns sampled{.table = first_source->table};
  for (const auto& [index, column] : columns_by_index) {
    sampled.column_indices.push_back(index);
    sampled.columns.push_back(column);
  }
  return sampled;
}

}  // namespace tenon
