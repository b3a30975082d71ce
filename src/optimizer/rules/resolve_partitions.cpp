#include "optimizer/rules/resolve_partitions.hpp"

#include <algorithm>
#include <cmath>

#include "common/errors.hpp"
#include "functions/functions.hpp"
#include "optimizer/rules.hpp"
#include "optimizer/rules/partition_ids.hpp"
#include "optimizer/rules/plan_source_reads.hpp"
#include "plan/exhaustive_visitor.hpp"
#include "plan/generator_function.hpp"
#include "plan/node_exprs.hpp"
#include "plan/user_source.hpp"

namespace tenon {
namespace {

using Demand = PartitionDemand;

constexpr std::string_view kRowIdFunction = "monotonically_increasing_id";
constexpr std::string_view kPartitionIdFunction = "spark_partition_id";

struct ResolvedPlan : PartitionedPlan {
  /// Set if the partition id is the hash of these.
  Exprs hash_keys{};
  /// Each partition is one morsel, so that kernels and user functions can keep state for it.
  bool is_split = false;
};

bool has_call(const Plan& node, absl::FunctionRef<bool(const ExprPtr&)> matches) {
  return std::ranges::any_of(get_used_exprs(node),
                             [&](const ExprPtr& expr) { return any_subexpression(expr, matches); });
}

/// A seeded generator. The values of uuid() are not Spark's, so they cannot show a partition.
bool is_seeded_call(const ExprPtr& expr) {
  return expr->kernel && expr->kernel->create_state && !expr->is_call("uuid") && !expr->is_call(kRowIdFunction);
}

bool is_row_id_call(const ExprPtr& expr) { return expr->is_call(kRowIdFunction); }

/// Such a row id advances only on the rows that evaluate it.
bool has_conditional_row_id(const ExprPtr& expr) {
  return expr->kernel && expr->kernel->lazy && any_subexpression(expr, is_row_id_call);
}

bool is_partition_dependent(const ExprPtr& expr) {
  return is_seeded_call(expr) || is_row_id_call(expr) || expr->is_call(kPartitionIdFunction);
}

/// Returns what `node` itself observes of its input's partitions.
Demand get_node_demand(const Plan& node) {
  if (const auto* map = node.as<plan::MapBatches>(); map && map->partition_function) return Demand::All;
  if (node.inputs.size() == 1 && has_call(node, is_partition_dependent)) return Demand::Shuffle;
  const auto* sort = node.as<plan::Sort>();
  return sort && !sort->is_global ? Demand::ExplicitCount : Demand::None;
}

bool involves_partitions(const PlanPtr& node) {
  check_stack_depth();
  return node->as<plan::Repartition>() || node->as<plan::SplitPartitions>() || get_node_demand(*node) != Demand::None ||
         find_user_source(*node) || std::ranges::any_of(node->inputs, involves_partitions);
}

/// Whether the rows of `node` come from repartitionByRange, through nodes that keep their order.
bool is_range_partitioned(const Plan* node) {
  for (; node->inputs.size() == 1; node = node->input().get()) {
    const auto* repartition = node->as<plan::Repartition>();
    if (repartition && repartition->kind != RepartitionKind::Coalesce)
      return repartition->kind == RepartitionKind::Range;
    const auto* sort = node->as<plan::Sort>();
    if (!repartition && !node->as<plan::Filter>() && !node->as<plan::Project>() && !node->as<plan::Generate>() &&
        !node->as<plan::MapBatches>() && !(sort && !sort->is_global))
      return false;
  }
  return false;
}

/// For the lateral inner join of a table function: returns the function over the left input, whose partitions it then
/// observes. Returns null for any other join.
PlanPtr inline_lateral_function(const plan::Join& join, const Plan& node) {
  if (!join.is_correlated || join.type != JoinType::Inner || !is_generator_map(*node.right())) return nullptr;
  const auto* scan = node.right()->input()->as<plan::Scan>();
  if (!scan || scan->table != get_one_row_table()) return nullptr;
  return make_filter_plan(with_inputs(node.right(), {node.left()}), join.conditions);
}

PlanPtr replace_calls(const PlanPtr& node, std::string_view function, const ExprPtr& replacement) {
  return map_exprs(node, [&](const ExprPtr& expr) {
    return rewrite(
        expr, [&](const ExprPtr& subexpression) { return subexpression->is_call(function) ? replacement : nullptr; });
  });
}

ResolvedPlan make_single_partition(PlanPtr plan) { return {{std::move(plan), 1}}; }

ResolvedPlan make_partitioned(PlanColumn id, std::size_t partition_count) {
  return {{std::move(id.plan), partition_count, std::move(id.column)}};
}

/// Makes each partition one morsel, whose rows are sorted by `order` and otherwise keep their order.
ResolvedPlan split_partitions(ResolvedPlan input, std::vector<SortKey> order = {}) {
  if (!input.partition_count || (input.is_split && order.empty())) return input;
  plan::SplitPartitions split{
      .partition_id = input.partition_id, .order = std::move(order), .end_partition = *input.partition_count};
  input.plan = make_plan(std::move(split), {input.plan});
  input.is_split = true;
  return input;
}

class PartitionResolver {
 public:
  explicit PartitionResolver(const Settings& settings)
      : settings_(settings), estimator_(settings), id_builder_(settings) {}

