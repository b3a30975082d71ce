#pragma once

#include "formats/json/json_dialect.hpp"
#include "formats/text_blocks.hpp"

// A JSON document that is an array of objects is read in blocks of its elements, so that it need not fit in memory.
namespace tenon {

/// Returns blocks whose boundaries are the offsets of the array's brackets and of commas between its elements. Returns
/// nullopt unless `file` is a well-formed array of objects, with no comments and no single quotes.
std::optional<TextBlocks> find_json_array_blocks(const InputFile& file, const BlockGrid& grid,
                                                 const JsonDialect& dialect, const Settings& settings);
/// Returns the elements between the boundaries `begin` and `end`, as an array.
PaddedBytes read_json_array_block(const InputFile& file, std::size_t begin, std::size_t end);

}  // namespace tenon
