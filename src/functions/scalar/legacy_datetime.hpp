#pragma once

#include "functions/registry.hpp"

// The kernels of the datetime functions that take a pattern, when spark.sql.legacy.timeParserPolicy is not CORRECTED.
// The arguments of each are a value and the pattern.
namespace tenon {

Kernel make_legacy_format_kernel(const TimeZone& zone);
/// Returns a TIMESTAMP. Unless `throws_on_error`, it is NULL for a text that does not match.
Kernel make_legacy_parse_kernel(const TimeZone& zone, bool throws_on_error);

/// For a `text` that does not match `pattern`. Throws if it did before Spark 3.0.
void check_parser_difference(std::string_view text, std::string_view pattern, const TimeZone& zone);
[[noreturn]] void throw_pattern_mismatch(std::string_view text, std::string_view pattern);

}  // namespace tenon
