#pragma once

#include "common/options.hpp"

namespace tenon {

enum class CarriageReturn : std::uint8_t { EndsLine, EndsLineBeforeLineFeed, IsData };

/// The syntax of a CSV file. The defaults are Spark's, or with kExactOption those of RFC 4180.
struct CsvDialect {
  CsvDialect(const Options& options, bool is_writing);

  /// Requires `position` < `end`.
  bool is_line_end(const char* position, const char* end) const {
    if (*position != '\r') return *position == '\n' && !line_feed_is_data;
    return carriage_return == CarriageReturn::EndsLine ||
           (carriage_return == CarriageReturn::EndsLineBeforeLineFeed && position + 1 != end && position[1] == '\n');
  }
  /// Returns the offset after the first line break in `text` from `offset` on, or npos. It never separates \r from \n.
  std::size_t find_line_end(std::string_view text, std::size_t offset = 0) const;
  /// For Spark's multiLine mode with no `lineSep`, in which the first line break of the file is the line separator.
  void detect_line_separator(std::string_view first_line_end);

  bool is_lossless;
  std::string delimiter;
  /// These three are '\0' for none.
  char quote;
  char escape;
  char comment;
  bool has_header;
  /// A quoted field may have line breaks.
  bool is_multi_line;
  bool trims_leading;
  bool trims_trailing;
  std::string null_value;
  /// What an empty string is written as, or what a quoted empty field is read as.
  std::string empty_value;
  CarriageReturn carriage_return = CarriageReturn::EndsLine;
  bool line_feed_is_data = false;
  /// A line break in a quoted field is read as a line feed.
  bool normalizes_line_breaks = false;
  /// A line of only whitespace is skipped, like an empty one.
  bool skips_whitespace_lines;
};

/// Returns the one of `,`, `;`, tab and `|` that splits the first lines most consistently into the most fields.
char detect_delimiter(std::string_view start_of_file);

}  // namespace tenon
