#pragma once

#include <cstdio>
#include <string>
#include <string_view>

// Text from files must not move a terminal's cursor, change its colors or reorder what it shows.
namespace tenon {

/// Replaces C0 and C1 controls, DEL, bidirectional controls and invalid UTF-8 with escapes such as `\n`, `\x1b` and
/// `\u202e`.
std::string escape_control_characters(std::string_view text);
/// The same for text of several lines, whose line feeds stay.
std::string escape_lines(std::string_view text);
/// Applies escape_lines if `stream` is a terminal.
std::string escape_lines_for(std::FILE* stream, std::string_view text);

}  // namespace tenon
