#include "vector/text/parse.hpp"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <unicode/uchar.h>

#include <charconv>
#include <chrono>

#include "types/decimal.hpp"

namespace tenon {
namespace {

bool consume(std::string_view& text, char c) {
  if (!text.starts_with(c)) return false;
  text.remove_prefix(1);
  return true;
}

/// Returns whether the sign is a minus.
bool consume_sign(std::string_view& text) { return !consume(text, '+') && consume(text, '-'); }

std::string_view consume_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

/// `max_digit_count` must be at most 19.
[[gnu::always_inline]] inline std::optional<std::int64_t> consume_number(std::string_view& text,
                                                                         std::size_t min_digit_count,
                                                                         std::size_t max_digit_count) {
  std::uint64_t number = 0;
  std::size_t count = 0;
  for (; count < text.size() && is_digit(text[count]); ++count)
    number = number * 10 + static_cast<std::uint64_t>(text[count] - '0');
  text.remove_prefix(count);
  return count < min_digit_count || count > max_digit_count || number > INT64_MAX
             ? std::nullopt
             : std::optional(static_cast<std::int64_t>(number));
}

/// Digits past the sixth are dropped.
std::int64_t consume_fraction(std::string_view& text) {
  if (!consume(text, '.')) return 0;
  const std::string_view digits = consume_digits(text).substr(0, 6);
  return parse_integer(digits).value_or(0) * static_cast<std::int64_t>(kPowersOfTen[6 - digits.size()]);
}

/// yyyy[-m[-d]], where only a complete date may be followed by a space or a T and further text.
[[gnu::always_inline]] inline std::optional<std::int32_t> consume_date(std::string_view& text,
                                                                       std::size_t year_digits) {
  const bool negative = consume_sign(text);
  const auto year = consume_number(text, 4, year_digits);
  const auto consume_field = [&] {
    return text.empty() ? 1 : consume(text, '-') ? static_cast<int>(consume_number(text, 1, 2).value_or(0)) : 0;
  };
  const int month = consume_field();
  const int day = consume_field();
  if (!year || (!text.empty() && text[0] != ' ' && text[0] != 'T')) return std::nullopt;
  return try_to_epoch_days({negative ? -*year : *year, month, day});
}

/// h[:m[:s[.f]]], where only a time with seconds may be followed by more.
std::optional<std::int64_t> consume_time(std::string_view& text) {
  std::int64_t micros = 0;
  for (const std::int64_t unit : {kMicrosPerHour, kMicrosPerMinute, kMicrosPerSecond}) {
    if (unit != kMicrosPerHour && text.empty()) return micros;
    const auto value = unit == kMicrosPerHour || consume(text, ':') ? consume_number(text, 1, 2) : std::nullopt;
    if (!value || *value >= (unit == kMicrosPerHour ? 24 : 60)) return std::nullopt;
    micros += *value * unit;
  }
  return micros + consume_fraction(text);
}

struct IntervalUnit {
  std::string_view name;
  IntervalField field;
  /// In months, days or microseconds, as the field says.
  std::int64_t size;
};

constexpr IntervalUnit kIntervalUnits[] = {
    {"year", IntervalField::Year, 12},
    {"month", IntervalField::Month, 1},
    {"week", IntervalField::Day, 7},
    {"day", IntervalField::Day, 1},
    {"hour", IntervalField::Hour, kMicrosPerHour},
    {"minute", IntervalField::Minute, kMicrosPerMinute},
    {"second", IntervalField::Second, kMicrosPerSecond},
    {"millisecond", IntervalField::Second, 1000},
    {"microsecond", IntervalField::Second, 1},
};

bool add_interval_unit(ParsedInterval& interval, std::string_view number, std::string_view name, bool negative) {
  if (name.ends_with('s')) name.remove_suffix(1);
  const auto* unit = std::ranges::find(kIntervalUnits, name, &IntervalUnit::name);
  if (unit == std::end(kIntervalUnits)) return false;
  negative ^= consume_sign(number);
  const auto count = number.starts_with('.') ? 0 : consume_number(number, 1, 19);
  if (!count) return false;
  int128 amount = static_cast<int128>(*count) * unit->size + (name == "second" ? consume_fraction(number) : 0);
  if (negative) amount = -amount;
  interval.start_field = std::min(interval.start_field, unit->field);
  interval.end_field = std::max(interval.end_field, unit->field);
  const auto add_to = [&](auto& total) { return number.empty() && !__builtin_add_overflow(total, amount, &total); };
  if (unit->field <= IntervalField::Month) return add_to(interval.value.months);
  return unit->field == IntervalField::Day ? add_to(interval.value.days) : add_to(interval.value.micros);
}

}  // namespace

std::optional<bool> parse_boolean(std::string_view text) {
  const auto matches = [&](std::string_view word) { return equals_ignoring_case(text, word); };
  if (matches("true") || matches("t") || matches("yes") || matches("y") || matches("1")) return true;
  if (matches("false") || matches("f") || matches("no") || matches("n") || matches("0")) return false;
  return std::nullopt;
}

std::string normalize_digits(std::string_view text) {
  std::u32string characters = to_code_points(text);
  for (char32_t& character : characters) {
    // Java reads UTF-16 units, so it sees no digit in a surrogate pair.
    const auto code_point = static_cast<UChar32>(character);
    if (U_IS_BMP(code_point) && u_isdigit(code_point))
      character = U'0' + static_cast<char32_t>(u_charDigitValue(code_point));
  }
  return to_utf8(characters);
}

std::optional<DecimalText> DecimalText::parse(std::string_view text) {
  DecimalText number;
  number.negative_ = consume_sign(text);
  number.integer_part_ = consume_digits(text);
  if (consume(text, '.')) number.fraction_ = consume_digits(text);
  if (number.digit_count() == 0) return std::nullopt;
  if (text.empty()) return number;
  const auto exponent = consume(text, 'e') || consume(text, 'E') ? parse_integer(text) : std::nullopt;
  if (!exponent || *exponent != static_cast<std::int32_t>(*exponent)) return std::nullopt;
  number.exponent_ = *exponent;
  return number;
}

int DecimalText::get_digit(std::int64_t index) const {
  if (index < 0 || index >= digit_count()) return 0;
  const auto position = static_cast<std::size_t>(index);
  return (position < integer_part_.size() ? integer_part_[position] : fraction_[position - integer_part_.size()]) - '0';
}

std::int64_t DecimalText::find_first_significant_digit() const {
  std::int64_t first = 0;
  while (first < digit_count() && get_digit(first) == 0) ++first;
  return first;
}

std::optional<int128> DecimalText::to_unscaled(int precision, int scale) const {
  const std::int64_t first = find_first_significant_digit();
  const std::int64_t end = get_point_position() + scale;
  if (first == digit_count()) return 0;
  if (end - first > precision) return std::nullopt;
  int128 value = 0;
  for (std::int64_t i = first; i < end; ++i) value = value * 10 + get_digit(i);
  if (get_digit(end) >= 5) ++value;
  return fits_precision(value, precision) ? std::optional(negative_ ? -value : value) : std::nullopt;
}

std::optional<DataType> DecimalText::infer_type() const {
  const std::int64_t scale = std::max<std::int64_t>(0, digit_count() - get_point_position());
  const std::int64_t precision =
      std::max<std::int64_t>({1, scale, get_point_position() + scale - find_first_significant_digit()});
  if (precision > DataType::kMaxPrecision) return std::nullopt;
  return DataType::decimal(static_cast<int>(precision), static_cast<int>(scale));
}

bool DecimalText::equals(const DecimalText& other) const {
  const std::int64_t first = find_first_significant_digit();
  const std::int64_t other_first = other.find_first_significant_digit();
  if (first == digit_count() || other_first == other.digit_count()) {
    return first == digit_count() && other_first == other.digit_count();
  }
  if (negative_ != other.negative_ || get_point_position() - first != other.get_point_position() - other_first)
    return false;
  for (std::int64_t i = 0; i < std::max(digit_count(), other.digit_count()); ++i) {
    if (get_digit(first + i) != other.get_digit(other_first + i)) return false;
  }
  return true;
}

std::optional<std::int32_t> parse_date(std::string_view text) { return consume_date(text, 7); }

std::int64_t ParsedTimestamp::to_instant(const TimeZone& default_zone) const {
  const TimeZone& applied_zone = zone ? *zone : default_zone;
  if (has_date) return applied_zone.to_instant(local);
  const auto now = std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
  const std::int64_t today = micros_to_days(applied_zone.to_local(now.time_since_epoch().count()));
  return applied_zone.to_instant(today * kMicrosPerDay + local);
}

std::optional<ParsedTimestamp> parse_timestamp(std::string_view text) {
  std::optional<std::int32_t> days = 0;
  const bool has_date = !consume(text, 'T') && !text.substr(0, 3).contains(':');
  if (has_date) {
    days = consume_date(text, 6);
    if (!days) return std::nullopt;
    text = text.empty() ? "0" : text.substr(1);
  }
  const auto time = consume_time(text);
  const auto local = time ? try_to_epoch_micros(*days, *time) : std::nullopt;
  if (!local) return std::nullopt;
  if (text.empty()) return ParsedTimestamp{.local = *local, .has_date = has_date};
  auto zone = TimeZone::find(trim_whitespace(text));
  if (!zone) return std::nullopt;
  return ParsedTimestamp{.local = *local, .zone = std::move(zone), .has_date = has_date};
}

std::optional<SpecialDatetime> parse_special_datetime(std::string_view text) {
  static constexpr std::pair<std::string_view, SpecialDatetime> kWords[] = {{"epoch", SpecialDatetime::Epoch},
                                                                            {"now", SpecialDatetime::Now},
                                                                            {"today", SpecialDatetime::Today},
                                                                            {"tomorrow", SpecialDatetime::Tomorrow},
                                                                            {"yesterday", SpecialDatetime::Yesterday}};
  const std::string_view word(text.begin(), std::ranges::find_if_not(text, is_letter));
  const std::string_view zone = trim_whitespace(text.substr(word.size()));
  for (const auto& [name, special] : kWords) {
    if (!equals_ignoring_case(word, name)) continue;
    // A zone may follow any word but "now". It must be valid, and has no effect.
    if (zone.empty() || (special != SpecialDatetime::Now && TimeZone::find(zone))) return special;
  }
  return std::nullopt;
}

std::optional<std::int64_t> parse_interval_fields(std::string_view text, const DataType& type) {
  const bool negative = consume_sign(text);
  int128 total = 0;
  for (auto index = static_cast<int>(type.startField()); index <= static_cast<int>(type.endField()); ++index) {
    const auto field = static_cast<IntervalField>(index);
    const bool is_first_field = field == type.startField();
    if (!is_first_field && !consume(text, field == IntervalField::Month  ? '-'
                                          : field == IntervalField::Hour ? ' '
                                                                         : ':')) {
      return std::nullopt;
    }
    const auto count = consume_number(text, 1, 18);
    if (!count) return std::nullopt;
    const int128 amount = static_cast<int128>(*count) * get_interval_unit(field);
    if (!is_first_field && amount >= get_interval_unit(static_cast<IntervalField>(index - 1))) return std::nullopt;
    total += amount + (field == IntervalField::Second ? consume_fraction(text) : 0);
  }
  if (negative) total = -total;
  const bool fits = visit_integer(type, [&]<class T>(T) { return total == static_cast<T>(total); });
  return text.empty() && fits ? std::optional(static_cast<std::int64_t>(total)) : std::nullopt;
}

std::optional<ParsedInterval> parse_interval_units(std::string_view text) {
  const std::string lower = to_ascii_lower(text);
  const std::vector<std::string_view> words = absl::StrSplit(lower, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty());
  std::size_t word_index = !words.empty() && words[0] == "interval" ? 1 : 0;
  if (word_index == words.size()) return std::nullopt;
  ParsedInterval interval;
  for (; word_index < words.size(); word_index += 2) {
    const bool negative = words[word_index] == "-";
    if (negative || words[word_index] == "+") ++word_index;
    if (word_index + 1 >= words.size() ||
        !add_interval_unit(interval, words[word_index], words[word_index + 1], negative))
      return std::nullopt;
  }
  return interval;
}

}  // namespace tenon
