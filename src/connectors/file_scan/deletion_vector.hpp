#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace tenon {

/// A compressed set of the indices of a file's deleted rows. Copies share their data until one is modified.
class DeletionVector {
 public:
  /// Parses the portable 64-bit Roaring format. Returns nullopt if `bytes` are not valid.
  static std::optional<DeletionVector> from_portable_bytes(std::string_view bytes);
  std::string to_portable_bytes() const;

  void add(std::uint64_t row_index);
  /// Fastest if `row_indices`, which are not negative, are mostly ascending.
  void add_all(std::span<const std::int64_t> row_indices);
  /// Adds the indices in [begin, end).
  void add_range(std::uint64_t begin, std::uint64_t end);
  void merge(const DeletionVector& other);
  void subtract(const DeletionVector& other);

  bool empty() const;
  std::uint64_t get_cardinality() const;
  bool contains(std::uint64_t row_index) const;
  /// Returns how many indices are in [begin, end).
  std::uint64_t count_range(std::uint64_t begin, std::uint64_t end) const;
  /// Sets `mask[i]` to 0 for each deleted row `first_row + i`.
  void clear_deleted(std::uint64_t first_row, std::span<std::uint8_t> mask) const;

 private:
  struct Bitmap;

  Bitmap& get_mutable_bitmap();

  /// Null if no index was ever added.
  std::shared_ptr<Bitmap> bitmap_;
};

}  // namespace tenon
