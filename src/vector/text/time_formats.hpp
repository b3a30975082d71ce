#pragma once

#include "common/options.hpp"
#include "vector/text/datetime_pattern.hpp"
#include "vector/text/legacy_datetime_pattern.hpp"
#include "vector/vector.hpp"

namespace tenon {

/// The text formats of dates, times and timestamps in CSV and JSON: the options dateFormat, timeFormat,
/// timestampFormat, timestampNTZFormat, timeZone and locale.
class TimeFormats {
 public:
  /// Without a pattern, `is_lossless` writes every digit of a timestamp, where Spark stops at milliseconds.
  TimeFormats(const Options& options, const TimeZone& session_zone, bool is_lossless = false,
              TimeParserPolicy policy = TimeParserPolicy::Corrected);

  /// For a date, time or timestamp that is not NULL.
  void append(std::string& out, const Vector& vector, std::size_t row) const;
  /// Returns days for a DATE, nanoseconds for a TIME, and otherwise microseconds.
  std::optional<std::int64_t> parse(std::string_view text, const DataType& type) const;
  /// For a `text` that could not be parsed. Under TimeParserPolicy::Exception, throws if the legacy pattern accepts it.
  void check_parser_difference(std::string_view text, const DataType& type) const;

  bool has_pattern(const DataType& type) const { return get_pattern(type) || uses_legacy_pattern(type); }
  bool is_legacy() const { return policy_ == TimeParserPolicy::Legacy; }
  const TimeZone& zone() const { return zone_; }

 private:
  const std::optional<DateTimePattern>& get_pattern(const DataType& type) const;
  const std::optional<LegacyDateTimePattern>& get_legacy_pattern(const DataType& type) const;
  bool uses_legacy_pattern(const DataType& type) const { return is_legacy() && get_legacy_pattern(type); }

  TimeParserPolicy policy_;
  std::optional<LegacyDateTimePattern> legacy_date_;
  std::optional<LegacyDateTimePattern> legacy_timestamp_;
  std::optional<DateTimePattern> date_;
  std::optional<DateTimePattern> time_;
  std::optional<DateTimePattern> timestamp_;
  std::optional<DateTimePattern> timestamp_ntz_;
  TimeZone zone_;
  bool is_lossless_;
};

/// Returns whether a value that its pattern rejects is then parsed as CAST parses it: the option
/// enableDateTimeParsingFallback, or else the setting `key`, or else `default_value`.
bool has_parsing_fallback(const Options& options, const Settings& settings, const std::string& key, bool default_value);

}  // namespace tenon
