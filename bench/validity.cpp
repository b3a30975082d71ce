// Compares two layouts of validity masks and booleans, a byte for each row and a bit for each row, on the operations
// that a query applies to one batch. Both use Highway with the same run-time dispatch. It prints a Markdown table of
// thread CPU time, and fails if the layouts give different results.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <numeric>
#include <print>
#include <random>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "validity.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

#ifndef TENON_BENCH_VALIDITY_TYPES
#define TENON_BENCH_VALIDITY_TYPES
namespace validity {

constexpr std::size_t kRowCount = 4096;
constexpr std::size_t kPadding = 64;
constexpr std::size_t kGroupCount = 100;

/// One batch in one layout. The masks have a byte or a bit for each row.
struct Input {
  const std::int32_t* left;
  const std::int32_t* right;
  const std::uint8_t* left_validity;
  const std::uint8_t* right_validity;
  const std::uint8_t* condition;
  /// Parquet's bit-packed definition levels of `left`, in both layouts.
  const std::uint8_t* levels;
  const std::uint32_t* row_indices;
  const std::uint32_t* group_ids;
};

struct Output {
  alignas(64) std::int32_t values[kRowCount + kPadding];
  alignas(64) std::uint8_t mask[kRowCount + kPadding];
  std::int64_t sums[kGroupCount];
};

using Kernel = void (*)(Input, Output&);

struct Operation {
  const char* name;
  Kernel with_bytes;
  Kernel with_bits;
  /// Whether `Output::mask` has bits in both layouts.
  bool outputs_bits = false;
};

}  // namespace validity
#endif

HWY_BEFORE_NAMESPACE();
namespace validity::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

enum class Layout : std::uint8_t { Bytes, Bits };
using enum Layout;

constexpr hn::CappedTag<std::int32_t, 16> kValueTag;
constexpr hn::CappedTag<std::uint8_t, 64> kByteTag;

template <Layout L>
constexpr std::size_t kMaskSize = L == Bytes ? kRowCount : kRowCount / 8;

HWY_INLINE std::uint64_t load_word(const std::uint8_t* source) {
  std::uint64_t word = 0;
  std::memcpy(&word, source, sizeof(word));
  return word;
}

HWY_INLINE void store_word(std::uint8_t* destination, std::uint64_t word) {
  std::memcpy(destination, &word, sizeof(word));
}

/// GCC would otherwise emulate a SIMD gather, which is slower than scalar loads for both layouts.
HWY_INLINE void prevent_vectorization() { asm volatile("" : : : "memory"); }

HWY_INLINE std::uint64_t extract_bits(std::uint64_t word, std::uint64_t mask) {
#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX2
  return _pext_u64(word, mask);
#else
  std::uint64_t result = 0;
  for (int count = 0; mask != 0; mask &= mask - 1, ++count) result |= (word >> std::countr_zero(mask) & 1) << count;
  return result;
#endif
}

/// Returns the SIMD mask of the values from `row` on.
template <Layout L>
HWY_INLINE auto load_mask(const std::uint8_t* mask, std::size_t row) {
  if constexpr (L == Bytes) {
    const hn::Rebind<std::uint8_t, decltype(kValueTag)> narrow;
    return hn::Gt(hn::PromoteTo(kValueTag, hn::LoadU(narrow, mask + row)), hn::Zero(kValueTag));
  } else {
    if (hn::Lanes(kValueTag) >= 8) return hn::LoadMaskBits(kValueTag, mask + row / 8);
    const std::uint8_t shifted[8] = {static_cast<std::uint8_t>(mask[row / 8] >> row % 8)};
    return hn::LoadMaskBits(kValueTag, shifted);
  }
}

/// Calls `visit(row, is_set)` for every row, with `is_set` 0 or 1.
template <Layout L, class Visit>
HWY_INLINE void for_each_row(const std::uint8_t* mask, Visit visit) {
  for (std::size_t row = 0; row < kRowCount; row += 8) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < 8; ++i) visit(row + i, L == Bytes ? mask[row + i] : mask[row / 8] >> i & 1);
  }
}

template <Layout L>
void test_null(Input input, Output& output) {
  constexpr std::uint8_t kAllRows = L == Bytes ? 1 : 0xFF;
  std::uint8_t* HWY_RESTRICT result = output.mask;
  for (std::size_t i = 0; i < kMaskSize<L>; ++i) result[i] = input.left_validity[i] ^ kAllRows;
}

