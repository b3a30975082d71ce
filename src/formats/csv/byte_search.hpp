#pragma once

#include <hwy/highway.h>

#include <cstdint>

namespace tenon {

/// Returns a mask with a bit set for each of the `Count` bytes at `data` that equals one of `needles`.
template <std::size_t Count = 64, class... Byte>
std::uint64_t find_bytes(const void* data, Byte... needles) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::Full128<std::uint8_t> lanes;
  std::uint64_t match_mask = 0;
  for (std::size_t offset = 0; offset < Count; offset += 16) {
    const auto bytes = hn::LoadU(lanes, static_cast<const std::uint8_t*>(data) + offset);
    auto matches = hn::MaskFalse(lanes);
    ((matches = hn::Or(matches, hn::Eq(bytes, hn::Set(lanes, static_cast<std::uint8_t>(needles))))), ...);
    match_mask |= hn::BitsFromMask(lanes, matches) << offset;
  }
  return match_mask;
}

}  // namespace tenon