  ResolvedPlan resolve(const PlanPtr& node, Demand demand) {
    check_stack_depth();
    const Demand input_demand = std::max(demand, get_node_demand(*node));
    const auto resolve_streaming = [&](const auto&) { return attach(node, resolve(node->input(), input_demand)); };
    ResolvedPlan result = std::visit(
        ExhaustiveVisitor{
            [&](const plan::Scan&) { return ResolvedPlan{{node}}; },
            [&](const plan::Filter& filter) { return resolve_streaming(filter); },
            [&](const plan::Project& project) { return resolve_streaming(project); },
            [&](const plan::Expand& expand) { return resolve_streaming(expand); },
            [&](const plan::Generate& generate) { return resolve_streaming(generate); },
            [&](const plan::NumberRows& number_rows) { return without_split(resolve_streaming(number_rows)); },
            [&](const plan::Window& window) { return without_split(resolve_streaming(window)); },
            [&](const plan::Limit&) { return resolve_limit(node); },
            [&](const plan::Sort& sort) { return resolve_sort(sort, node, demand); },
            [&](const plan::Aggregate&) { return resolve_aggregate(node, input_demand); },
            [&](const plan::Join& join) { return resolve_join(join, node, demand); },
            [&](const plan::Union& union_node) { return resolve_union(union_node, node, demand); },
            [&](const plan::MapBatches& map) { return resolve_map(map, node->input(), input_demand); },
            [&](const plan::Repartition& repartition) {
              return resolve_repartition(repartition, node->input(), demand);
            },
            [&](const plan::SplitPartitions& split) {
              return ResolvedPlan{{node, split.end_partition, split.partition_id}, {}, true};
            },
            [&](const plan::Write& write) { return resolve_write(write, node->input()); },
        },
        node->node);
    return demand == Demand::None ? ResolvedPlan{{std::move(result.plan)}} : result;
  }

  /// For a limit or a query's result, which have the rows of a range partitioning in the order of the partitions.
  ResolvedPlan resolve_in_order(const PlanPtr& node, Demand demand) {
    ResolvedPlan result = resolve(node, is_range_partitioned(node.get()) ? std::max(demand, Demand::Shuffle) : demand);
    return result.partition_id ? split_partitions(std::move(result)) : result;
  }

 private:
  static ResolvedPlan without_split(ResolvedPlan plan) {
    plan.is_split = false;
    return plan;
  }

  /// For a node that exchanges its rows: one partition stays one, and any other partitioning ends.
  static ResolvedPlan keep_single_partition(ResolvedPlan plan) {
    return plan.partition_count == 1 ? make_single_partition(plan.plan) : ResolvedPlan{{plan.plan}};
  }

