#pragma once

#include "plan/ast.hpp"

namespace tenon::ast {

/// For `repartition(count, keys)`. Keys with a sort order select range partitioning.
Repartition make_repartition(std::optional<std::int64_t> count, Exprs keys);
/// For `repartitionById(count, id)`. A row goes to the partition `pmod(id, count)`, or to 0 if `id` is NULL.
Repartition make_repartition_by_id(std::int64_t count, const ExprPtr& id);
/// Returns nullopt unless `name` is COALESCE, REPARTITION, REPARTITION_BY_RANGE or REBALANCE. The `parameters` are an
/// optional integer, and then columns or their names.
std::optional<Repartition> parse_partitioning_hint(std::string_view name, Exprs parameters);

}  // namespace tenon::ast
