#pragma once

#include <optional>

#include "catalog/table_provider.hpp"
#include "plan/expr.hpp"

namespace tenon {

/// One 64-bit normalized key per row.
struct NormalizedKeys {
  TypedBuffer<std::uint64_t> keys;
  /// 0 for a row that cannot match. Absent when every row can match.
  Buffer matchable_mask;
};

/// Normalizes key columns to 64 bits, with an encoding chosen from the build keys. Numeric, date and boolean keys are
/// packed as offsets from their minimums when the product of their ranges fits in 64 bits. Other keys are hashed.
class KeyNormalizer {
 public:
  /// `keys` has a batch of key columns for each batch of the build side.
  KeyNormalizer(const std::vector<DataType>& types, std::vector<bool> null_safe, std::span<const Batch> keys,
                std::size_t thread_count);

  /// Returns true when equal normalized keys imply equal key columns.
  bool is_exact() const { return is_exact_; }
  /// The largest normalized key of the build side. Requires is_exact().
  std::uint64_t max_key() const { return max_key_; }
  /// Changes the hash seed. Called after two distinct keys collide.
  void reseed() { ++seed_; }
  /// Returns the minimum and maximum of an integer key column, or nullopt if the build side has no value.
  std::optional<ValueRange> get_range(std::size_t key_index) const;

  NormalizedKeys normalize(Vectors keys, std::size_t row_count) const;

 private:
  struct KeyColumn {
    ValueRange range = kEmptyRange;
    std::uint64_t multiplier = 0;
  };

  std::vector<bool> null_safe_;
  std::vector<KeyColumn> key_columns_;
  bool is_exact_ = true;
  std::uint64_t max_key_ = 0;
  std::uint64_t seed_ = 0;
};

}  // namespace tenon
