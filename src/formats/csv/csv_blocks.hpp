#pragma once

#include "formats/csv/dialect.hpp"
#include "formats/text_blocks.hpp"

namespace tenon {

/// `dialect` outlives the result.
LineEndMatcher get_line_end_matcher(const CsvDialect& dialect);
/// Returns blocks of complete records. If a quoted field may have line breaks, it reads the whole file.
TextBlocks find_csv_blocks(const InputFile& file, const BlockGrid& grid, const CsvDialect& dialect,
                           const Settings& settings);

}  // namespace tenon
