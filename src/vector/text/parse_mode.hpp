#pragma once

#include "common/options.hpp"
#include "tenon/types.hpp"

// What happens to a malformed record of CSV or JSON.
namespace tenon {

enum class ParseMode : std::uint8_t { Permissive, DropMalformed, FailFast };
ParseMode get_parse_mode(const Options& options);
/// For a function such as from_json, which cannot drop a row.
ParseMode get_function_parse_mode(const Options& options);
/// Returns the index of the column that receives the text of a malformed record, if `schema` has one.
std::optional<std::size_t> find_corrupt_record_column(const StructType& schema, const Options& options);
std::string get_corrupt_record_name(const Options& options);

}  // namespace tenon