  PlanPtr resolve_inputs(const PlanPtr& node) {
    return map_inputs(node, [&](const PlanPtr& input) { return resolve(input, Demand::None).plan; });
  }

  ResolvedPlan resolve_limit(const PlanPtr& node) {
    return make_single_partition(with_inputs(node, {resolve_in_order(node->input(), Demand::None).plan}));
  }

  /// Puts `node` on `input`, and gives its partition-dependent calls what they need.
  static ResolvedPlan attach(PlanPtr node, ResolvedPlan input) {
    if (has_call(*node, is_partition_dependent)) {
      node = replace_calls(node, kPartitionIdFunction, input.partition_id ? input.partition_id : make_int_literal(0));
      if (has_call(*node, has_conditional_row_id)) {
        input.partition_count = input.partition_count.value_or(1);
      } else if (!input.partition_id && has_call(*node, is_row_id_call)) {
        const auto [numbered, index] = add_row_index(input.plan);
        node = replace_calls(node, kRowIdFunction, index);
        input.plan = numbered;
        input.is_split = false;
      }
      if (has_call(*node, is_partition_dependent)) input = split_partitions(std::move(input));
    }
    input.plan = with_inputs(node, {input.plan});
    return input;
  }

  ResolvedPlan resolve_sort(const plan::Sort& sort, const PlanPtr& node, Demand demand) {
    const Demand input_demand =
        std::max(get_node_demand(*node), sort.is_global ? std::min(demand, Demand::Single) : demand);
    ResolvedPlan sorted = attach(node, resolve(node->input(), input_demand));
    std::vector<SortKey> keys = sorted.plan->as<plan::Sort>()->keys;
    if (sort.is_global || !sorted.partition_id) {
      sorted.plan = make_plan(plan::Sort{std::move(keys)}, sorted.plan->inputs);
      return keep_single_partition(std::move(sorted));
    }
    sorted.plan = sorted.plan->input();
    return split_partitions(std::move(sorted), std::move(keys));
  }

  /// As in Spark, an aggregate keeps a hash partitioning on some of its keys.
  ResolvedPlan resolve_aggregate(const PlanPtr& node, Demand demand) {
    ResolvedPlan result = without_split(attach(node, resolve(node->input(), demand)));
    plan::Aggregate aggregate = *result.plan->as<plan::Aggregate>();
    if (!result.partition_id) return result;
    const ColumnSet key_ids = get_column_ids(aggregate.keys);
    const auto is_key = [&](const ExprPtr& key) { return key->is_column() && key_ids.contains(key->id); };
    if (result.hash_keys.empty() || !std::ranges::all_of(result.hash_keys, is_key))
      return get_node_demand(*node) == Demand::None ? ResolvedPlan{{resolve_inputs(node)}}
                                                    : ResolvedPlan{{result.plan}};
    aggregate.keys.push_back(result.partition_id);
    result.plan = make_plan(std::move(aggregate), result.plan->inputs);
    return result;
  }

  /// Rows that depend on an outer query have no partitions. The inputs that they come from may have them.
  PlanPtr resolve_correlated(const PlanPtr& node) {
    check_stack_depth();
    if (!involves_partitions(node)) return node;
    if (get_outer_references(node).empty()) return resolve(node, Demand::None).plan;
    const PlanPtr resolved = map_inputs(node, [&](const PlanPtr& input) { return resolve_correlated(input); });
    return resolved->as<plan::Repartition>() ? resolved->input() : resolved;
  }