template <Layout L>
void intersect_validity(Input input, Output& output) {
  std::uint8_t* HWY_RESTRICT result = output.mask;
  for (std::size_t i = 0; i < kMaskSize<L>; ++i) result[i] = input.left_validity[i] & input.right_validity[i];
}

template <Layout L>
void compare_values(Input input, Output& output) {
  std::uint8_t* HWY_RESTRICT result = output.mask;
  if constexpr (L == Bytes) {
    for (std::size_t row = 0; row < kRowCount; ++row) result[row] = input.left[row] < input.right[row];
  } else {
    for (std::size_t row = 0; row < kRowCount; row += 64) {
      std::uint64_t word = 0;
#pragma GCC unroll 16
      for (std::size_t i = 0; i < 64; i += hn::Lanes(kValueTag)) {
        const auto left = hn::LoadU(kValueTag, input.left + row + i);
        word |= hn::BitsFromMask(kValueTag, hn::Lt(left, hn::LoadU(kValueTag, input.right + row + i))) << i;
      }
      store_word(result + row / 8, word);
    }
  }
}

template <Layout L>
void filter_column(Input input, Output& output) {
  std::size_t count = 0;
  for (std::size_t row = 0; row < kRowCount; row += hn::Lanes(kValueTag)) {
    const auto selected = load_mask<L>(input.condition, row);
    count += hn::CompressStore(hn::LoadU(kValueTag, input.left + row), selected, kValueTag, output.values + count);
  }
  count = 0;
  std::uint64_t pending = 0;
  for (std::size_t offset = 0; offset < kMaskSize<L>; offset += 8) {
    const std::uint64_t selected = load_word(input.condition + offset);
    const std::uint64_t word =
        extract_bits(load_word(input.left_validity + offset), selected * (L == Bytes ? 0xFF : 1));
    const auto added_count = static_cast<std::size_t>(std::popcount(selected));
    if constexpr (L == Bytes) {
      store_word(output.mask + count, word);
    } else {
      pending |= word << count % 64;
      store_word(output.mask + count / 64 * 8, pending);
      pending = count % 64 + added_count < 64 ? pending : word >> 1 >> (63 - count % 64);
    }
    count += added_count;
  }
  if constexpr (L == Bits) store_word(output.mask + count / 64 * 8, pending);
  // The lanes after the last selected row are unspecified.
  std::fill_n(output.values + count, hn::MaxLanes(kValueTag), 0);
}

template <Layout L>
void gather_column(Input input, Output& output) {
  for (std::size_t row = 0; row < kRowCount; row += 8) {
    std::uint64_t word = 0;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < 8; ++i) {
      const std::size_t index = input.row_indices[row + i];
      prevent_vectorization();
      output.values[row + i] = input.left[index];
      if constexpr (L == Bytes) {
        word |= std::uint64_t{input.left_validity[index]} << 8 * i;
      } else {
        word |= (load_word(input.left_validity + index / 64 * 8) >> index % 64 & 1) << i;
      }
    }
    store_word(output.mask + (L == Bytes ? row : row / 8), word);
  }
}

template <Layout L>
void select_values(Input input, Output& output) {
  for (std::size_t row = 0; row < kRowCount; row += hn::Lanes(kValueTag)) {
    const auto values = hn::IfThenElse(load_mask<L>(input.condition, row), hn::LoadU(kValueTag, input.left + row),
                                       hn::LoadU(kValueTag, input.right + row));
    hn::StoreU(values, kValueTag, output.values + row);
  }
  std::uint8_t* HWY_RESTRICT result = output.mask;
  for (std::size_t i = 0; i < kMaskSize<L>; ++i)
    result[i] = (input.condition[i] & input.left_validity[i]) | (~input.condition[i] & input.right_validity[i]);
}

/// The values are small enough that a batch's sum fits 32 bits.
template <Layout L>
void sum_values(Input input, Output& output) {
  auto sums = hn::Zero(kValueTag);
  for (std::size_t row = 0; row < kRowCount; row += hn::Lanes(kValueTag)) {
    const auto values = hn::LoadU(kValueTag, input.left + row);
    sums = hn::Add(sums, hn::IfThenElseZero(load_mask<L>(input.left_validity, row), values));
  }
  output.sums[0] = hn::ReduceSum(kValueTag, sums);
}

template <Layout L>
void sum_by_group(Input input, Output& output) {
  for_each_row<L>(input.left_validity, [&](std::size_t row, int is_valid) {
    output.sums[input.group_ids[row]] += input.left[row] & -is_valid;
  });
}

