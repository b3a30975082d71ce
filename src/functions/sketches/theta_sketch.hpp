#pragma once

#include <cstdint>
#include <limits>

#include "functions/sketches/sketch_bytes.hpp"
#include "vector/buffer.hpp"

// The theta and tuple sketches of Apache DataSketches. Both hold all of the keys' 63-bit hashes that are below a
// threshold, theta. A tuple sketch also has a number for each of them, its summary.
namespace tenon {

/// None is a theta sketch.
enum class SummaryType : std::uint8_t { None, Double, Integer };
enum class SummaryMode : std::uint8_t { Sum, Min, Max, AlwaysOne };

struct Summary {
  double value = 0;
  /// The mode that computed `value`. It is stored, but never affects a result.
  SummaryMode mode = SummaryMode::Sum;
};

/// Defines how the summaries of one key combine.
struct SummaryOperation {
  Summary get_identity() const;
  Summary apply(Summary summary, double value) const;
  Summary combine(Summary left, Summary right) const { return apply(apply(get_identity(), left.value), right.value); }

  SummaryType type = SummaryType::None;
  SummaryMode mode = SummaryMode::Sum;
};

struct ThetaEntry {
  std::uint64_t hash;
  Summary summary;
};

struct ThetaSketch {
  static constexpr std::uint64_t kMaxTheta = std::numeric_limits<std::int64_t>::max();

  /// `function` is for error messages.
  static ThetaSketch deserialize(std::string_view bytes, SummaryType type, std::string_view function);
  /// For a theta sketch, `entries` must be sorted by hash, as the results of the set operations are.
  void serialize(std::string& bytes, SummaryType type) const;

  bool is_exact() const { return theta == kMaxTheta; }
  /// The fraction of all hashes that is below `theta`.
  double get_sampling_rate() const { return static_cast<double>(theta) / static_cast<double>(kMaxTheta); }
  double estimate() const { return static_cast<double>(entries.size()) / get_sampling_rate(); }

  TrackedVector<ThetaEntry> entries{};
  std::uint64_t theta = kMaxTheta;
  /// An empty sketch is exact and has no entries. An intersection of disjoint sketches is not marked as empty.
  bool is_empty = true;
};

ThetaSketch intersect_sketches(ThetaSketch left, ThetaSketch right, SummaryOperation operation);
ThetaSketch subtract_sketch(ThetaSketch left, ThetaSketch right);

/// Keeps the 2^`log_entry_count` least hashes of keys and sketches, so its result does not depend on their order.
class ThetaUnion {
 public:
  ThetaUnion(int log_entry_count, SummaryOperation operation)
      : max_entry_count_(1U << log_entry_count), operation_(operation) {}

  bool accepts(std::uint64_t hash) const { return hash < theta_ && hash != 0; }
  /// Requires accepts(entry.hash).
  void insert(const ThetaEntry& entry);
  void merge(const ThetaSketch& sketch);
  ThetaSketch get_result() const;

  std::size_t get_byte_count() const {
    return hashes_.size() * sizeof(std::uint64_t) + summaries_.size() * sizeof(Summary);
  }

 private:
  /// Like get_result, in any order.
  ThetaSketch select_entries() const;
  void rebuild_table();

  /// A linear probing table, in which 0 marks a free slot. It can still hold hashes that are no longer below `theta_`.
  TrackedVector<std::uint64_t> hashes_;
  /// Parallel to `hashes_`, in a tuple sketch.
  TrackedVector<Summary> summaries_;
  std::uint64_t theta_ = ThetaSketch::kMaxTheta;
  std::uint32_t used_slot_count_ = 0;
  std::uint32_t max_entry_count_;
  SummaryOperation operation_;
};

}  // namespace tenon
