#include "formats/csv/locale_format.hpp"

#include <absl/strings/match.h>
#include <absl/strings/strip.h>
#include <fmt/compile.h>

#include "common/calendar.hpp"
#include "common/strings.hpp"

namespace tenon {
namespace {

using enum LocaleFormat;

std::string_view consume_while(std::string_view& text, bool (*predicate)(char)) {
  const auto count = static_cast<std::size_t>(std::ranges::find_if_not(text, predicate) - text.begin());
  return std::exchange(text, text.substr(count)).substr(0, count);
}

/// The thousands separator is the other of `.` and `,`, an apostrophe or a no-break space.
bool normalize_locale_number(std::string_view text, char decimal_mark, std::string& out) {
  out = absl::ConsumePrefix(&text, "-") ? "-" : "";
  const std::string_view first = consume_while(text, is_digit);
  if (first.empty() || (first.size() > 1 && first[0] == '0')) return false;
  out += first;
  for (const std::string_view mark : {decimal_mark == ',' ? "." : ",", "'", "\xC2\xA0", "\xE2\x80\xAF", " "}) {
    const bool may_group = first.size() <= 3 && first != "0" && text.starts_with(mark) &&
                           (mark != " " || text.find(decimal_mark) != std::string_view::npos);
    while (may_group && absl::ConsumePrefix(&text, mark)) {
      const std::string_view group = consume_while(text, is_digit);
      if (group.size() != 3) return false;
      out += group;
    }
    if (may_group) break;
  }
  if (text.empty()) return true;
  out.append(".").append(text.substr(1));
  return text[0] == decimal_mark && text.size() > 1 && std::ranges::all_of(text.substr(1), is_digit);
}

int parse_digits(std::string_view digits) {
  int number = 0;
  for (const char c : digits) number = number * 10 + (c - '0');
  return number;
}

int find_month(std::string_view name) {
  constexpr std::string_view kMonths[] = {"january", "february", "march",     "april",   "may",      "june",
                                          "july",    "august",   "september", "october", "november", "december"};
  const auto* found = std::ranges::find_if(
      kMonths, [&](std::string_view month) { return name.size() >= 3 && absl::StartsWithIgnoreCase(month, name); });
  return static_cast<int>(found - kMonths) + 1;
}

/// " 9:05", " 09:05:30.25" or " 9:05 PM".
bool append_time(std::string_view text, std::string& out) {
  if (text.empty()) return true;
  absl::ConsumePrefix(&text, ",");
  if (!absl::ConsumePrefix(&text, " ")) return false;
  const std::string_view hours = consume_while(text, is_digit);
  const std::string_view minutes_and_seconds =
      consume_while(text, [](char c) { return is_digit(c) || c == ':' || c == '.'; });
  const std::string meridiem = to_ascii_upper(trim_whitespace(text));
  if (hours.empty() || hours.size() > 2 || minutes_and_seconds.size() < 3 || minutes_and_seconds[0] != ':' ||
      !(meridiem.empty() || meridiem == "AM" || meridiem == "PM"))
    return false;
  const int hour = meridiem.empty() ? parse_digits(hours) : parse_digits(hours) % 12 + (meridiem == "PM" ? 12 : 0);
  out += fmt::format(" {:02}{}{}", hour, minutes_and_seconds, minutes_and_seconds.size() == 3 ? ":00" : "");
  return hour < 24;
}

struct DateParts {
  std::array<std::string_view, 3> tokens;
  char separator = ' ';
  std::string_view time;
};

std::optional<DateParts> split_date(std::string_view text) {
  DateParts parts;
  for (std::size_t i = 0; i < 3; ++i) {
    const std::string_view separators =
        i == 0 ? " "
               : consume_while(text, [](char c) { return c == '/' || c == '-' || c == '.' || c == ' ' || c == ','; });
    parts.tokens[i] = consume_while(text, !text.empty() && is_digit(text[0]) ? is_digit : is_letter);
    if (separators.empty() || separators.size() > 2 || parts.tokens[i].empty() ||
        (is_digit(parts.tokens[i][0]) && parts.tokens[i].size() > 4))
      return std::nullopt;
    const bool has_name = is_letter(parts.tokens[0][0]) || (i > 0 && is_letter(parts.tokens[1][0]));
    if (i == 2 && !has_name && (separators[0] != parts.separator || separators[0] == ' ' || separators[0] == ','))
      return std::nullopt;
    if (i == 1) parts.separator = separators[0];
  }
  parts.time = text;
  return parts;
}

bool normalize_date(std::string_view text, LocaleFormat order, std::string& out, bool& has_short_year) {
  const std::optional<DateParts> parts = split_date(text);
  if (!parts) return false;
  // A month name or a leading year determines the order, regardless of `order`.
  const auto& tokens = parts->tokens;
  const bool has_name = is_letter(tokens[0][0]) || is_letter(tokens[1][0]);
  order = tokens[0].size() == 4 && is_digit(tokens[0][0]) ? YearFirst
          : is_letter(tokens[0][0])                       ? MonthFirst
          : has_name                                      ? DayFirst
                                                          : order;
  const std::string_view year = tokens[order == YearFirst ? 0 : 2];
  const std::string_view month = tokens[order == MonthFirst ? 0 : 1];
  const std::string_view day = tokens[order == YearFirst ? 2 : order == DayFirst ? 0 : 1];
  if (!is_digit(year[0]) || !is_digit(day[0]) || day.size() > 2 || (!has_name && month.size() > 2)) return false;
  if (order == MonthFirst && !has_name && parts->separator == '.') return false;
  // With a short year, 1.2.10 is more likely a version and 10-11-12 a code.
  const bool is_short = year.size() == 2 && (has_name || parts->separator == '/' ||
                                             (parts->separator == '.' && day.size() + month.size() == 4));
  if (year.size() != 4 && !is_short) return false;
  const int year_value = parse_digits(year);
  const CivilDate date{is_short ? year_value + (year_value < 69 ? 2000 : 1900) : year_value,
                       has_name ? find_month(month) : parse_digits(month), parse_digits(day)};
  if (date.month < 1 || date.month > 12 || date.year < 1000 || (date.year > 2999 && date.year != 9999) ||
      !try_to_epoch_days(date))
    return false;
  has_short_year |= is_short;
  out = fmt::format(FMT_COMPILE("{:04}-{:02}-{:02}"), date.year, date.month, date.day);
  return append_time(parts->time, out);
}

}  // namespace

bool normalize_value(std::string_view text, LocaleFormat locale_format, std::string& out, bool& has_short_year) {
  return is_number_format(locale_format) ? normalize_locale_number(text, locale_format == DecimalComma ? ',' : '.', out)
                                         : normalize_date(text, locale_format, out, has_short_year);
}

Vector normalize_values(const Vector& fields, LocaleFormat locale_format) {
  Vector result = Vector::allocate(StringType, fields.size);
  StringHeap arena;
  std::string plain;
  bool has_short_year = false;
  for (std::size_t row = 0; row < fields.size; ++row) {
    const std::string_view text = fields.get_string(row);
    result.data<StringView>()[row] =
        arena.copy(normalize_value(text, locale_format, plain, has_short_year) ? plain : text);
  }
  result.validity = fields.validity;
  result.string_owner = arena.owner();
  return result;
}

}  // namespace tenon
