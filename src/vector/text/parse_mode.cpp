#include "vector/text/parse_mode.hpp"

#include <algorithm>
#include "common/errors.hpp"
#include "common/strings.hpp"

namespace tenon {

ParseMode get_parse_mode(const Options& options) {
  const std::string mode = to_ascii_upper(options.get_string("mode").value_or(
      options.get_bool(kLosslessDefaultsOption, false) ? "FAILFAST" : "PERMISSIVE"));
  if (mode == "FAILFAST") return ParseMode::FailFast;
  if (mode == "DROPMALFORMED") return ParseMode::DropMalformed;
  if (mode != "PERMISSIVE") options.throw_invalid_value("mode", "PERMISSIVE, DROPMALFORMED or FAILFAST");
  return ParseMode::Permissive;
}

std::string get_corrupt_record_name(const Options& options) {
  return options.get_string("columnNameOfCorruptRecord").value_or("_corrupt_record");
}

std::optional<std::size_t> find_corrupt_record_column(const StructType& schema, const Options& options) {
  const auto found = std::ranges::find(schema.fields, StructField{get_corrupt_record_name(options), StringType});
  return found == schema.fields.end() ? std::nullopt : std::optional<std::size_t>(found - schema.fields.begin());
}

ParseMode get_function_parse_mode(const Options& options) {
  if (get_parse_mode(options) == ParseMode::DropMalformed)
    throw_error("PARSE_MODE_UNSUPPORTED", "A function takes the mode PERMISSIVE or FAILFAST, not DROPMALFORMED.");
  return get_parse_mode(options);
}

}  // namespace tenon
