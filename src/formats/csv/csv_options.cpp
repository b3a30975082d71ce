#include "formats/csv/csv_options.hpp"

#include "formats/corrupt_record.hpp"

namespace tenon {
namespace {

using enum ConfigSupport;
using enum ConfigType;

/// Every CSV option of Spark 4.3. docs/csv.md explains those that are not honored.
constexpr ConfigDefinition kCsvOptions[] = {
    {"charset", String, Honored},
    // CsvDialect refuses any value but that of `escape`.
    {"charToEscapeQuoteEscaping", String, Honored},
    {"codec", String, Honored},
    {"columnNameOfCorruptRecord", String, Honored},
    {"columnPruning", Boolean, Honored},
    {"comment", String, Honored},
    {"compression", String, Honored},
    {"dateFormat", String, Honored},
    {"delimiter", String, Honored},
    {"emptyValue", String, Honored},
    {"enableDateTimeParsingFallback", Boolean, Honored},
    {"encoding", String, Honored},
    {"enforceSchema", Boolean, Honored},
    {"escape", String, Honored},
    {"escapeQuotes", Boolean, Honored},
    {"extension", String, Honored},
    {"header", Boolean, Honored},
    {"ignoreLeadingWhiteSpace", Boolean, Honored},
    {"ignoreTrailingWhiteSpace", Boolean, Honored},
    {"inferSchema", Boolean, Honored},
    {"inputBufferSize", Integer, NoEffect},
    // For reading, CsvDialect refuses any value but a line break.
    {"lineSep", String, Honored},
    {"locale", String, Honored},
    // These two only make Spark fail on a large record.
    {"maxCharsPerColumn", Integer, NoEffect},
    {"maxColumns", Integer, NoEffect},
    {"mode", String, Honored},
    {"multiLine", Boolean, Honored},
    {"nanValue", String, Honored},
    {"negativeInf", String, Honored},
    {"nullValue", String, Honored},
    {"positiveInf", String, Honored},
    {"preferDate", Boolean, Honored},
    {"quote", String, Honored},
    {"quoteAll", Boolean, Honored},
    // Types are inferred from every row.
    {"samplingRatio", Double, NoEffect},
    {"sep", String, Honored},
    {"singleVariantColumn", String, Honored},
    // There is no TIME type.
    {"timeFormat", String, Honored},
    {"timestampFormat", String, Honored},
    {"timestampNTZFormat", String, Honored},
    {"timeZone", String, Honored},
    {"unescapedQuoteHandling", Enum, Refused, "STOP_AT_DELIMITER",
     "STOP_AT_DELIMITER STOP_AT_CLOSING_QUOTE BACK_TO_DELIMITER SKIP_VALUE RAISE_ERROR"},
};

}  // namespace

Options resolve_csv_options(Options options, const Settings& settings) {
  options.validate(kCsvOptions);
  options = add_corrupt_record_default(std::move(options), settings);
  if (!options.get_string("columnPruning")) {
    const bool prunes_columns =
        !options.get_bool("multiLine", false) && settings.get_bool("spark.sql.csv.parser.columnPruning.enabled");
    options.set("columnPruning", prunes_columns ? "true" : "false");
  }
  return options;
}

}  // namespace tenon
