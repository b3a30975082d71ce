#pragma once

#include "optimizer/rules/subfield_pruning.hpp"

namespace tenon {

/// Replaces each unreferenced field in the structs that `project` constructs with NULL, so that it raises no error.
plan::Project remove_unused_fields(plan::Project project, const RequiredSubfields& required_subfields);

}  // namespace tenon
