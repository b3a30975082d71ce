#include <array>

#include "common/errors.hpp"
#include "common/zone_names.hpp"
#include "types/decimal.hpp"
#include "vector/text/datetime_pattern.hpp"
#include "vector/text/time_of_day.hpp"

// Parsing by a pattern, as java.time does in strict mode and ignoring case, with Spark's defaults for missing fields.
namespace tenon {

/// The parsed values by pattern letter. Fields that have names count from 1.
struct DateTimePattern::Fields {
  // These return no std::optional, since GCC copies one through memory and stalls on each field.
  bool has(char letter) const { return (present_letters >> (letter - 'A') & 1) != 0; }
  std::int32_t get(char letter, std::int32_t default_value) const {
    return has(letter) ? values[letter - 'A'] : default_value;
  }

  /// Returns false if the field already has another value.
  bool set(char letter, std::int32_t value) {
    if (get(letter, value) != value) return false;
    values[letter - 'A'] = value;
    present_letters |= std::uint64_t{1} << (letter - 'A');
    return true;
  }

  bool is_in_range(char letter, std::int32_t min, std::int32_t max) const {
    const std::int32_t value = get(letter, min);
    return value >= min && value <= max;
  }

  std::optional<std::int32_t> resolve_date(bool has_era) const {
    constexpr std::int32_t kDefaultYear = 1970;
    std::int64_t year = get('y', kDefaultYear);
    if (has_era) {
      if (year < 1) return std::nullopt;
      if (!has('G')) year = kDefaultYear;
      if (get('G', 0) == 1 && has('y')) year = 1 - year;
    }
    if (!has('D')) return try_to_epoch_days({year, get('M', 1), get('d', 1)});
    const CivilDate date = to_civil_date(to_epoch_days({year, 1, 1}) + get('D', 1) - 1);
    const bool is_consistent =
        date.year == year && get('M', date.month) == date.month && get('d', date.day) == date.day;
    return is_consistent ? try_to_epoch_days(date) : std::nullopt;
  }

  /// Sets the field H from the other hour fields. Returns false if one is invalid, or if they contradict each other.
  bool resolve_hour() {
    if (!is_in_range('H', 0, 23) || !is_in_range('k', 1, 24) || !is_in_range('K', 0, 11) || !is_in_range('h', 1, 12))
      return false;
    if (has('k') && !set('H', get('k', 0) % 24)) return false;
    if (has('h') && !set('K', get('h', 0) % 12)) return false;
    if (!has('H')) return set('H', get('K', 0) + (get('a', 0) == 2 ? 12 : 0));
    return set('K', get('H', 0) % 12) && set('a', get('H', 0) / 12 + 1);
  }

