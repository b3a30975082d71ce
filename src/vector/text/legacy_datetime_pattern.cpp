#include "vector/text/legacy_datetime_pattern.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>

#include "common/calendar_names.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "common/zone_names.hpp"
#include "vector/text/datetime_pattern.hpp"

// Compiling and formatting. legacy_datetime_parsing.cpp has the parser.
namespace tenon {
namespace {

using enum CalendarField;

constexpr std::size_t kAbbreviationCount = 3;
constexpr std::size_t kFullNameCount = 4;

constexpr std::pair<char, CalendarField> kLetterFields[] = {
    {'G', Era},        {'y', Year},        {'Y', WeekYear},         {'M', Month},         {'L', Month},
    {'w', WeekOfYear}, {'W', WeekOfMonth}, {'d', DayOfMonth},       {'D', DayOfYear},     {'E', DayOfWeek},
    {'u', DayOfWeek},  {'a', HalfDay},     {'F', DayOfWeekInMonth}, {'H', HourOfDay},     {'k', HourOfDay},
    {'m', Minute},     {'s', Second},      {'K', HourOfHalfDay},    {'h', HourOfHalfDay}, {'S', Millisecond},
};

[[noreturn]] void throw_invalid_pattern(std::string_view pattern, std::string_view reason) {
  throw_error("INVALID_DATETIME_PATTERN.WITH_SUGGESTION", "The legacy datetime pattern '{}' {}.",
              truncate_for_message(pattern), reason);
}

std::int64_t get_century_start() {
  constexpr std::int64_t kMonthsBeforeNow = std::int64_t{80} * 12;
  const auto today = std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now());
  return add_months(today.time_since_epoch().count(), -kMonthsBeforeNow) * kMicrosPerDay;
}

}  // namespace

TimeParserPolicy get_time_parser_policy(const Settings& settings) {
  const std::string name = settings.get_string("spark.sql.legacy.timeParserPolicy");
  if (name == "LEGACY") return TimeParserPolicy::Legacy;
  return name == "EXCEPTION" ? TimeParserPolicy::Exception : TimeParserPolicy::Corrected;
}

void throw_parser_difference(std::string_view text) {
  throw_parameterized_error(
      "INCONSISTENT_BEHAVIOR_CROSS_VERSION.PARSE_DATETIME_BY_NEW_PARSER",
      "The text {datetime} matches its pattern only by the rules before Spark 3.0. Set {config} "
      "to LEGACY to accept it, or to CORRECTED to treat it as invalid.",
      {{"datetime", "'" + truncate_for_message(text) + "'"}, {"config", "\"spark.sql.legacy.timeParserPolicy\""}});
}

LegacyDateTimePattern::LegacyDateTimePattern(std::string_view pattern, Dialect dialect, std::string_view language_tag)
    : dialect_(dialect), century_start_(get_century_start()) {
  tokenize(pattern);
  for (Token& token : tokens_) {
    if (token.kind == Kind::Number) classify_field(token, pattern, language_tag);
  }
  constexpr std::int64_t kMaxFractionDigits = 12;
  for (auto i = std::min(std::ranges::count(pattern, 'S'), kMaxFractionDigits); i > 0; --i) fraction_unit_ *= 10;
}

std::optional<LegacyDateTimePattern> LegacyDateTimePattern::try_compile(std::string_view pattern, Dialect dialect,
                                                                        std::string_view language_tag) try {
  return LegacyDateTimePattern(pattern, dialect, language_tag);
} catch (const Error&) {
  return std::nullopt;
}

/// Every run of a letter starts as a Number.
void LegacyDateTimePattern::tokenize(std::string_view pattern) {
  bool is_quoted = false;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char c = pattern[i];
    if (pattern.substr(i).starts_with("''")) {
      tokens_.push_back({.letter = c});
      ++i;
    } else if (c == '\'') {
      is_quoted = !is_quoted;
    } else if (is_quoted || !is_letter(c)) {
      tokens_.push_back({.letter = c});
    } else if (i > 0 && pattern[i - 1] == c) {
      ++tokens_.back().count;
    } else {
      tokens_.push_back({.kind = Kind::Number, .letter = c});
    }
  }
  if (is_quoted) throw_invalid_pattern(pattern, "has a quote that is never closed");
}

