#pragma once

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <random>

#include "support/support.hpp"

namespace tenon::test {

/// A column type and sample values in ascending order, so that a reference model can compare value indices.
struct Domain {
  std::string type;
  std::vector<Value> values;
};

/// Returns domains that cover dense and sparse ranges, short and long strings, and the limits of each type.
const std::vector<Domain>& get_domains();

/// An index into Domain::values, or kNull.
using ValueIndex = int;
inline constexpr ValueIndex kNull = -1;

/// Each row has one value index per domain.
struct ModelTable {
  std::vector<const Domain*> domains;
  std::vector<std::vector<ValueIndex>> rows;

  /// Returns the table with the columns id, k0, k1 and so on.
  DataFrame to_dataframe(const SparkSession& spark) const;
};

/// Draws a seed from RapidCheck. Call it inside a property.
std::uint64_t generate_seed();

/// Deterministic random choices from one seed.
class RandomGenerator {
 public:
  explicit RandomGenerator(std::uint64_t seed) : random_(seed) {}

  std::size_t next_index(std::size_t count) { return random_() % count; }
  bool one_in(std::size_t count) { return next_index(count) == 0; }
  template <class T>
  T choose(std::initializer_list<T> choices) {
    return choices.begin()[next_index(choices.size())];
  }

  /// Returns a session with 1, 3, 16 or 64 threads, a batch size that is usually tiny, and often a memory limit that
  /// forces spilling.
  SparkSession make_random_session();
  std::vector<const Domain*> choose_domains();
  /// Returns a table of up to 300 rows, with or without NULLs and duplicates.
  ModelTable make_table(const std::vector<const Domain*>& domains);

 private:
  std::mt19937_64 random_;
};

}  // namespace tenon::test