  /// A join keeps the partitions of the side that Spark would stream past a broadcast of the other.
  ResolvedPlan resolve_join(const plan::Join& join, const PlanPtr& node, Demand demand) {
    if (const PlanPtr inlined = inline_lateral_function(join, *node)) return resolve(inlined, demand);
    if (demand != Demand::None && join.type == JoinType::Full) return {{resolve_inputs(node)}};
    const bool streams_right = demand != Demand::None && !join.is_correlated &&
                               (join.type == JoinType::Right ||
                                (join.type == JoinType::Inner && estimator_.estimate_row_count(node->right()) >
                                                                     estimator_.estimate_row_count(node->left())));
    const ResolvedPlan left = resolve(node->left(), streams_right ? Demand::None : demand);
    const ResolvedPlan right = join.is_correlated ? ResolvedPlan{{resolve_correlated(node->right())}}
                                                  : resolve(node->right(), streams_right ? demand : Demand::None);
    ResolvedPlan result = without_split(streams_right ? right : left);
    result.plan = with_inputs(node, {left.plan, right.plan});
    return result;
  }

  /// Returns the union's columns that `input` is hash partitioned by, or none.
  static Exprs map_hash_keys(const ResolvedPlan& input, const Exprs& sources, const Exprs& columns) {
    Exprs keys;
    for (const ExprPtr& key : input.hash_keys) {
      const auto source = std::ranges::find_if(sources, [&](const ExprPtr& other) { return is_same_expr(key, other); });
      if (source == sources.end()) return {};
      keys.push_back(columns[static_cast<std::size_t>(source - sources.begin())]);
    }
    return keys;
  }

  /// As in Spark, inputs that are partitioned alike share their partitions. Otherwise the partitions are concatenated.
  ResolvedPlan resolve_union(plan::Union union_node, const PlanPtr& node, Demand demand) {
    std::vector<ResolvedPlan> inputs;
    std::vector<PlanPtr> plans;
    for (const PlanPtr& input : node->inputs) plans.push_back(inputs.emplace_back(resolve(input, demand)).plan);
    if (std::ranges::all_of(inputs, [](const ResolvedPlan& input) { return input.partition_count == 1; }))
      return make_single_partition(with_inputs(node, std::move(plans)));
    if (std::ranges::all_of(inputs, [](const ResolvedPlan& input) { return !input.partition_id; }))
      return {{with_inputs(node, std::move(plans))}};

    Exprs hash_keys = map_hash_keys(inputs[0], union_node.sources[0], union_node.columns);
    for (std::size_t i = 1; i < inputs.size(); ++i) {
      if (inputs[i].partition_count != inputs[0].partition_count ||
          map_hash_keys(inputs[i], union_node.sources[i], union_node.columns) != hash_keys)
        hash_keys.clear();
    }
    std::size_t partition_count = 0;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const std::size_t offset = hash_keys.empty() ? partition_count : 0;
      const ExprPtr first_id = make_int_literal(static_cast<std::int32_t>(offset));
      union_node.sources[i].push_back(
          inputs[i].partition_id ? bind_call("+", {inputs[i].partition_id, first_id}, settings_) : first_id);
      partition_count = offset + inputs[i].partition_count.value_or(1);
    }
    const ExprPtr id = union_node.columns.emplace_back(make_column("partition_id", IntegerType, false));
    return {{make_plan(std::move(union_node), std::move(plans)), partition_count, id}, std::move(hash_keys)};
  }

  ResolvedPlan resolve_write(plan::Write write, const PlanPtr& node) {
    ResolvedPlan input = resolve(node, write.observes_partitions ? Demand::ExplicitCount : Demand::None);
    if (input.partition_id) {
      input = split_partitions(std::move(input));
      write.columns.push_back(input.partition_id);
      write.spec.has_partition_ids = true;
    }
    write.observes_partitions = false;
    return {{make_plan(std::move(write), {input.plan})}};
  }

  ResolvedPlan resolve_map(plan::MapBatches map, const PlanPtr& input, Demand demand) {
    ResolvedPlan result = resolve(input, demand);
    if (map.partition_function || result.partition_id) result = split_partitions(std::move(result));
    map.is_per_partition = map.partition_function && result.is_split;
    result.plan = make_plan(std::move(map), {result.plan});
    result.hash_keys.clear();
    if (result.partition_id) {
      // The function's output has no id column, but it is still in its partition's morsel.
      const PlanColumn id = id_builder_.add_id(result.plan, bind_call(kPartitionIdFunction, {}, settings_));
      result.plan = id.plan;
      result.partition_id = id.column;
    }
    return result;
  }

