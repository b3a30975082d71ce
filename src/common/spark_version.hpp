#pragma once

#include <string_view>

namespace tenon {

/// The version of Spark whose results Tenon reproduces, and its commit.
inline constexpr std::string_view kSparkVersion = "4.3.0";
inline constexpr std::string_view kSparkRevision = "98bc0212c94705434471627068f41e374ccab143";

}  // namespace tenon
