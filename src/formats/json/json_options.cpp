#include "formats/json/json_options.hpp"

#include <algorithm>

#include "common/errors.hpp"
#include "common/strings.hpp"
#include "formats/single_variant_column.hpp"
#include "types/timestamp_type.hpp"
#include "vector/text/parse_mode.hpp"
#include "vector/text/time_of_day.hpp"

namespace tenon {
namespace {

using enum ConfigType;
using enum ConfigSupport;

constexpr ConfigDefinition kJsonOptions[] = {
    {"allowBackslashEscapingAnyCharacter", Boolean, Honored, "false"},
    {"allowComments", Boolean, Honored, "false"},
    {"allowNonNumericNumbers", Boolean, Honored, "true"},
    {"allowNumericLeadingZeros", Boolean, Honored, "false"},
    {"allowSingleQuotes", Boolean, Honored, "true"},
    {"allowUnquotedControlChars", Boolean, Honored, "false"},
    {"allowUnquotedFieldNames", Boolean, Honored, "false"},
    {"charset", String, Honored},
    {"columnNameOfCorruptRecord", String, Honored},
    {"compression", String, Honored},
    {"dateFormat", String, Honored},
    {"dropFieldIfAllNull", Boolean, Honored, "false"},
    {"enableDateTimeParsingFallback", Boolean, Honored},
    {"encoding", String, Honored},
    {"explodeEmbeddedArray", String, Refused},
    {"ignoreNullFields", Boolean, Honored},
    {"inferTimestamp", Boolean, Honored, "false"},
    {"lineSep", String, Honored},
    {"locale", String, Honored, "en-US"},
    {"mode", Enum, Honored, "PERMISSIVE", "PERMISSIVE DROPMALFORMED FAILFAST"},
    {"multiLine", Boolean, Honored, "false"},
    {"prefersDecimal", Boolean, Honored, "false"},
    {"pretty", Boolean, Honored, "false"},
    {"primitivesAsString", Boolean, Honored, "false"},
    // The schema is inferred from every record, which is one of the samples that Spark may draw.
    {"samplingRatio", Double, NoEffect, "1.0"},
    {"singleVariantColumn", String, Honored},
    {"sortKeys", Boolean, Honored, "false"},
    // There is no TIME type for it to apply to.
    {"timeFormat", String, Honored},
    {"timeZone", String, Honored},
    {"timestampFormat", String, Honored},
    {"timestampNTZFormat", String, Honored},
    {"useUnsafeRow", Boolean, NoEffect},
    {"writeNonAsciiCharacterAsCodePoint", Boolean, Honored, "false"},
};

}  // namespace

JsonReadOptions::JsonReadOptions(const Options& options, const Settings& settings, JsonSource json_source)
    : source(json_source),
      dialect(JsonDialect::from_options(options)),
      time_formats(options, settings.time_zone, false, get_time_parser_policy(settings)),
      decimal_parser(options),
      is_lossless(options.get_bool(kLosslessDefaultsOption, false)),
      is_case_sensitive(settings.case_sensitive),
      infers_primitives_as_string(options.get_bool("primitivesAsString", false)),
      prefers_decimal(options.get_bool("prefersDecimal", false)),
      infers_timestamps(options.get_bool("inferTimestamp", false)),
      infers_times(infers_timestamps && settings.get_bool(kTimeTypeSetting)),
      drops_null_fields(options.get_bool("dropFieldIfAllNull", false)),
      infers_timestamp_ntz(get_default_timestamp_type(settings) == TypeId::TimestampNtz),
      allows_empty_string(settings.get_bool("spark.sql.legacy.json.allowEmptyString.enabled")),
      reads_single_variant(options.get_string(kSingleVariantColumnOption).has_value()),
      allows_duplicate_variant_keys(settings.get_bool("spark.sql.variant.allowDuplicateKeys")),
      validates_variant_unicode(settings.get_bool("spark.sql.variant.validateUnicodeInJsonParsing")) {
  validate_json_options(options);
  if (has_parsing_fallback(options, settings, "spark.sql.legacy.json.enableDateTimeParsingFallback",
                           time_formats.is_legacy()))
    fallback_time_formats.emplace(Options(), time_formats.zone());
}

void validate_json_options(const Options& options) { options.validate(kJsonOptions); }

std::optional<std::size_t> resolve_corrupt_record_column(const StructType& schema, const Options& options) {
  const auto field = std::ranges::find(schema.fields, get_corrupt_record_name(options), &StructField::name);
  if (field != schema.fields.end() && field->dataType != TypeId::String) {
    throw_error("INVALID_CORRUPT_RECORD_TYPE", "The corrupt record column {} must be a nullable STRING, but is {}.",
                quote_identifier(field->name), field->dataType.sql());
  }
  return find_corrupt_record_column(schema, options);
}

}  // namespace tenon
