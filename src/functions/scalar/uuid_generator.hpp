#pragma once

#include <cstdint>
#include <random>
#include <string>

namespace tenon {

/// Generates Spark's sequence of version 4 UUIDs for a seed.
class UuidGenerator {
 public:
  explicit UuidGenerator(std::int64_t seed);

  std::string generate_uuid();

 private:
  std::mt19937 random_;
};

}  // namespace tenon
