#pragma once

#include "common/calendar.hpp"
#include "vector/vector.hpp"

namespace tenon {

class DataFrame;

struct ShowOptions {
  enum class Layout : std::uint8_t { Table, Records, Html };

  std::size_t max_row_count;
  /// Zero for no limit.
  std::size_t max_cell_width;
  Layout layout;
  /// For a terminal. Spark escapes only some control characters, such as the line feed.
  bool escapes_controls = false;
};

/// Runs the query of `dataframe` for the rows that `options` display, and formats them.
std::string format_dataframe(const DataFrame& dataframe, const ShowOptions& options);

/// Spark's showString. If `batches` have more than `options.max_row_count` rows, a footer says that the output is
/// truncated.
std::string format_batches(const std::vector<std::string>& names, std::span<const Batch> batches,
                           const ShowOptions& options, const TimeZone& zone);

}  // namespace tenon
