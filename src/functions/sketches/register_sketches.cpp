#include "functions/sketches/register_sketches.hpp"

#include "functions/register_functions.hpp"

namespace tenon {

void register_sketch_functions(FunctionRegistry& registry) {
  register_count_min_sketch(registry);
  register_histogram_numeric(registry);
  register_hll_functions(registry);
  register_kll_functions(registry);
  register_sketch_hash_functions(registry);
  register_theta_functions(registry);
  register_top_k_functions(registry);
}

}  // namespace tenon
