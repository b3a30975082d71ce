#pragma once

#include <optional>
#include <string_view>

#include "common/calendar.hpp"
#include "common/number_parsing.hpp"
#include "common/strings.hpp"
#include "tenon/value.hpp"
#include "types/types.hpp"

// Parses values by the rules of Spark's CAST. Callers trim the text where their rules require it.
namespace tenon {

std::optional<bool> parse_boolean(std::string_view text);

/// Replaces the decimal digits of other scripts by ASCII ones, which Java's BigDecimal treats alike.
std::string normalize_digits(std::string_view text);

/// A number written in decimal, perhaps with an exponent, and of any length.
class DecimalText {
 public:
  static std::optional<DecimalText> parse(std::string_view text);

  /// Rounds half up. Returns nullopt if the value exceeds `precision`.
  std::optional<int128> to_unscaled(int precision, int scale) const;
  /// Returns the narrowest type that holds the digits as written, or nullopt if it needs more than 38.
  std::optional<DataType> infer_type() const;
  /// Returns whether the two are numerically equal.
  bool equals(const DecimalText& other) const;

 private:
  std::int64_t digit_count() const { return static_cast<std::int64_t>(integer_part_.size() + fraction_.size()); }
  /// `index` counts from the first written digit. Returns 0 if it is out of range.
  int get_digit(std::int64_t index) const;
  std::int64_t find_first_significant_digit() const;
  std::int64_t get_point_position() const { return static_cast<std::int64_t>(integer_part_.size()) + exponent_; }

  bool negative_ = false;
  std::string_view integer_part_;
  std::string_view fraction_;
  std::int64_t exponent_ = 0;
};

std::optional<std::int32_t> parse_date(std::string_view text);

struct ParsedTimestamp {
  /// A time without a date uses the current date in the applicable zone.
  std::int64_t to_instant(const TimeZone& default_zone) const;

  /// Without a date, the time of day.
  std::int64_t local;
  std::optional<TimeZone> zone;
  bool has_date = true;
};
std::optional<ParsedTimestamp> parse_timestamp(std::string_view text);

enum class SpecialDatetime : std::uint8_t { Epoch, Now, Today, Tomorrow, Yesterday };
/// The words that a constant may have in place of a date or a timestamp.
std::optional<SpecialDatetime> parse_special_datetime(std::string_view text);

/// The quoted part of INTERVAL '1 02:03' DAY TO MINUTE, in months or microseconds.
std::optional<std::int64_t> parse_interval_fields(std::string_view text, const DataType& type);

struct ParsedInterval {
  Interval value;
  IntervalField start_field = IntervalField::Second;
  IntervalField end_field = IntervalField::Year;
};
/// Text such as "interval 1 day -2.5 seconds".
std::optional<ParsedInterval> parse_interval_units(std::string_view text);

}  // namespace tenon
