#pragma once

#include <string_view>

namespace tenon {

/// Compares UTF-16 code units, and always applies the bonus for a common prefix, as Spark does.
double compute_jaro_winkler_similarity(std::string_view left, std::string_view right);

}  // namespace tenon
