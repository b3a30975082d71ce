#pragma once

#include "formats/file_format.hpp"
#include "formats/text_blocks.hpp"
#include "vector/text/parse_mode.hpp"

// Shared code for the formats with one record per line.
namespace tenon {

/// Returns an empty string for the default, which is UTF-8.
std::string get_encoding(const Options& options);
InputFile open_text_file(const std::filesystem::path& path, const Options& options, const Settings& settings);
/// Extrapolates from how often `marker`, of which each record has about one, occurs at the start of `file`.
double estimate_record_count(const InputFile& file, char marker = '\n');
/// Removes the first line, which ends at \n, \r or \r\n, and returns it.
std::string_view take_line(std::string_view& text);

/// The option `lineSep` of a reader. By default a line ends at any line break.
class LineSeparator {
 public:
  explicit LineSeparator(const Options& options);

  /// Returns blocks of complete lines, from the start of `file`.
  TextBlocks find_blocks(const InputFile& file, const BlockGrid& grid, const Settings& settings) const;
  /// Removes the first line with its separator, and returns the line.
  std::string_view take_line(std::string_view& text) const;

 private:
  std::optional<std::string> separator_;
};

}  // namespace tenon
