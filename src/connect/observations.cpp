#include "connect/observations.hpp"

#include <algorithm>

#include "api/dataframe_state.hpp"
#include "commands/run_query.hpp"
#include "common/errors.hpp"
#include "connect/errors.hpp"
#include "connect/types.hpp"
#include "runtime/task_context.hpp"

namespace tenon::connect {
namespace {

// Clients read the types of a nested literal from fields that are deprecated.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
void to_literal(const Vector& values, std::size_t row, proto::Expression::Literal& out) {
  if (values.is_null(row) || !is_nested(values.type)) return to_proto(values, row, out);
  const IndexRange range = values.get_child_range(row);
  const auto add_entries = [&](std::size_t child_index, auto* literals) {
    for (std::size_t entry = range.offset; entry < range.end(); ++entry)
      to_literal(values.child(child_index), entry, *literals->Add());
  };
  if (values.type == TypeId::Array) {
    to_proto(values.type.child(0), *out.mutable_array()->mutable_element_type());
    add_entries(0, out.mutable_array()->mutable_elements());
  } else if (values.type == TypeId::Map) {
    to_proto(values.type.child(0), *out.mutable_map()->mutable_key_type());
    to_proto(values.type.child(1), *out.mutable_map()->mutable_value_type());
    add_entries(0, out.mutable_map()->mutable_keys());
    add_entries(1, out.mutable_map()->mutable_values());
  } else {
    to_proto(values.type, *out.mutable_struct_()->mutable_struct_type());
    for (std::size_t i = 0; i < values.type.fields().size(); ++i)
      add_entries(i, out.mutable_struct_()->mutable_elements());
  }
}
#pragma GCC diagnostic pop

}  // namespace

void add_observation(std::vector<Observation>& observations, Observation observation) {
  const auto existing = std::ranges::find(observations, observation.name, &Observation::name);
  if (existing == observations.end()) return observations.push_back(std::move(observation));
  if (existing->plan_id != observation.plan_id) {
    throw_parameterized_error("DUPLICATED_METRICS_NAME", "Two observations of this query have the name `{metricName}`.",
                              {{"metricName", observation.name}});
  }
}

proto::ExecutePlanResponse::ObservedMetrics compute_observed_metrics(const Observation& observation,
                                                                     const Settings& settings) {
  proto::ExecutePlanResponse::ObservedMetrics observed;
  observed.set_name(observation.name);
  observed.set_plan_id(observation.plan_id);
  try {
    const Batch row = collect_result(observation.metrics.state()->get_query(), settings).at(0);
    for (const Vector& value : row.columns) to_literal(value, 0, *observed.add_values());
    for (const std::string& name : observation.metrics.columns()) observed.add_keys(name);
  } catch (const Error& error) {
    check_cancelled();
    observed.clear_values();
    *observed.add_errors() = get_error_details(error, Redactor(settings));
    observed.set_root_error_idx(0);
  }
  return observed;
}

}  // namespace tenon::connect
