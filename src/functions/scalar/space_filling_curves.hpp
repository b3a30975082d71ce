#pragma once

namespace tenon {

class FunctionRegistry;

/// Adds the internal functions that order rows by several columns at once.
void register_space_filling_curves(FunctionRegistry& registry);

}  // namespace tenon
