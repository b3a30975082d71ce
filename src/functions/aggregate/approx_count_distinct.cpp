#define XXH_INLINE_ALL
#include <fmt/format.h>
#include <xxhash.h>

#include <bit>
#include <cmath>

#include "common/simd_dispatch.hpp"
#include "functions/aggregate/hyperloglog_estimate.hpp"
#include "functions/aggregate/sketches.hpp"
#include "functions/scalar/hashes.hpp"
#include "vector/gather.hpp"
#include "vector/value_range.hpp"

namespace tenon {
namespace {

/// A register's index in the high bits, and its rank in the low ones. The rank is positive, so 0 is no entry.
using Entry = std::uint32_t;
constexpr int kRankBitCount = 6;
constexpr Entry kRankMask = (1 << kRankBitCount) - 1;
constexpr int kMaxSketchPrecision = std::numeric_limits<Entry>::digits - kRankBitCount;

/// The registers of one HyperLogLog sketch for each group. A sketch starts as a hash table of its nonzero registers,
/// and becomes an array of all registers when the table would be as large as that.
class SketchPool {
 public:
  explicit SketchPool(int precision)
      : register_count_(std::size_t{1} << precision), dense_word_count_(register_count_ / sizeof(Entry)) {}

  std::size_t size() const { return sketches_.size(); }
  void resize(std::size_t sketch_count) { sketches_.resize(sketch_count); }
  std::size_t get_byte_count() const { return sketches_.size() * sizeof(Sketch) + words_.size() * sizeof(Entry); }

  void add_entry(RowIndex index, Entry entry) {
    Sketch& sketch = sketches_[index];
    if (!is_dense(sketch) && 4 * sketch.entry_count >= 3 * sketch.word_count) grow(sketch);
    insert_entry(sketch, entry);
  }

  void prefetch_sketch(RowIndex index) const { __builtin_prefetch(&sketches_[index]); }
  void prefetch_entry(RowIndex index, Entry entry) const {
    const Sketch& sketch = sketches_[index];
    const std::size_t word = is_dense(sketch) ? (entry >> kRankBitCount) / sizeof(Entry) : entry >> kRankBitCount;
    __builtin_prefetch(words_.data() + sketch.offset + (word & (std::max(sketch.word_count, 1U) - 1)));
  }

  /// The result is valid until the pool changes.
  std::string_view get_bytes(RowIndex index) const {
    return {reinterpret_cast<const char*>(get_registers(sketches_[index])),
            sketches_[index].word_count * sizeof(Entry)};
  }

  /// `bytes` come from get_bytes of another pool.
  void merge_bytes(RowIndex index, std::string_view bytes) {
    if (bytes.size() < register_count_) {
      for (std::size_t offset = 0; offset < bytes.size(); offset += sizeof(Entry)) {
        if (const auto entry = load<Entry>(&bytes[offset])) add_entry(index, entry);
      }
      return;
    }
    Sketch& sketch = sketches_[index];
    if (!is_dense(sketch)) move_entries(sketch, dense_word_count_);
    std::uint8_t* registers = get_registers(sketch);
    transform_all(registers, register_count_, std::ranges::max, registers,
                  reinterpret_cast<const std::uint8_t*>(bytes.data()));
  }

  std::int64_t estimate(RowIndex index) const {
    const Sketch& sketch = sketches_[index];
    return is_dense(sketch) ? estimate_cardinality({get_registers(sketch), register_count_})
                            : estimate_sparse_cardinality(register_count_, sketch.entry_count);
  }

 private:
  /// A range of `words_`, whose size is 0 or a power of two.
  struct Sketch {
    std::size_t offset = 0;
    std::uint32_t word_count = 0;
    /// Only while it is a hash table.
    std::uint32_t entry_count = 0;
  };

