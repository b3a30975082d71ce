#include "analyzer/resolver.hpp"
#include "common/errors.hpp"
#include "functions/scalar/sort_keys.hpp"

namespace tenon {

AnalyzedRelationPtr analyze_repartition(const ast::Repartition& repartition, const AnalyzedRelationPtr& input,
                                        const QueryScope& context) {
  constexpr std::int64_t kMaxPartitionCount = 1'000'000;
  // coalesce() only sets an upper bound, so any count is cheap.
  const bool is_bounded = repartition.kind != RepartitionKind::Coalesce;
  if (repartition.count && (*repartition.count < 1 || (is_bounded && *repartition.count > kMaxPartitionCount))) {
    throw_error("INVALID_PARAMETER_VALUE.INTEGER", "The number of partitions must be from 1 to {}, but is {}.",
                kMaxPartitionCount, *repartition.count);
  }
  Resolver resolver(context, *input,
                    {.clause = "DISTRIBUTE BY", .allows_windows = true, .resolves_missing_columns = true});
  plan::Repartition node{.kind = repartition.kind, .count = repartition.count};
  if (repartition.kind == RepartitionKind::Range) {
    node.keys = resolver.resolve_order(repartition.keys, input->visible);
  } else {
    for (const ResolvedExpr& key : resolver.resolve_all(repartition.keys)) {
      if (contains_type(key.value->type, TypeId::Variant))
        throw_error("UNSUPPORTED_FEATURE.PARTITION_BY_VARIANT", "Cannot partition by {}, which has a variant.",
                    key.label);
      node.keys.push_back({make_collation_key(key.value, context.settings)});
    }
  }
  AnalyzedRelation result = *derive_relation(
      input, make_plan(std::move(node), {apply_pending_nodes(input->plan, resolver.take_pending_nodes())}));
  result.is_hinted = true;
  return make_analyzed(std::move(result));
}

}  // namespace tenon
