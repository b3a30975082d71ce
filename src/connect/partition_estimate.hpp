#pragma once

#include <string_view>

#include "tenon/dataframe.hpp"

namespace tenon::connect {

/// The hint that `DataFrame.rdd` sends in the Python package.
inline constexpr std::string_view kPartitionsHint = "tenon.partitions";

/// Returns one row, without running `input`: its partition count, which is NULL if no call determines it, and its
/// estimated row count.
DataFrame estimate_partitions(const DataFrame& input);

}  // namespace tenon::connect