  bool is_dense(const Sketch& sketch) const { return sketch.word_count == dense_word_count_; }
  const std::uint8_t* get_registers(const Sketch& sketch) const {
    return reinterpret_cast<const std::uint8_t*>(words_.data() + sketch.offset);
  }
  std::uint8_t* get_registers(const Sketch& sketch) {
    return reinterpret_cast<std::uint8_t*>(words_.data() + sketch.offset);
  }

  /// A hash table must have a free slot.
  void insert_entry(Sketch& sketch, Entry entry) {
    const Entry register_index = entry >> kRankBitCount;
    if (is_dense(sketch)) {
      std::uint8_t& rank = get_registers(sketch)[register_index];
      rank = std::max(rank, static_cast<std::uint8_t>(entry & kRankMask));
      return;
    }
    for (Entry index = register_index;; ++index) {
      Entry& slot = words_[sketch.offset + (index & (sketch.word_count - 1))];
      if (slot != 0 && slot >> kRankBitCount != register_index) continue;
      sketch.entry_count += slot == 0 ? 1 : 0;
      slot = std::max(slot, entry);
      return;
    }
  }

  void grow(Sketch& sketch) {
    constexpr std::size_t kMinWordCount = 4;
    constexpr std::size_t kGrowthFactor = 4;
    move_entries(sketch, std::clamp(kGrowthFactor * sketch.word_count, kMinWordCount, dense_word_count_));
  }

  /// Moves a hash table to a new range of `word_count` words. Its old range stays unused.
  void move_entries(Sketch& sketch, std::size_t word_count) {
    const Sketch previous =
        std::exchange(sketch, {.offset = words_.size(), .word_count = static_cast<std::uint32_t>(word_count)});
    words_.resize(words_.size() + word_count);
    for (const Entry entry : std::span(words_).subspan(previous.offset, previous.word_count)) {
      if (entry != 0) insert_entry(sketch, entry);
    }
  }

  std::size_t register_count_;
  std::size_t dense_word_count_;
  TrackedVector<Sketch> sketches_;
  TrackedVector<Entry> words_;
};

Entry to_entry(std::uint64_t hash, int precision) {
  const int rank = std::countl_zero(hash << precision | std::uint64_t{1} << (precision - 1)) + 1;
  return static_cast<Entry>(hash >> (64 - precision) << kRankBitCount) | static_cast<Entry>(rank);
}

template <class T>
[[gnu::flatten]] void hash_to_entries(const T* __restrict values, int precision, std::span<Entry> entries) {
  for (std::size_t row = 0; row < entries.size(); ++row) {
    if constexpr (std::is_same_v<T, StringView>) {
      entries[row] = to_entry(XXH64(values[row].data(), values[row].size(), kSparkHashSeed), precision);
    } else {
      // Spark hashes narrow integers as INT.
      const std::common_type_t<T, std::int32_t> value = +values[row];
      entries[row] = to_entry(XXH64(&value, sizeof(value), kSparkHashSeed), precision);
    }
  }
}

/// Returns the entry of each row of `values`. That of a NULL is arbitrary.
TypedBuffer<Entry> compute_entries(const Vector& values, int precision) {
  const Vector flat = flatten(values);
  TypedBuffer<Entry> entries(flat.size);
  if (is_stored_as_string(flat.type)) {
    hash_to_entries(flat.data<StringView>(), precision, entries);
  } else if (fits_in_word(flat.type) && !is_floating(flat.type)) {
    visit_integer(flat.type, [&]<class T>(T) { hash_to_entries(flat.data<T>(), precision, entries); });
  } else {
    for (std::size_t row = 0; row < flat.size; ++row)
      entries[row] = to_entry(compute_spark_xxhash64(flat, row), precision);
  }
  return entries;
}

class HyperLogLogAccumulator final : public Accumulator {
 public:
  explicit HyperLogLogAccumulator(int precision) : precision_(precision), sketches_(precision) {}

  void resize(std::size_t group_count) override { sketches_.resize(group_count); }

