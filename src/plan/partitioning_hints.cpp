#include "plan/partitioning_hints.hpp"

#include <algorithm>

#include "common/errors.hpp"
#include "common/strings.hpp"

namespace tenon::ast {

Repartition make_repartition(std::optional<std::int64_t> count, Exprs keys) {
  const bool is_ordered = std::ranges::any_of(keys, [](const ExprPtr& key) { return key->as<Ordering>() != nullptr; });
  const RepartitionKind keyed_kind = is_ordered ? RepartitionKind::Range : RepartitionKind::Hash;
  return {.kind = keys.empty() ? RepartitionKind::RoundRobin : keyed_kind, .count = count, .keys = std::move(keys)};
}

Repartition make_repartition_by_id(std::int64_t count, const ExprPtr& id) {
  const ExprPtr partition = make_call("pmod", {id, make_int_literal(static_cast<std::int32_t>(count))});
  return {.kind = RepartitionKind::Assigned,
          .count = count,
          .keys = {make_call("coalesce", {partition, make_int_literal(0)})}};
}

std::optional<Repartition> parse_partitioning_hint(std::string_view name, Exprs parameters) {
  const std::string hint = to_ascii_upper(name);
  if (hint != "COALESCE" && hint != "REPARTITION" && hint != "REPARTITION_BY_RANGE" && hint != "REBALANCE")
    return std::nullopt;
  std::optional<std::int64_t> count;
  if (const auto* first = parameters.empty() ? nullptr : parameters[0]->as<Literal>();
      first && is_integral(first->value.type) && !first->value.is_null(0)) {
    count = static_cast<std::int64_t>(first->value.get_integer(0));
    parameters.erase(parameters.begin());
  }
  for (ExprPtr& parameter : parameters) {
    if (const auto* text = parameter->as<Literal>();
        text && text->value.type == TypeId::String && !text->value.is_null(0))
      parameter = make_column_name(std::string(text->value.get_string(0)));
  }
  if (hint == "COALESCE") {
    if (!count || !parameters.empty())
      throw_error("INVALID_PARAMETER_VALUE.INTEGER",
                  "The hint COALESCE takes one parameter, the number of partitions.");
    return Repartition{.kind = RepartitionKind::Coalesce, .count = count};
  }
  Repartition repartition = make_repartition(count, std::move(parameters));
  if (hint == "REPARTITION_BY_RANGE" && !repartition.keys.empty()) repartition.kind = RepartitionKind::Range;
  return repartition;
}

}  // namespace tenon::ast