  /// Approximates Spark's adaptive coalescing: one partition for each `kAdaptiveRowCount` estimated rows.
  std::size_t choose_partition_count(const PlanPtr& input, std::size_t max_count) {
    constexpr double kAdaptiveRowCount = 1 << 18;
    return static_cast<std::size_t>(
        std::min(std::ceil(estimator_.estimate_row_count(input) / kAdaptiveRowCount), static_cast<double>(max_count)));
  }

  std::size_t estimate_row_count(const PlanPtr& input) {
    constexpr double kMaxRowCount = 1e15;
    return static_cast<std::size_t>(std::min(estimator_.estimate_row_count(input), kMaxRowCount));
  }

  ResolvedPlan make_contiguous(const PlanPtr& input, std::size_t partition_count) {
    if (partition_count == 1) return make_single_partition(input);
    return make_partitioned(
        id_builder_.add_contiguous_id(add_row_index(input), estimate_row_count(input), partition_count),
        partition_count);
  }

  ResolvedPlan resolve_coalesce(std::size_t max_count, const PlanPtr& node, Demand demand) {
    ResolvedPlan input = resolve(node, max_count == 1 && demand < Demand::Shuffle ? Demand::None : demand);
    if (input.partition_count > max_count) {
      input = split_partitions(std::move(input));
      if (max_count == 1) return make_single_partition(input.plan);
      return make_partitioned(
          id_builder_.add_contiguous_id({input.plan, input.partition_id}, *input.partition_count, max_count),
          max_count);
    }
    if (input.partition_count || (max_count > 1 && demand < Demand::All)) return input;
    return make_contiguous(input.plan, max_count == 1 ? 1 : choose_partition_count(input.plan, max_count));
  }

  ResolvedPlan resolve_repartition(const plan::Repartition& repartition, const PlanPtr& node, Demand demand) {
    if (repartition.kind == RepartitionKind::Coalesce) return resolve_coalesce(*repartition.count, node, demand);
    const PlanPtr input = resolve(node, Demand::None).plan;
    const bool is_adaptive = !repartition.count && settings_.get_bool("spark.sql.adaptive.enabled") &&
                             settings_.get_bool("spark.sql.adaptive.coalescePartitions.enabled");
    std::size_t count = repartition.count.value_or(settings_.get_int("spark.sql.shuffle.partitions"));
    if (count > 1 && demand < (is_adaptive ? Demand::Shuffle : Demand::ExplicitCount)) return {{input}};
    if (count > 1 && is_adaptive) count = choose_partition_count(input, count);
    if (count == 1) return make_single_partition(input);

    const Exprs keys = get_used_exprs(repartition);
    switch (repartition.kind) {
      case RepartitionKind::RoundRobin: return make_partitioned(id_builder_.add_round_robin_id(input, count), count);
      case RepartitionKind::Hash: return {make_partitioned(id_builder_.add_hash_id(input, keys, count), count), keys};
      case RepartitionKind::Range:
        return make_partitioned(id_builder_.add_range_id(input, repartition.keys, count), count);
      case RepartitionKind::Assigned:
        return make_partitioned(keys[0]->is_column() ? PlanColumn{input, keys[0]} : id_builder_.add_id(input, keys[0]),
                                count);
      case RepartitionKind::Contiguous:
      case RepartitionKind::Coalesce: return make_contiguous(input, count);
    }
    std::unreachable();
  }

  const Settings& settings_;
  CardinalityEstimator estimator_;
  PartitionIdBuilder id_builder_;
};

}  // namespace

PartitionedPlan resolve_partitions(const PlanPtr& plan, PartitionDemand demand, const Settings& settings) {
  if (!involves_partitions(plan)) return {plan};
  ResolvedPlan result = PartitionResolver(settings).resolve_in_order(plan_source_reads(plan, settings), demand);
  result.plan = capture_file_names(result.plan);
  return static_cast<PartitionedPlan>(result);
}

}  // namespace tenon