  std::uint64_t present_letters = 0;
  std::array<std::int32_t, 'z' - 'A' + 1> values;
  /// From a zone id or name, which takes precedence over an offset.
  std::optional<TimeZone> zone;
  std::optional<TimeZone> offset;
};

bool DateTimePattern::parse_name(const Token& token, std::string_view& text, Fields& fields) {
  std::size_t longest_match = 0;
  std::int32_t value = 0;
  for (std::size_t i = 0; i < token.names.size(); ++i) {
    const std::string& name = token.names[i];
    if (name.size() <= longest_match || !equals_ignoring_case(text.substr(0, name.size()), name)) continue;
    longest_match = name.size();
    value = static_cast<std::int32_t>(i + 1);
  }
  text.remove_prefix(longest_match);
  return value > 0 && fields.set(token.letter == 'L' ? 'M' : token.letter, value);
}

[[gnu::always_inline]] inline bool DateTimePattern::parse_number(const Token& token, std::string_view& text,
                                                                 Fields& fields) {
  const bool is_full_year = token.letter == 'y' && token.count != 2;
  const bool is_negative = (is_full_year || (token.count == 1 && token.letter != 'S')) && text.starts_with('-');
  const bool has_plus = is_full_year && token.count >= 4 && text.starts_with('+');
  if (is_negative || has_plus) text.remove_prefix(1);
  std::size_t digit_count = 0;
  std::int64_t value = 0;
  std::size_t max_count = std::min(text.size(), token.max_digits);
  if (token.reserved_digits > 0) {
    const std::size_t run_length = std::min(text.find_first_not_of("0123456789"), text.size());
    max_count =
        std::min(max_count, std::max(token.min_digits + token.reserved_digits, run_length) - token.reserved_digits);
  }
  for (; digit_count < max_count && is_digit(text[digit_count]); ++digit_count)
    value = std::min<std::int64_t>(value * 10 + (text[digit_count] - '0'), INT32_MAX);
  if (digit_count < token.min_digits) return false;
  text.remove_prefix(digit_count);
  if (token.letter == 'S') value *= static_cast<std::int64_t>(kPowersOfTen[9 - digit_count]);
  if (token.letter == 'y' && token.count == 2) value += 2000;
  if (is_negative && value == 0) return false;
  // A year has a plus sign exactly when it has more digits than the pattern has letters.
  if (is_full_year && token.count >= 4 && !is_negative && has_plus != (digit_count > token.count)) return false;
  return fields.set(token.letter == 'L' ? 'M' : token.letter, static_cast<std::int32_t>(is_negative ? -value : value));
}

[[gnu::always_inline]] inline bool DateTimePattern::parse_token(const Token& token, std::string_view& text,
                                                                Fields& fields) {
  if (token.kind == Kind::Literal) {
    const bool matches =
        !text.empty() && (text[0] == token.letter || (is_letter(text[0]) && (text[0] ^ 0x20) == token.letter));
    if (matches) text.remove_prefix(1);
    return matches;
  }
  if (token.kind == Kind::Number) return parse_number(token, text, fields);
  if (token.kind == Kind::Name) return parse_name(token, text, fields);
  auto zone = consume_zone(text, token.letter, token.count);
  if (!zone) return false;
  if (token.letter == 'V' || token.letter == 'z') {
    fields.zone = std::move(zone);
    return true;
  }
  fields.offset = zone;
  return fields.set('X', static_cast<std::int32_t>(zone->get_offset(0) / kMicrosPerSecond));
}

/// Advances `token_index` to the bracket that closes the section, whether or not `text` matches.
bool DateTimePattern::parse_section(std::size_t& token_index, std::string_view& text, Fields& fields) const {
  bool matches = true;
  for (; token_index < tokens_.size() && tokens_[token_index].kind != Kind::OptionalEnd; ++token_index) {
    if (tokens_[token_index].kind != Kind::OptionalStart) {
      matches = matches && parse_token(tokens_[token_index], text, fields);
      continue;
    }
    check_stack_depth();
    std::string_view remaining = text;
    Fields section_fields = fields;
    if (!parse_section(++token_index, remaining, section_fields)) continue;
    text = remaining;
    fields = std::move(section_fields);
  }
  return matches;
}

std::optional<std::int64_t> DateTimePattern::parse_time_of_day(std::string_view text) const {
  if (is_only_for_formatting_) throw_invalid_pattern("has E, F, Q or q, which can be formatted but not parsed");
  Fields fields;
  std::size_t token_index = 0;
  if (!parse_section(token_index, text, fields) || !text.empty() || !fields.resolve_hour() ||
      !fields.is_in_range('m', 0, 59) || !fields.is_in_range('s', 0, 59))
    return std::nullopt;
  return fields.get('H', 0) * kNanosPerHour + fields.get('m', 0) * kNanosPerMinute +
         fields.get('s', 0) * kNanosPerSecond + fields.get('S', 0);
}

std::optional<ParsedTimestamp> DateTimePattern::parse(std::string_view text) const {
  if (is_only_for_formatting_) throw_invalid_pattern("has E, F, Q or q, which can be formatted but not parsed");
  Fields fields;
  std::size_t token_index = 0;
  if (!parse_section(token_index, text, fields) || !text.empty()) return std::nullopt;
  auto days = fields.resolve_date(has_era_);
  if (!days || !fields.resolve_hour() || !fields.is_in_range('m', 0, 59) || !fields.is_in_range('s', 0, 59))
    return std::nullopt;
  auto local = try_to_epoch_micros(*days, fields.get('H', 0) * kMicrosPerHour + fields.get('m', 0) * kMicrosPerMinute +
                                              fields.get('s', 0) * kMicrosPerSecond + fields.get('S', 0) / 1000);
  if (!local) return std::nullopt;
  return ParsedTimestamp{.local = *local, .zone = std::move(fields.zone ? fields.zone : fields.offset)};
}

}  // namespace tenon
