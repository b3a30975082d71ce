#include "vector/filter_kernels.hpp"

#include <bit>

#include "types/types.hpp"
#include "vector/buffer.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "vector/filter_kernels.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace tenon::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class Lanes>
auto load_mask(Lanes lanes, const std::uint8_t* mask) {
  return hn::Ne(hn::PromoteTo(lanes, hn::LoadU(hn::Rebind<std::uint8_t, Lanes>(), mask)), hn::Zero(lanes));
}

template <class T>
std::size_t compress_typed(const T* __restrict values, const std::uint8_t* __restrict mask, std::size_t size,
                           T* __restrict out) {
  // The hardware prefetcher starts too slowly for the short columns of a batch.
  constexpr std::size_t kPrefetchRows = 2048 / sizeof(T);
  // Values narrower than a lane are widened, and 16-byte values occupy two lanes.
  using Lane = std::conditional_t<sizeof(T) <= 4, std::uint32_t, std::uint64_t>;
  const hn::CappedTag<Lane, kPadding / sizeof(Lane)> lanes;
  const std::size_t step = hn::Lanes(lanes) / (sizeof(T) == 16 ? 2 : 1);
  std::size_t count = 0;
  std::size_t i = 0;
  for (; step > 1 && i + hn::Lanes(lanes) <= size; i += step) {
    prefetch(values + i + kPrefetchRows);
    prefetch(out + count + kPrefetchRows);
    if constexpr (sizeof(T) == 16) {
      const auto flags = hn::PromoteTo(lanes, hn::LoadU(hn::Rebind<std::uint8_t, decltype(lanes)>(), mask + i));
      const auto flag_indices = hn::IndicesFromVec(lanes, hn::ShiftRight<1>(hn::Iota(lanes, 0)));
      const auto selected = hn::Ne(hn::TableLookupLanes(flags, flag_indices), hn::Zero(lanes));
      hn::StoreU(hn::Compress(hn::LoadU(lanes, values[i].words), selected), lanes, out[count].words);
      count += hn::CountTrue(lanes, selected) / 2;
    } else {
      const auto selected = load_mask(lanes, mask + i);
      if constexpr (sizeof(T) < sizeof(Lane)) {
        const hn::Rebind<T, decltype(lanes)> narrow;
        const auto wide = hn::PromoteTo(lanes, hn::LoadU(narrow, values + i));
        hn::StoreU(hn::TruncateTo(narrow, hn::Compress(wide, selected)), narrow, out + count);
      } else {
        hn::StoreU(hn::Compress(hn::LoadU(lanes, values + i), selected), lanes, out + count);
      }
      count += hn::CountTrue(lanes, selected);
    }
  }
  for (; i < size; ++i) {
    out[count] = values[i];
    count += mask[i];
  }
  return count;
}

std::size_t compress_values(const void* values, std::size_t width, const std::uint8_t* mask, std::size_t size,
                            void* out) {
  return visit_width(width, [&]<class T>(T) {
    return compress_typed(static_cast<const T*>(values), mask, size, static_cast<T*>(out));
  });
}

std::size_t count_ones(const std::uint8_t* mask, std::size_t size) {
  const hn::ScalableTag<std::uint8_t> lanes;
  std::size_t count = 0;
  std::size_t i = 0;
  for (; i + hn::Lanes(lanes) <= size; i += hn::Lanes(lanes))
    count += hn::CountTrue(lanes, hn::Ne(hn::LoadU(lanes, mask + i), hn::Zero(lanes)));
  for (; i < size; ++i) count += mask[i];
  return count;
}

/// Returns a bit for each of 64 bytes.
std::uint64_t load_mask_bits(const std::uint8_t* mask) {
  const hn::CappedTag<std::uint8_t, 64> lanes;
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < 64; i += hn::Lanes(lanes))
    bits |= hn::BitsFromMask(lanes, hn::Ne(hn::LoadU(lanes, mask + i), hn::Zero(lanes))) << i;
  return bits;
}

std::size_t compress_indices(const std::uint8_t* __restrict mask, std::size_t size, std::uint32_t* __restrict out) {
  // While few rows are selected, their bits are visited. This many indices are always written, which avoids a branch.
  constexpr std::size_t kUnrolledCount = 4;
  constexpr std::size_t kMinSparseStride = 16;
  const hn::CappedTag<std::uint32_t, kPadding / sizeof(std::uint32_t)> lanes;
  std::size_t count = 0;
  std::uint32_t i = 0;
  for (; i + 64 <= size && count <= (i + 256) / kMinSparseStride; i += 64) {
    std::uint64_t bits = load_mask_bits(mask + i);
    std::uint32_t* next = out + count;
    count += static_cast<std::size_t>(std::popcount(bits));
    do {
      for (std::size_t j = 0; j < kUnrolledCount; ++j, bits &= bits - 1)
        *next++ = i + static_cast<std::uint32_t>(std::countr_zero(bits));
    } while (bits != 0);
  }
  for (; i + hn::Lanes(lanes) <= size; i += hn::Lanes(lanes)) {
    const auto selected = load_mask(lanes, mask + i);
    hn::StoreU(hn::Compress(hn::Iota(lanes, i), selected), lanes, out + count);
    count += hn::CountTrue(lanes, selected);
  }
  for (; i < size; count += mask[i++]) out[count] = i;
  return count;
}

}  // namespace tenon::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon {

HWY_EXPORT(compress_values);
HWY_EXPORT(compress_indices);
HWY_EXPORT(count_ones);

std::size_t filter_values(const void* values, std::size_t byte_width, const std::uint8_t* mask, std::size_t size,
                          void* out) {
  return HWY_DYNAMIC_DISPATCH(compress_values)(values, byte_width, mask, size, out);
}

std::size_t write_selected_indices(const std::uint8_t* mask, std::size_t size, std::uint32_t* out) {
  return HWY_DYNAMIC_DISPATCH(compress_indices)(mask, size, out);
}

std::size_t count_selected(const std::uint8_t* mask, std::size_t size) {
  return HWY_DYNAMIC_DISPATCH(count_ones)(mask, size);
}

}  // namespace tenon
#endif
