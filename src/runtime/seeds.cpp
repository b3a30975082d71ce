#include "runtime/seeds.hpp"

#include <absl/hash/hash.h>

#include <random>

namespace tenon {
std::int64_t generate_seed() {
  if (ScopedSeedSequence* sequence = get_task_context().seed_sequence)
    return static_cast<std::int64_t>(absl::HashOf(sequence->seed_, sequence->draw_count_++));
  std::random_device entropy;
  return std::uniform_int_distribution<std::int64_t>()(entropy);
}

ScopedSeedSequence::ScopedSeedSequence(std::uint64_t seed) : seed_(seed) { task_->seed_sequence = this; }

}  // namespace tenon
