#pragma once

#include <cstdint>

#include "runtime/task_context.hpp"

namespace tenon {

/// Returns a seed for a random function that was called without one.
std::int64_t generate_seed();

/// While it exists, generate_seed() on this thread follows a sequence that depends only on `seed`. A plan that is
/// analyzed again then gets the same seeds.
class ScopedSeedSequence {
 public:
  explicit ScopedSeedSequence(std::uint64_t seed);
  ScopedSeedSequence(const ScopedSeedSequence&) = delete;
  ScopedSeedSequence& operator=(const ScopedSeedSequence&) = delete;

 private:
  friend std::int64_t generate_seed();

  std::uint64_t seed_;
  std::uint32_t draw_count_ = 0;
  ScopedTaskContext task_;
};

}  // namespace tenon