void LegacyDateTimePattern::classify_field(Token& token, std::string_view pattern, std::string_view language_tag) {
  const auto is_one_of = [&](std::string_view letters) { return letters.contains(token.letter); };
  if (is_one_of("zwW") && !is_default_locale(language_tag))
    throw_invalid_pattern(pattern, "has zone names or week numbers, which are supported only in the locale en-US");
  if (token.letter == 'X' && token.count > kAbbreviationCount) throw_invalid_pattern(pattern, "has more than three X");
  if (is_one_of("zZX")) {
    token.kind = Kind::Zone;
    return;
  }
  const auto* found = std::ranges::find(kLetterFields, token.letter, &std::pair<char, CalendarField>::first);
  if (found == std::end(kLetterFields)) throw_invalid_pattern(pattern, "has a letter that is unknown");
  token.field = found->second;
  if (!is_one_of("GEa") && !(token.field == Month && token.count >= kAbbreviationCount)) return;
  token.kind = Kind::Name;
  token.names = get_calendar_names(token.letter, is_one_of("Ga") ? kAbbreviationCount : kFullNameCount, language_tag);
  token.names.append_range(get_calendar_names(token.letter, kAbbreviationCount, language_tag));
}

std::int32_t LegacyDateTimePattern::get_first_value(CalendarField field) {
  return field == Era || field == HalfDay ? 0 : 1;
}

void LegacyDateTimePattern::append_number(std::string& out, const Token& token, const CalendarTime& time,
                                          std::int64_t local) const {
  std::int64_t value = time.get(token.field);
  std::size_t width = token.count;
  if (token.field == Year || token.field == WeekYear) {
    if (token.count == 2) value %= 100;
    if (token.count != 2 && dialect_ != Dialect::Simple) width = std::max<std::size_t>(width, 4);
  } else if (token.letter == 'h' && value == 0) {
    value = 12;
  } else if (token.letter == 'k' && value == 0) {
    value = 24;
  } else if (token.field == Millisecond && dialect_ == Dialect::FastWithFraction) {
    value = floor_mod(local, kMicrosPerSecond) * fraction_unit_ / kMicrosPerSecond;
  }
  append_padded(out, value, width);
}

void LegacyDateTimePattern::append_zone_field(std::string& out, const Token& token, std::int64_t instant,
                                              const TimeZone& zone) const {
  const bool is_fast = dialect_ != Dialect::Simple;
  if (token.letter == 'z') {
    append_legacy_zone_name(out, token.count >= kFullNameCount, zone, instant);
  } else if (token.letter == 'X' && token.count == 1) {
    // The minutes are dropped.
    const std::size_t start = out.size();
    append_zone(out, 'X', 2, zone, instant);
    out.resize(std::min(out.size(), start + std::string_view("+00").size()));
  } else if (token.letter == 'X') {
    append_zone(out, 'X', token.count, zone, instant);
  } else if (is_fast && token.count > 1) {
    append_zone(out, token.count == 2 ? 'X' : 'x', 3, zone, instant);
  } else {
    append_zone(out, 'Z', 1, zone, instant);
  }
}

void LegacyDateTimePattern::append(std::string& out, std::int64_t instant, const TimeZone& zone) const {
  const std::int64_t local = zone.to_local(instant);
  const CalendarTime time = CalendarTime::from_local(local);
  for (const Token& token : tokens_) {
    if (token.kind == Kind::Literal) {
      out += token.letter;
    } else if (token.kind == Kind::Number) {
      append_number(out, token, time, local);
    } else if (token.kind == Kind::Name) {
      const auto index = static_cast<std::size_t>(time.get(token.field) - get_first_value(token.field));
      out += token.names[index + (token.count >= kFullNameCount ? 0 : token.names.size() / 2)];
    } else {
      append_zone_field(out, token, instant, zone);
    }
  }
}

}  // namespace tenon
