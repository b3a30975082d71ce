#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include <algorithm>

#include "common/strings.hpp"
#include "common/zone_names.hpp"
#include "vector/text/legacy_datetime_pattern.hpp"

namespace tenon {

using enum CalendarField;

/// Parses one text. Each consume_ method returns false if the text does not match.
class LegacyDateTimePattern::Parser {
 public:
  Parser(const LegacyDateTimePattern& pattern, std::string_view text, const TimeZone& zone)
      : pattern_(pattern), zone_(zone), is_simple_(pattern.dialect_ == Dialect::Simple), text_(text) {}

  std::optional<std::int64_t> parse() {
    const std::vector<Token>& tokens = pattern_.tokens_;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const bool precedes_number = i + 1 < tokens.size() && tokens[i + 1].kind == Kind::Number;
      if (!consume_token(tokens[i], precedes_number)) return std::nullopt;
    }
    if (tokens.empty()) return std::nullopt;
    std::optional<std::int64_t> local = resolve_local();
    // SimpleDateFormat starts the century of two-digit years on a day, and FastDateFormat with a year.
    if (is_simple_ && has_ambiguous_year_ && local && *local < pattern_.century_start_) {
      fields_.set(Year, static_cast<std::int32_t>(fields_.get(Year, 0) + kYearsPerCentury));
      local = resolve_local();
    }
    if (!local) return std::nullopt;
    const std::optional<std::int64_t> instant =
        offset_ ? try_to_epoch_micros(micros_to_days(*local), floor_mod(*local, kMicrosPerDay) - *offset_)
                : pattern_.to_instant(*local, zone_);
    if (!instant) return std::nullopt;
    return try_to_epoch_micros(micros_to_days(*instant), floor_mod(*instant, kMicrosPerDay) + fraction_micros_);
  }

 private:
  static constexpr std::int64_t kYearsPerCentury = 100;

  static std::size_t count_blanks(std::string_view text) {
    return std::min(text.find_first_not_of(" \t"), text.size());
  }

  std::optional<std::int64_t> resolve_local() const {
    return fields_.resolve(!is_simple_).and_then(&CalendarTime::to_local);
  }

  bool consume_token(const Token& token, bool precedes_number) {
    if (token.kind == Kind::Literal) return absl::ConsumePrefix(&text_, {&token.letter, 1});
    if (token.kind == Kind::Number) return consume_number(token, precedes_number);
    if (token.kind == Kind::Name) return consume_name(token);
    if (is_simple_) text_.remove_prefix(count_blanks(text_));
    return token.letter == 'X' || (!is_simple_ && token.letter == 'Z' && token.count == 2) ? consume_iso_offset(token)
                                                                                           : consume_general_zone();
  }

  bool consume_name(const Token& token) {
    std::size_t longest_match = 0;
    for (std::size_t i = 0; i < token.names.size(); ++i) {
      const std::string& name = token.names[i];
      if (name.size() <= longest_match || !equals_ignoring_case(text_.substr(0, name.size()), name)) continue;
      longest_match = name.size();
      fields_.set(token.field, static_cast<std::int32_t>(i % (token.names.size() / 2)) + get_first_value(token.field));
    }
    text_.remove_prefix(longest_match);
    return longest_match > 0;
  }

  /// A number has any count of digits, unless another number follows it directly.
  bool consume_number(const Token& token, bool is_fixed_width) {
    if (is_simple_ && is_fixed_width && text_.size() < token.count) return false;
    const std::string_view field_text = is_fixed_width ? text_.substr(0, token.count) : text_;
    std::size_t start = 0;
    if (is_simple_ || !is_fixed_width) start = count_blanks(field_text);
    const bool is_negative = is_simple_ && field_text.substr(start).starts_with('-');
    start += is_negative ? 1 : 0;
    std::int64_t value = 0;
    std::size_t end = start;
    for (; end < field_text.size() && is_digit(field_text[end]); ++end) {
      value = value * 10 + (field_text[end] - '0');
      if (value > INT32_MAX) return false;
    }
    text_.remove_prefix(end);
    const bool has_two_digits = !is_negative && end - start == 2;
    return end > start && set_number(token, is_negative ? -value : value, has_two_digits);
  }

