#pragma once

#include "plan/plan.hpp"

namespace tenon {

/// For each struct column that is referenced only through its fields, its type restricted to those fields. The
/// entry of a variant is a struct with the object keys that the query extracts.
using RequiredSubfields = absl::flat_hash_map<ColumnId, DataType>;

RequiredSubfields find_required_subfields(const PlanPtr& plan, const Exprs& output);

}  // namespace tenon
