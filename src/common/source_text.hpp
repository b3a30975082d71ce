#pragma once

#include <string_view>

namespace tenon {

/// Starts the name of a hidden field of a CSV table. The field holds the text, as in the file, of a column whose
/// values would be printed differently (`31/12/2024`, or `1` in a DOUBLE column). Queries cannot name it.
inline constexpr std::string_view kSourceTextPrefix = "\x1Ftenon.sourceText.";

inline bool is_source_text_field(std::string_view field_name) { return field_name.starts_with(kSourceTextPrefix); }

}  // namespace tenon
