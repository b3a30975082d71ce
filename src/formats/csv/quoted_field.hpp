#pragma once

#include "formats/csv/dialect.hpp"

namespace tenon {

/// Returns true at `end`, at a delimiter and at the end of a line.
inline bool is_field_end(const char* position, const char* end, const CsvDialect& dialect) {
  return position == end || dialect.is_line_end(position, end) ||
         (*position == dialect.delimiter[0] && std::string_view(position, end).starts_with(dialect.delimiter));
}

/// Returns true at whitespace that does not end a field. For Spark, any control character is whitespace.
inline bool is_padding(const char* position, const char* end, const CsvDialect& dialect) {
  if (position == end || static_cast<unsigned char>(*position) > ' ' || is_field_end(position, end, dialect))
    return false;
  return !dialect.is_lossless || *position == ' ' || *position == '\t';
}

struct QuotedField {
  enum class Ending : std::uint8_t {
    Closed,
    /// More text follows the closing quote. The field then goes on to the next delimiter.
    StrayQuote,
    Unclosed,
  };

  Ending ending;
  /// Without quotes and escapes.
  std::string_view content;
  /// The end of the field, or for StrayQuote the start of the text that follows the quote and any whitespace.
  const char* end;
  /// Set for StrayQuote.
  const char* closing_quote = nullptr;
};

/// Scans the field whose opening quote is at `start`. Its content points into the input, or is all of `buffer`, as it
/// always is for StrayQuote.
QuotedField scan_quoted_field(const char* start, const char* end, const CsvDialect& dialect, std::string& buffer);

}  // namespace tenon
