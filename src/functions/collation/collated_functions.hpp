#pragma once

namespace tenon {

class FunctionRegistry;

/// Registers `collate`, `collation`, and the kernels that search or map strings under a collation. The kernel of the
/// function `f` is "(collated_f)". Its first argument is the collation's name, and the others have no collation.
void register_collated_functions(FunctionRegistry& registry);

}  // namespace tenon
