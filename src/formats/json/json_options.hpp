#pragma once

#include "casts/locale_decimal.hpp"
#include "common/settings.hpp"
#include "formats/json/json_dialect.hpp"
#include "vector/text/time_formats.hpp"

namespace tenon {

/// Spark parses the bytes of a file, and the decoded characters of a function's argument.
enum class JsonSource : std::uint8_t {
  /// Invalid UTF-8 is malformed, and a value that is read as a string keeps its text.
  File,
  /// Invalid UTF-8 is replaced, and a value that is read as a string is written again.
  Function,
};

/// The options for parsing JSON and for inferring its schema.
struct JsonReadOptions {
  /// Throws for an invalid or a refused option.
  JsonReadOptions(const Options& options, const Settings& settings, JsonSource json_source);

  JsonSource source;
  JsonDialect dialect;
  TimeFormats time_formats;
  /// The default formats, for a date or a timestamp that its pattern rejects.
  std::optional<TimeFormats> fallback_time_formats;
  LocaleDecimalParser decimal_parser;
  /// kLosslessDefaultsOption.
  bool is_lossless;
  bool is_case_sensitive;
  bool infers_primitives_as_string;
  bool prefers_decimal;
  bool infers_timestamps;
  bool infers_times;
  bool drops_null_fields;
  bool infers_timestamp_ntz;
  /// An empty string is NULL for most types that are not strings.
  bool allows_empty_string;
  /// kSingleVariantColumnOption.
  bool reads_single_variant;
  bool allows_duplicate_variant_keys;
  bool validates_variant_unicode;
};

/// Throws for an invalid or a refused option of JSON's reader or writer.
void validate_json_options(const Options& options);

/// Returns the index of the corrupt record column, if `schema` has it. Throws unless its type is STRING.
std::optional<std::size_t> resolve_corrupt_record_column(const StructType& schema, const Options& options);

}  // namespace tenon