  bool set_number(const Token& token, std::int64_t value, bool has_two_digits) {
    CalendarField field = token.field;
    if (field == WeekYear && !is_simple_) field = Year;
    if (field == Year || field == WeekYear) {
      const bool is_abbreviated = token.count <= 2 && (is_simple_ ? has_two_digits : value < kYearsPerCentury);
      const std::int64_t first_year = to_civil_date(micros_to_days(pattern_.century_start_)).year;
      if (is_abbreviated) value = first_year + floor_mod(value - first_year, kYearsPerCentury);
      has_ambiguous_year_ = is_abbreviated && field == Year && value == first_year;
    } else if (token.letter == 'h' || token.letter == 'k') {
      const std::int64_t last_hour = token.letter == 'h' ? 12 : 24;
      if (is_simple_ && (value < 1 || value > last_hour)) return false;
      if (value == last_hour) value = 0;
    } else if (field == Millisecond && pattern_.dialect_ == Dialect::FastWithFraction) {
      fraction_micros_ = value * kMicrosPerSecond / pattern_.fraction_unit_;
      return true;
    }
    fields_.set(field, static_cast<std::int32_t>(value));
    return true;
  }

  bool consume_iso_offset(const Token& token) {
    if (absl::ConsumePrefix(&text_, "Z")) {
      offset_ = 0;
      return true;
    }
    if (token.letter == 'X' && token.count == 1) return consume_offset("+99");
    return consume_offset(token.letter == 'X' && token.count == 2 ? "+9999" : "+99:99");
  }

  bool consume_general_zone() {
    constexpr std::string_view kPrefix = "GMT";
    if (absl::StartsWithIgnoreCase(text_, "GMT+") || absl::StartsWithIgnoreCase(text_, "GMT-")) {
      text_.remove_prefix(kPrefix.size());
      return consume_offset("+99:99") || consume_offset("+9:99");
    }
    if (consume_offset("+9999")) return true;
    offset_ = consume_legacy_zone_name(text_, zone_);
    return offset_.has_value();
  }

  /// In `shape`, + is either sign and 9 is any digit. Leaves the text unchanged on failure.
  bool consume_offset(std::string_view shape) {
    constexpr std::int64_t kMaxHours = 23;
    constexpr std::int64_t kMaxMinutes = 59;
    const auto matches = [](char c, char expected) {
      if (expected == '+') return c == '+' || c == '-';
      return expected == '9' ? is_digit(c) : c == expected;
    };
    const std::string_view offset_text = text_.substr(0, shape.size());
    if (!std::ranges::equal(offset_text, shape, matches)) return false;
    std::int64_t number = 0;
    for (const char c : offset_text) number = is_digit(c) ? number * 10 + (c - '0') : number;
    const bool has_minutes = shape != "+99";
    const std::int64_t hours = has_minutes ? number / 100 : number;
    const std::int64_t minutes = has_minutes ? number % 100 : 0;
    if (hours > kMaxHours || minutes > kMaxMinutes) return false;
    offset_ = (hours * kMicrosPerHour + minutes * kMicrosPerMinute) * (offset_text[0] == '-' ? -1 : 1);
    text_.remove_prefix(shape.size());
    return !is_simple_ || (*offset_ >= -13 * kMicrosPerHour && *offset_ <= 14 * kMicrosPerHour);
  }

  const LegacyDateTimePattern& pattern_;
  const TimeZone& zone_;
  bool is_simple_;
  /// What has not been consumed.
  std::string_view text_;
  CalendarFields fields_;
  std::optional<std::int64_t> offset_;
  std::int64_t fraction_micros_ = 0;
  /// The year has two digits, and they are those of the first and the last year of their century.
  bool has_ambiguous_year_ = false;
};

std::optional<std::int64_t> LegacyDateTimePattern::parse(std::string_view text, const TimeZone& zone) const {
  return Parser(*this, text, zone).parse();
}

std::optional<std::int64_t> LegacyDateTimePattern::to_instant(std::int64_t local, const TimeZone& zone) const {
  const std::int64_t earlier = zone.to_instant(local);
  if (earlier > INT64_MAX - 2 * kMicrosPerDay) return earlier;
  const std::int64_t later = local - zone.get_offset(earlier + kMicrosPerDay);
  if (zone.to_local(later) == local) return later;
  return dialect_ != Dialect::Simple || zone.to_local(earlier) == local ? std::optional(earlier) : std::nullopt;
}

}  // namespace tenon