  void update(Vectors args, RowIndices group_ids) override {
    constexpr std::size_t kMaxCachedBytes = 512 << 10;
    constexpr std::size_t kPrefetchRows = 16;
    const TypedBuffer<Entry> entries = get_entries(args[0]);
    const Buffer validity = get_flat_validity(args[0]);
    const std::uint8_t* valid = validity.as<std::uint8_t>();
    const bool prefetches = sketches_.get_byte_count() > kMaxCachedBytes;
    for (std::size_t row = 0; row < group_ids.size(); ++row) {
      if (prefetches && row + 2 * kPrefetchRows < group_ids.size()) {
        sketches_.prefetch_sketch(group_ids[row + 2 * kPrefetchRows]);
        sketches_.prefetch_entry(group_ids[row + kPrefetchRows], entries[row + kPrefetchRows]);
      }
      if (!valid || valid[row]) sketches_.add_entry(group_ids[row], entries[row]);
    }
  }

  Vector take_state() override {
    const auto sketches = std::make_shared<const SketchPool>(std::move(sketches_));
    const TypedBuffer<StringView> bytes(sketches->size());
    for (RowIndex group = 0; group < bytes.size(); ++group) bytes[group] = StringView(sketches->get_bytes(group));
    Vector state = Vector::make_flat(BinaryType, bytes);
    state.string_owner = sketches;
    return state;
  }

  void merge(const Vector& state, RowIndices group_ids) override {
    for (std::size_t row = 0; row < group_ids.size(); ++row)
      sketches_.merge_bytes(group_ids[row], state.get_string(row));
  }

  Vector finalize() override {
    const TypedBuffer<std::int64_t> counts(sketches_.size());
    for (RowIndex group = 0; group < counts.size(); ++group) counts[group] = sketches_.estimate(group);
    return Vector::make_flat(LongType, counts);
  }

  std::size_t estimate_byte_count() const override { return sketches_.get_byte_count(); }

 private:
  /// Hashes the entries of a dictionary once, unless there are many more of them than rows.
  TypedBuffer<Entry> get_entries(const Vector& values) {
    constexpr std::size_t kMaxEntriesPerRow = 4;
    if (!values.is_dictionary() || values.dictionary().size > kMaxEntriesPerRow * values.size)
      return compute_entries(values, precision_);
    if (std::exchange(dictionary_, values.children) != values.children)
      dictionary_entries_ = compute_entries(values.dictionary(), precision_);
    TypedBuffer<Entry> entries(values.size);
    for (std::size_t row = 0; row < values.size; ++row)
      entries[row] = dictionary_entries_[values.data<RowIndex>()[row]];
    return entries;
  }

  int precision_;
  SketchPool sketches_;
  std::shared_ptr<const std::vector<Vector>> dictionary_;
  TypedBuffer<Entry> dictionary_entries_;
};

int get_precision(CallSite& site) {
  constexpr double kDefaultRelativeSd = 0.05;
  // The relative standard deviation is this factor over the square root of the register count.
  constexpr double kErrorFactor = 1.106;
  const double relative_sd = site.args.size() > 1 ? site.get_constant(1, DoubleType).at<double>(0) : kDefaultRelativeSd;
  const double precision = std::ceil(2 * std::log(kErrorFactor / relative_sd) / std::log(2));
  if (std::isnan(precision) || precision < kMinSketchPrecision || precision > kMaxSketchPrecision) {
    site.throw_invalid_arguments("VALUE_OUT_OF_RANGE",
                                 fmt::format("`relativeSD` must be from 0.00014 to 0.39, but is {}", relative_sd));
  }
  return static_cast<int>(precision);
}

}  // namespace

AggregateFunction bind_approx_count_distinct(CallSite& site) {
  const int precision = get_precision(site);
  // The name distinguishes calls.
  return {.name = fmt::format("{} {}", site.name, precision),
          .type = LongType,
          .nullable = false,
          .args = {site.args[0]},
          .create_accumulator = [precision] { return std::make_unique<HyperLogLogAccumulator>(precision); }};
}

}  // namespace tenon
