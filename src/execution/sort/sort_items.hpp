#pragma once

#include <hwy/base.h>

#include <span>

#include "common/settings.hpp"

namespace tenon {

/// A normalized key word in the high half and a row index in the low half, so that an integer sort is stable.
using SortItem = hwy::uint128_t;
/// XOR with this maps signed integers to unsigned words of the same order.
inline constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;

void sort_items(std::span<SortItem> items, const Settings& settings);

}  // namespace tenon
