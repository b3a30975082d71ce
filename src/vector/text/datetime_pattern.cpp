#include "vector/text/datetime_pattern.hpp"

#include <algorithm>

#include "common/calendar_names.hpp"
#include "common/errors.hpp"
#include "common/zone_names.hpp"
#include "types/decimal.hpp"
#include "vector/text/time_of_day.hpp"

// Compiling and formatting. datetime_parsing.cpp has the parser.
namespace tenon {
namespace {

constexpr std::size_t kMaxFieldDigits = 19;

bool is_valid_repeat_count(char letter, std::size_t count) {
  if (letter == 'V') return count == 2;
  if (letter == 'O') return count == 1 || count == 4;
  constexpr std::string_view kLetters = "GyDMLdQqEFahKkHmsSzXxZ";
  constexpr std::string_view kMaxCounts = "4634424441122222294555";
  const std::size_t index = kLetters.find(letter);
  return index != std::string_view::npos && count <= static_cast<std::size_t>(kMaxCounts[index] - '0');
}

bool is_clock_letter(char letter) {
  return letter == 'H' || letter == 'm' || letter == 's' || letter == 'h' || letter == 'K' || letter == 'k';
}

struct LocalTime {
  std::int64_t days;
  std::int64_t micros_of_day;
  CivilDate date = to_civil_date(days);
};

/// Fields that have names count from 1.
std::int64_t get_field(const LocalTime& time, char letter, std::size_t count, bool has_era) {
  const std::int64_t hour = time.micros_of_day / kMicrosPerHour;
  switch (letter) {
    case 'G': return time.date.year > 0 ? 2 : 1;
    case 'y': {
      const std::int64_t year = has_era && time.date.year <= 0 ? 1 - time.date.year : time.date.year;
      return count == 2 ? std::abs(year) % 100 : year;
    }
    case 'D': return time.days - to_epoch_days({time.date.year, 1, 1}) + 1;
    case 'M':
    case 'L': return time.date.month;
    case 'd': return time.date.day;
    case 'Q':
    case 'q': return (time.date.month + 2) / 3;
    case 'E': return get_weekday(time.days) + 1;
    case 'F': return (time.date.day + 6) / 7;
    case 'a': return hour / 12 + 1;
    case 'h': return (hour + 11) % 12 + 1;
    case 'K': return hour % 12;
    case 'k': return (hour + 23) % 24 + 1;
    case 'H': return hour;
    case 'm': return time.micros_of_day / kMicrosPerMinute % 60;
    case 's': return time.micros_of_day / kMicrosPerSecond % 60;
    default: return time.micros_of_day % kMicrosPerSecond * 1000 / static_cast<std::int64_t>(kPowersOfTen[9 - count]);
  }
}

}  // namespace

void append_padded(std::string& out, std::int64_t value, std::size_t width) {
  if (width == 4 && value >= 0 && value < 10'000) {
    append_padded(out, value / 100, 2);
    return append_padded(out, value % 100, 2);
  }
  if (width == 2 && value >= 0 && value < 100) {
    (out += static_cast<char>('0' + value / 10)) += static_cast<char>('0' + value % 10);
    return;
  }
  const std::string digits = std::to_string(std::abs(value));
  out.append(value < 0 ? "-" : "").append(width - std::min(width, digits.size()), '0').append(digits);
}

std::string_view get_month_name(int month) {
  static const std::vector<std::string> kNames = get_calendar_names('M', 4, "");
  return kNames[static_cast<std::size_t>(month - 1)];
}

std::string_view get_weekday_name(int weekday) {
  static const std::vector<std::string> kNames = get_calendar_names('E', 4, "");
  return kNames[static_cast<std::size_t>(weekday)];
}

DateTimePattern::DateTimePattern(std::string_view pattern, std::string_view language_tag) : pattern_(pattern) {
  tokenize();
  for (Token& token : tokens_) {
    if (token.kind != Kind::Number) continue;
    classify_field(token, language_tag);
    has_era_ |= token.letter == 'G';
    is_only_for_formatting_ |= std::string_view("EFQq").contains(token.letter);
  }
  reserve_adjacent_digits();
}

/// Spark's condition depends on whether the pattern was valid in Spark 2, which used SimpleDateFormat.
void DateTimePattern::throw_invalid_pattern(std::string_view reason) const {
  const bool was_valid =
      std::ranges::count(pattern_, '\'') % 2 == 0 && std::ranges::all_of(tokens_, [](const Token& token) {
        if (token.kind == Kind::Literal || !is_letter(token.letter)) return true;
        return token.letter == 'X' ? token.count <= 3
                                   : std::string_view("GyMdkHmsSEDFwWahKzZYuLec").contains(token.letter);
      });
  throw_error(was_valid ? "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_PATTERN_RECOGNITION"
                        : "INVALID_DATETIME_PATTERN.WITH_SUGGESTION",
              "The datetime pattern '{}' {}.{}", truncate_for_message(pattern_), reason,
              was_valid ? " For its meaning before Spark 3.0, set spark.sql.legacy.timeParserPolicy to LEGACY." : "");
}

/// Every run of a letter starts as a Number.
void DateTimePattern::tokenize() {
  bool is_quoted = false;
  int optional_depth = 0;
  std::string_view syntax_error;
  for (std::size_t i = 0; i < pattern_.size(); ++i) {
    const char c = pattern_[i];
    if (c == '\'') {
      const std::size_t quote_count = std::min(pattern_.find_first_not_of('\'', i), pattern_.size()) - i;
      // Two quotes are one literal quote, except that four or more on their own include an opening and a closing one.
      const bool is_enclosed = !is_quoted && quote_count >= 4 && quote_count % 2 == 0;
      tokens_.insert(tokens_.end(), quote_count / 2 - (is_enclosed ? 1 : 0), {.letter = c});
      is_quoted ^= quote_count % 2 == 1;
      i += quote_count - 1;
    } else if (!is_quoted && (c == '[' || c == ']')) {
      tokens_.push_back({.kind = c == '[' ? Kind::OptionalStart : Kind::OptionalEnd, .letter = c});
      optional_depth += c == '[' ? 1 : -1;
      if (optional_depth < 0) syntax_error = "has a ] with no [ before it";
    } else if (is_quoted || !is_letter(c)) {
      tokens_.push_back({.letter = c});
      if (!is_quoted && std::string_view("#{}").contains(c))
        syntax_error = "has a reserved character, #, { or }, outside quotes";
    } else if (i > 0 && pattern_[i - 1] == c) {
      ++tokens_.back().count;
    } else {
      tokens_.push_back({.kind = Kind::Number, .letter = c});
    }
  }
  if (is_quoted) syntax_error = "has a quote that is never closed";
  if (!syntax_error.empty()) throw_invalid_pattern(syntax_error);
}

void DateTimePattern::classify_field(Token& token, std::string_view language_tag) const {
  const auto is_one_of = [&](std::string_view letters) { return letters.contains(token.letter); };
  if (is_one_of("YWwuec"))
    throw_invalid_pattern("has a week-based field, which Spark dropped in 3.0. For the year, write yyyy");
  if (!is_valid_repeat_count(token.letter, token.count)) {
    throw_invalid_pattern("has a letter that is unknown or repeated too often");
  }
  if (token.letter == 'z' && !is_default_locale(language_tag)) {
    throw_error("INVALID_DATETIME_PATTERN.ILLEGAL_CHARACTER",
                "The datetime pattern '{}' has zone names (z), which are supported only in the locale en-US, not '{}'.",
                truncate_for_message(pattern_), truncate_for_message(language_tag));
  }
  if (is_one_of("VzOXxZ")) {
    token.kind = Kind::Zone;
  } else if (is_one_of("GEa") || (is_one_of("MLQq") && token.count >= 3)) {
    token.kind = Kind::Name;
    token.names = get_calendar_names(token.letter, token.count, language_tag);
  } else {
    token.min_digits = token.letter == 'S' ? 1 : token.count;
    token.max_digits = token.count;
    if (token.letter == 'D') token.max_digits = 3;
    if ((token.count == 1 && token.letter != 'S') || (token.letter == 'y' && token.count != 2))
      token.max_digits = kMaxFieldDigits;
  }
}

/// A variable-width number leaves digits for the fixed-width numbers that directly follow it.
void DateTimePattern::reserve_adjacent_digits() {
  Token* variable_token = nullptr;
  for (Token& token : tokens_) {
    const bool is_fixed_width = token.min_digits == token.max_digits;
    if (token.kind != Kind::Number) {
      variable_token = nullptr;
    } else if (token.letter == 'S' && !is_fixed_width) {
      // Spark reserves nothing for the fraction, so its year takes too many digits and yyyyMMddHHmmssSSS never parses.
      if (variable_token && variable_token->letter == 'y') variable_token->reserved_digits += token.max_digits;
      variable_token = nullptr;
    } else if (!is_fixed_width) {
      if (variable_token) variable_token->reserved_digits = 0;
      variable_token = &token;
    } else if (variable_token) {
      variable_token->reserved_digits += token.max_digits;
    }
  }
}

void DateTimePattern::append_time_of_day(std::string& out, std::int64_t nanos) const {
  const LocalTime time{.days = 0, .micros_of_day = nanos / kNanosPerMicro, .date = {}};
  for (const Token& token : tokens_) {
    if (token.kind == Kind::OptionalStart || token.kind == Kind::OptionalEnd) continue;
    if (token.kind == Kind::Literal) {
      out += token.letter;
    } else if (token.letter == 'S') {
      append_padded(out,
                    nanos % kNanosPerSecond / static_cast<std::int64_t>(kPowersOfTen[kMaxTimePrecision - token.count]),
                    token.count);
    } else if (token.letter == 'a') {
      out += token.names[static_cast<std::size_t>(get_field(time, token.letter, token.count, false) - 1)];
    } else if (is_clock_letter(token.letter)) {
      append_padded(out, get_field(time, token.letter, token.count, false), token.count);
    } else {
      throw_error("INVALID_PARAMETER_VALUE.PATTERN",
                  "The pattern '{}' has the letter {}, which is not a field of TIME.", truncate_for_message(pattern_),
                  token.letter);
    }
  }
}

void DateTimePattern::append(std::string& out, std::int64_t instant, const TimeZone& zone) const {
  const std::int64_t local = zone.to_local(instant);
  const LocalTime time{.days = micros_to_days(local), .micros_of_day = floor_mod(local, kMicrosPerDay)};
  for (const Token& token : tokens_) {
    if (token.kind == Kind::Literal) {
      out += token.letter;
    } else if (token.kind == Kind::Number) {
      const std::int64_t value = get_field(time, token.letter, token.count, has_era_);
      if (token.letter == 'y' && token.count >= 4 && value >= kPowersOfTen[token.count]) out += '+';
      append_padded(out, value, token.count);
    } else if (token.kind == Kind::Name) {
      out += token.names[static_cast<std::size_t>(get_field(time, token.letter, token.count, has_era_) - 1)];
    } else if (token.kind == Kind::Zone) {
      append_zone(out, token.letter, token.count, zone, instant);
    }
  }
}

}  // namespace tenon
