#pragma once

#include "functions/registry.hpp"

namespace tenon {

/// Wraps the argument at `index` in a call that replaces -0.0 with 0.0, at any depth. Spark does so where it
/// deduplicates values.
void normalize_negative_zero(CallSite& site, std::size_t index);

void add_negative_zero_normalization(FunctionRegistry& registry);

}  // namespace tenon
