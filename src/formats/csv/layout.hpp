#pragma once

#include "filesystem/input_file.hpp"
#include "formats/csv/dialect.hpp"

namespace tenon {

/// The position of the header and the records in a CSV file.
struct CsvLayout {
  /// The first record's fields, as they are written.
  std::vector<std::string> first_record;
  std::size_t data_start = 0;
  /// The number of empty fields that may follow the named ones, as when each line ends with a delimiter.
  std::size_t empty_column_count = 0;
  /// The first record as it is in the file, and whether CRLF follows it.
  std::string first_line{};
  bool has_crlf = false;
};

/// With the command's defaults, skips a title above the header. Throws if the title could also be a header above ragged
/// rows.
CsvLayout find_layout(const InputFile& file, const CsvDialect& dialect, const Options& options);

/// Throws an error with the line number unless `text`, which starts at the file offset `begin`, is valid UTF-8.
void check_encoding(const InputFile& file, std::string_view text, std::size_t begin);
[[noreturn]] void throw_line_error(const InputFile& file, std::size_t offset, std::string_view reason);

}  // namespace tenon
