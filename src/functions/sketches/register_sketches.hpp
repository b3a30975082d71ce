#pragma once

namespace tenon {

class FunctionRegistry;

void register_count_min_sketch(FunctionRegistry& registry);
void register_histogram_numeric(FunctionRegistry& registry);
void register_hll_functions(FunctionRegistry& registry);
void register_kll_functions(FunctionRegistry& registry);
void register_sketch_hash_functions(FunctionRegistry& registry);
void register_theta_functions(FunctionRegistry& registry);
void register_top_k_functions(FunctionRegistry& registry);

}  // namespace tenon
