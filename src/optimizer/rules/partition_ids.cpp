#include "optimizer/rules/partition_ids.hpp"

#include <bit>

#include "functions/cast_expressions.hpp"
#include "functions/functions.hpp"
#include "functions/scalar/random.hpp"

namespace tenon {
namespace {

ExprPtr make_count_literal(std::size_t count) { return make_long_literal(static_cast<std::int64_t>(count)); }

/// Spark starts one past `new XORShiftRandom(input_partition).nextInt(partition_count)`.
std::size_t get_first_round_robin_partition(std::size_t partition_count) {
  constexpr int kIntBits = 31;
  const std::size_t bit_count = XorShiftRandom(0).next_bits(kIntBits);
  return 1 +
         (std::has_single_bit(partition_count) ? bit_count * partition_count >> kIntBits : bit_count % partition_count);
}

}  // namespace

PlanColumn add_row_index(const PlanPtr& input) {
  const ExprPtr index = make_column("row_index", LongType, false);
  return {make_plan(plan::NumberRows{index}, {input}), index};
}

ExprPtr PartitionIdBuilder::make_function_call(std::string_view name, Exprs args) const {
  return bind_call(name, std::move(args), settings_);
}

PlanColumn PartitionIdBuilder::add_id(const PlanPtr& input, const ExprPtr& value) const {
  const ExprPtr id = make_column("partition_id", IntegerType, false);
  return {make_project_plan(input, {{id, make_implicit_cast(value, IntegerType, settings_)}}), id};
}

PlanColumn PartitionIdBuilder::add_hash_id(const PlanPtr& input, Exprs keys, std::size_t partition_count) const {
  // A map has no hash. Rows with equal keys still share a partition when it is left out.
  for (ExprPtr& key : keys) {
    if (contains_type(key->type, TypeId::Map)) key = make_null_literal();
  }
  return add_id(input, make_function_call(
                           "pmod", {make_function_call("hash", std::move(keys)), make_count_literal(partition_count)}));
}

PlanColumn PartitionIdBuilder::add_round_robin_id(const PlanPtr& input, std::size_t partition_count) const {
  const auto [numbered, index] = add_row_index(input);
  const ExprPtr shifted =
      make_function_call("+", {index, make_count_literal(get_first_round_robin_partition(partition_count))});
  return add_id(numbered, make_function_call("pmod", {shifted, make_count_literal(partition_count)}));
}

PlanColumn PartitionIdBuilder::add_range_id(const PlanPtr& input, std::vector<SortKey> keys,
                                            std::size_t partition_count) const {
  using Kind = plan::WindowCall::Kind;
  const plan::WindowCall rank{
      .column = make_column("rank", IntegerType, false), .kind = Kind::Rank, .function = {"rank", IntegerType, false}};
  const plan::WindowCall row_count{.column = make_column("row_count", LongType, false),
                                   .kind = Kind::Aggregate,
                                   .function = bind_aggregate("count", {make_int_literal(1)}, settings_)};
  const PlanPtr ranked = make_plan(plan::Window{{}, std::move(keys), {rank, row_count}}, {input});
  const ExprPtr range_count = make_function_call("least", {make_count_literal(partition_count), row_count.column});
  const ExprPtr rows_before = make_function_call("-", {rank.column, make_long_literal(1)});
  return add_id(ranked,
                make_function_call("div", {make_function_call("*", {rows_before, range_count}), row_count.column}));
}

PlanColumn PartitionIdBuilder::add_contiguous_id(const PlanColumn& index, std::size_t index_count,
                                                 std::size_t partition_count) const {
  // Partition p starts at index floor(p * index_count / partition_count).
  const ExprPtr last_partition = make_count_literal(partition_count - 1);
  const ExprPtr scaled = make_function_call(
      "+", {make_function_call("*", {index.column, make_count_literal(partition_count)}), last_partition});
  return add_id(index.plan,
                make_function_call(
                    "least", {make_function_call("div", {scaled, make_count_literal(index_count)}), last_partition}));
}

}  // namespace tenon
