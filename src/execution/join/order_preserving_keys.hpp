#pragma once

#include "execution/join/non_equi_join_index.hpp"

// The search structures of the range and as-of indexes: values of any type as order-preserving 64-bit keys.
namespace tenon {

/// Encodes an expression's value for each row of a table. A number of up to 64 bits is encoded directly, and any other
/// value by its rank among the table's values.
class OrderPreservingEncoder {
 public:
  OrderPreservingEncoder(const ExprPtr& value, const ResidualSpec& residual_spec, const JoinTable& table,
                         const Settings& settings);

  /// Encodes probe-side values so that they compare with `keys`.
  TypedBuffer<std::int64_t> encode(const Vector& values) const;
  /// Returns true when `values[row]` is at least as close to the build value of `lower_key` as to that of `upper_key`.
  bool is_nearer_to_lower(const Vector& values, std::size_t row, std::int64_t lower_key, std::int64_t upper_key) const;

  TypedBuffer<std::int64_t> keys;
  /// Absent when no value is NULL.
  Buffer validity;

 private:
  /// The non-NULL build values in order. Empty for a type that fits in 64 bits.
  Vector sorted_values_;
};

/// Keys that are sorted within each run, with an interpolation directory that starts a search near its result.
class SearchableRuns {
 public:
  SearchableRuns() = default;
  SearchableRuns(TypedBuffer<std::int64_t> keys, std::span<const IndexRange> runs, const Settings& settings);

  const TypedBuffer<std::int64_t>& keys() const { return keys_; }
  /// For each row with a run, returns the first position whose key is at least the row's search key, or greater than it
  /// with `skips_equal`. `prefetch_array` is an array that the caller reads next near those positions.
  SelectionVector search(const Matches& runs, const TypedBuffer<std::int64_t>& search_keys, bool skips_equal,
                         const RowIndex* prefetch_array = nullptr) const;

 private:
  TypedBuffer<std::int64_t> keys_;
  /// The key range of a run is divided into as many equal buckets as the run has rows. This holds the first position of
  /// each bucket.
  SelectionVector directory_;
};

/// The rows of a table, sorted by a value within each run. Rows whose value is NULL are excluded.
struct SortedBuildRuns {
  SortedBuildRuns(const ExprPtr& value, const ResidualSpec& residual_spec, const JoinTable& table,
                  const Settings& settings);

  /// Returns `matches` with each run shortened to its non-NULL rows.
  Matches exclude_null_rows(const Matches& matches) const;

  OrderPreservingEncoder encoder;
  TypedBuffer<IndexRange> runs;
  /// Maps a sorted position to the table's position.
  SelectionVector rows;
  /// True when `rows` is the identity mapping.
  bool is_identity_order = false;
  SearchableRuns searchable_runs;

 private:
  /// The non-NULL row count of each run, stored at its first position. Empty when no value is NULL.
  SelectionVector non_null_run_sizes_;
};

/// Returns the peak bytes per row of building a SortedBuildRuns for values of `type`.
inline std::size_t estimate_sorted_bytes_per_row(const DataType& type) {
  constexpr std::size_t kBytesPerRow = 64;
  return kBytesPerRow + (fits_in_word(type) ? 0 : 2 * get_byte_width(type));
}

}  // namespace tenon