/// A function that can fail must skip the NULL rows, as most string and date functions do.
template <Layout L>
void map_valid_rows(Input input, Output& output) {
  const auto divide = [&](std::size_t row) { output.values[row] = input.left[row] / input.right[row]; };
  for (std::size_t row = 0; row < kRowCount; row += 64) {
    std::uint64_t word = L == Bits ? load_word(input.left_validity + row / 8) : 0;
    for (std::size_t i = 0; L == Bytes && i < 64; i += hn::Lanes(kByteTag)) {
      const auto valid = hn::Ne(hn::LoadU(kByteTag, input.left_validity + row + i), hn::Zero(kByteTag));
      word |= hn::BitsFromMask(kByteTag, valid) << i;
    }
    for (; word != 0; word &= word - 1) divide(row + static_cast<std::size_t>(std::countr_zero(word)));
  }
}

/// Decodes one bit-packed run of levels, and moves the page's values, which omit NULLs, to their rows.
template <Layout L>
void read_parquet_page(Input input, Output& output) {
  if constexpr (L == Bytes) {
    for (std::size_t row = 0; row < kRowCount; row += hn::Lanes(kByteTag)) {
      const auto valid = hn::LoadMaskBits(kByteTag, input.levels + row / 8);
      hn::StoreU(hn::IfThenElseZero(valid, hn::Set(kByteTag, 1)), kByteTag, output.mask + row);
    }
  } else {
    std::memcpy(output.mask, input.levels, kMaskSize<L>);
  }
  std::size_t count = 0;
  // This is faster than Highway's LoadExpand on AVX2.
  for_each_row<L>(output.mask, [&](std::size_t row, std::size_t is_valid) {
    output.values[row] = input.left[count];
    count += is_valid;
    prevent_vectorization();
  });
}

/// Produces Arrow's bitmap and NULL count. With bits, the bitmap could be shared instead of copied.
template <Layout L>
void export_to_arrow(Input input, Output& output) {
  std::int64_t valid_count = 0;
  for (std::size_t row = 0; row < kRowCount; row += 64) {
    std::uint64_t word = L == Bits ? load_word(input.left_validity + row / 8) : 0;
    for (std::size_t i = 0; L == Bytes && i < 64; i += hn::Lanes(kByteTag)) {
      const auto valid = hn::Ne(hn::LoadU(kByteTag, input.left_validity + row + i), hn::Zero(kByteTag));
      word |= hn::BitsFromMask(kByteTag, valid) << i;
    }
    store_word(output.mask + row / 8, word);
    valid_count += std::popcount(word);
  }
  output.sums[0] = valid_count;
}

std::vector<Operation> list_operations() {
  return {
      {"IS NULL", test_null<Bytes>, test_null<Bits>},
      {"AND of two validity masks", intersect_validity<Bytes>, intersect_validity<Bits>},
      {"Comparison to a mask", compare_values<Bytes>, compare_values<Bits>},
      {"Filter of a column", filter_column<Bytes>, filter_column<Bits>},
      {"Gather for a join's output", gather_column<Bytes>, gather_column<Bits>},
      {"CASE", select_values<Bytes>, select_values<Bits>},
      {"Sum", sum_values<Bytes>, sum_values<Bits>},
      {"Sum by group", sum_by_group<Bytes>, sum_by_group<Bits>},
      {"Division of non-NULL rows", map_valid_rows<Bytes>, map_valid_rows<Bits>},
      {"Parquet page in", read_parquet_page<Bytes>, read_parquet_page<Bits>},
      {"Arrow validity out", export_to_arrow<Bytes>, export_to_arrow<Bits>, true},
  };
}

}  // namespace validity::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace validity {

HWY_EXPORT(list_operations);

/// Enough distinct batches that the branch predictor cannot memorize them, and few enough to stay in the L2 cache.
constexpr std::size_t kBatchCount = 4;
constexpr double kValidFraction = 0.95;
constexpr double kSelectedFraction = 0.5;

std::vector<std::uint8_t> pack_bits(const std::uint8_t* bytes, std::size_t count) {
  std::vector<std::uint8_t> bits(count / 8 + kPadding);
  for (std::size_t i = 0; i < count; ++i) bits[i / 8] |= static_cast<std::uint8_t>(bytes[i] << i % 8);
  return bits;
}

template <class T, class Distribution>
std::vector<T> generate_values(std::mt19937& random, Distribution distribution) {
  std::vector<T> values(kRowCount + kPadding);
  std::ranges::generate(values, [&] { return static_cast<T>(distribution(random)); });
  return values;
}

