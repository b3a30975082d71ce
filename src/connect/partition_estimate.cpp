#include "connect/partition_estimate.hpp"

#include <cstdint>

#include "api/dataframe_state.hpp"
#include "optimizer/rules/resolve_partitions.hpp"
#include "optimizer/statistics/cardinality_estimator.hpp"

namespace tenon::connect {

DataFrame estimate_partitions(const DataFrame& input) {
  const SessionPtr& session = input.state()->session;
  const Settings settings = session->get_settings();
  const PlanPtr plan = input.state()->get_query().plan;
  const auto partition_count = resolve_partitions(plan, PartitionDemand::Shuffle, settings).partition_count;
  const Row estimate{partition_count ? Value(static_cast<std::int64_t>(*partition_count)) : Value(),
                     CardinalityEstimator(settings).estimate_row_count(plan)};
  return make_local_dataframe(session, {estimate}, StructType::fromDDL("partition_count bigint, row_count double"));
}

}  // namespace tenon::connect
