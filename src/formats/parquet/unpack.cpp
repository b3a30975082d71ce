#include "formats/parquet/unpack.hpp"

#include <array>
#include <bit>

#include "common/string_view.hpp"
#include "types/types.hpp"
#include "vector/buffer.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "formats/parquet/unpack.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace tenon::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Half a group at a time: each value's bytes are moved to a lane, which is then shifted.
void unpack_codes(const char* bytes, std::size_t group_count, std::size_t width, std::uint32_t* __restrict out) {
  const auto mask = static_cast<std::uint32_t>((std::uint64_t{1} << width) - 1);
  // A wider value may be spread over more bytes than a lane has.
  constexpr std::size_t kMaxSimdWidth = 25;
  if (width > kMaxSimdWidth) {
    for (std::size_t i = 0; i < 8 * group_count; ++i)
      out[i] = static_cast<std::uint32_t>(load<std::uint64_t>(bytes + i * width / 8) >> i * width % 8 & mask);
    return;
  }
  const hn::Full128<std::uint32_t> lanes;
  const hn::Full128<std::uint8_t> byte_lanes;
  const auto make_half_unpacker = [&](std::size_t first_bit) {
    const auto bits = hn::MulAdd(hn::Iota(lanes, 0), hn::Set(lanes, static_cast<std::uint32_t>(width)),
                                 hn::Set(lanes, static_cast<std::uint32_t>(first_bit % 8)));
    const auto sources = hn::MulAdd(hn::ShiftRight<3>(bits), hn::Set(lanes, 0x01010101), hn::Set(lanes, 0x03020100));
    return [=, shifts = hn::And(bits, hn::Set(lanes, 7))](const char* group, std::uint32_t* values) {
      const auto packed = hn::LoadU(byte_lanes, reinterpret_cast<const std::uint8_t*>(group) + first_bit / 8);
      const auto unpacked = hn::And(hn::Shr(hn::TableLookupBytes(packed, sources), shifts), hn::Set(lanes, mask));
      hn::StoreU(unpacked, lanes, values);
    };
  };
  const auto first_half = make_half_unpacker(0);
  const auto second_half = make_half_unpacker(4 * width);
  for (; group_count > 0; --group_count, bytes += width, out += 8) {
    first_half(bytes, out);
    second_half(bytes, out + 4);
  }
}

/// For each bit of each byte, the number of lower bits that are set.
[[maybe_unused]] constexpr auto kBitRanks = [] {
  std::array<std::array<std::uint8_t, 8>, 256> table{};
  for (unsigned bits = 0; bits < table.size(); ++bits) {
    for (unsigned i = 0; i < 8; ++i) table[bits][i] = static_cast<std::uint8_t>(std::popcount(bits & ((1U << i) - 1)));
  }
  return table;
}();

/// Like hn::Expand, which without AVX-512 copies its table of indices to the stack in every call.
template <class Lanes, class Values, class Mask>
Values expand_lanes(Lanes lanes, Values values, Mask selected) {
#if HWY_TARGET == HWY_AVX2
  const hn::Repartition<std::uint32_t, Lanes> word_lanes;
  const hn::Rebind<std::uint8_t, decltype(word_lanes)> index_lanes;
  const auto selected_words = hn::MaskFromVec(hn::BitCast(word_lanes, hn::VecFromMask(lanes, selected)));
  const std::uint8_t* const ranks = kBitRanks[hn::BitsFromMask(word_lanes, selected_words)].data();
  const auto indices = hn::IndicesFromVec(word_lanes, hn::PromoteTo(word_lanes, hn::LoadU(index_lanes, ranks)));
  return hn::IfThenElseZero(selected,
                            hn::BitCast(lanes, hn::TableLookupLanes(hn::BitCast(word_lanes, values), indices)));
#else
  return hn::BitCast(lanes, hn::Expand(values, selected));
#endif
}

template <class T>
void expand_typed(const T* __restrict values, const std::uint8_t* __restrict mask, std::size_t size,
                  T* __restrict out) {
  std::size_t i = 0;
  if constexpr (sizeof(T) == sizeof(std::uint32_t) || sizeof(T) == sizeof(std::uint64_t)) {
    const hn::CappedTag<T, kPadding / sizeof(T)> lanes;
    const hn::Rebind<std::uint8_t, decltype(lanes)> mask_lanes;
    for (; i + hn::Lanes(lanes) <= size; i += hn::Lanes(lanes)) {
      const auto selected = hn::Ne(hn::PromoteTo(lanes, hn::LoadU(mask_lanes, mask + i)), hn::Zero(lanes));
      hn::StoreU(expand_lanes(lanes, hn::LoadU(lanes, values), selected), lanes, out + i);
      values += hn::CountTrue(lanes, selected);
    }
  }
  const T zero{};
  for (; i < size; values += mask[i++]) out[i] = *(mask[i] ? values : &zero);
}

void expand_by_width(const void* values, std::size_t width, const std::uint8_t* mask, std::size_t size, void* out) {
  visit_width(width,
              [&]<class T>(T) { expand_typed(static_cast<const T*>(values), mask, size, static_cast<T*>(out)); });
}

}  // namespace tenon::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon {

HWY_EXPORT(unpack_codes);
HWY_EXPORT(expand_by_width);

void unpack_groups(const char* bytes, std::size_t group_count, std::size_t width, std::uint32_t* out) {
  HWY_DYNAMIC_DISPATCH(unpack_codes)(bytes, group_count, width, out);
}

void expand_values(const void* values, std::size_t byte_width, const std::uint8_t* mask, std::size_t size, void* out) {
  HWY_DYNAMIC_DISPATCH(expand_by_width)(values, byte_width, mask, size, out);
}

}  // namespace tenon
#endif