struct Mask {
  Mask(std::mt19937& random, double fraction)
      : bytes(generate_values<std::uint8_t>(random, std::bernoulli_distribution(fraction))),
        bits(pack_bits(bytes.data(), kRowCount)) {}

  const std::uint8_t* get_data(bool use_bits) const { return use_bits ? bits.data() : bytes.data(); }

  std::vector<std::uint8_t> bytes;
  std::vector<std::uint8_t> bits;
};

struct Batch {
  using Uniform = std::uniform_int_distribution<std::size_t>;

  Input get_input(bool use_bits) const {
    return {.left = left.data(),
            .right = right.data(),
            .left_validity = left_validity.get_data(use_bits),
            .right_validity = right_validity.get_data(use_bits),
            .condition = condition.get_data(use_bits),
            .levels = left_validity.bits.data(),
            .row_indices = row_indices.data(),
            .group_ids = group_ids.data()};
  }

  std::mt19937 random;
  std::vector<std::int32_t> left = generate_values<std::int32_t>(random, Uniform(1, 1000));
  std::vector<std::int32_t> right = generate_values<std::int32_t>(random, Uniform(1, 1000));
  Mask left_validity{random, kValidFraction};
  Mask right_validity{random, kValidFraction};
  Mask condition{random, kSelectedFraction};
  std::vector<std::uint32_t> row_indices = generate_values<std::uint32_t>(random, Uniform(0, kRowCount - 1));
  std::vector<std::uint32_t> group_ids = generate_values<std::uint32_t>(random, Uniform(0, kGroupCount - 1));
};

bool have_equal_results(const Operation& operation, const Batch& batch) {
  Output with_bytes{};
  Output with_bits{};
  operation.with_bytes(batch.get_input(false), with_bytes);
  operation.with_bits(batch.get_input(true), with_bits);
  const std::vector<std::uint8_t> packed = pack_bits(with_bytes.mask, kRowCount);
  return std::ranges::equal(with_bytes.values, with_bits.values) &&
         std::ranges::equal(with_bytes.sums, with_bits.sums) &&
         std::equal(with_bits.mask, with_bits.mask + kRowCount / 8,
                    operation.outputs_bits ? with_bytes.mask : packed.data());
}

double get_thread_nanoseconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) * 1e9 + static_cast<double>(time.tv_nsec);
}

/// Returns the nanoseconds for one batch, in the fastest of many short runs.
double time_kernel(Kernel kernel, const std::vector<Batch>& batches, bool use_bits) {
  constexpr int kRunCount = 100;
  constexpr std::size_t kCallsPerRun = 400;
  std::vector<Input> inputs;
  for (const Batch& batch : batches) inputs.push_back(batch.get_input(use_bits));
  Output output{};
  double best = 1e18;
  for (int run = 0; run < kRunCount; ++run) {
    const double start = get_thread_nanoseconds();
    for (std::size_t call = 0; call < kCallsPerRun; ++call) kernel(inputs[call % kBatchCount], output);
    best = std::min(best, (get_thread_nanoseconds() - start) / kCallsPerRun);
  }
  return best;
}

int run_benchmark() {
  std::vector<Batch> batches;
  for (unsigned seed = 0; seed < kBatchCount; ++seed) batches.push_back({.random = std::mt19937(seed)});
  std::println("| {} rows, {} | bytes, ns | bits, ns | bytes / bits |\n|---|--:|--:|--:|", kRowCount,
               hwy::TargetName(hwy::SupportedAndGeneratedTargets().front()));
  const auto print_row = [](const char* name, double with_bytes, double with_bits) {
    std::println("| {} | {:.0f} | {:.0f} | {:.2f} |", name, with_bytes, with_bits, with_bytes / with_bits);
  };
  double total_with_bytes = 0;
  double total_with_bits = 0;
  for (const Operation& operation : HWY_DYNAMIC_DISPATCH(list_operations)()) {
    if (!have_equal_results(operation, batches[0])) {
      std::println(stderr, "The layouts have different results for '{}'.", operation.name);
      return 1;
    }
    const double with_bytes = time_kernel(operation.with_bytes, batches, false);
    const double with_bits = time_kernel(operation.with_bits, batches, true);
    print_row(operation.name, with_bytes, with_bits);
    total_with_bytes += with_bytes;
    total_with_bits += with_bits;
  }
  print_row("**Total**", total_with_bytes, total_with_bits);
  return 0;
}

}  // namespace validity

int main() try { return validity::run_benchmark(); } catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
#endif
