#include "common/calendar_names.hpp"

#include <absl/strings/str_split.h>
#include <unicode/dtfmtsym.h>
#include <span>

#include <algorithm>

#include "common/errors.hpp"
#include "common/strings.hpp"

namespace tenon {
namespace {

std::vector<std::string> get_english_names(char letter, bool is_full) {
  std::string_view names = "January,February,March,April,May,June,July,August,September,October,November,December";
  if (letter == 'E') names = "Monday,Tuesday,Wednesday,Thursday,Friday,Saturday,Sunday";
  if (letter == 'a') names = "AM,PM";
  if (letter == 'G') names = is_full ? "Before Christ,Anno Domini" : "BC,AD";
  if (letter == 'Q' || letter == 'q')
    names = is_full ? "1st quarter,2nd quarter,3rd quarter,4th quarter" : "Q1,Q2,Q3,Q4";
  std::vector<std::string> result = absl::StrSplit(names, ',');
  constexpr std::size_t kAbbreviationLength = 3;
  for (std::string& name : result) name.resize(is_full ? name.size() : std::min(name.size(), kAbbreviationLength));
  return result;
}

icu::Locale parse_language_tag(std::string_view tag) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Locale locale = icu::Locale::forLanguageTag({tag.data(), static_cast<std::int32_t>(tag.size())}, status);
  return U_FAILURE(status) ? icu::Locale::getRoot() : locale;
}

}  // namespace

bool is_default_locale(std::string_view language_tag) {
  return language_tag.empty() || equals_ignoring_case(language_tag, "en-US") ||
         equals_ignoring_case(language_tag, "en") || parse_language_tag(language_tag) == icu::Locale::getRoot();
}

std::vector<std::string> get_calendar_names(char letter, std::size_t count, std::string_view language_tag) {
  const bool is_full = count == 4;
  if (is_default_locale(language_tag)) return get_english_names(letter, is_full);
  using Symbols = icu::DateFormatSymbols;
  UErrorCode status = U_ZERO_ERROR;
  icu::Locale locale = parse_language_tag(language_tag);
  locale.setKeywordValue("calendar", "gregorian", status);
  const Symbols symbols(locale, status);
  if (U_FAILURE(status))
    throw_error("INTERNAL_ERROR", "ICU has no calendar for the locale '{}'.", truncate_for_message(language_tag));
  const auto context = letter == 'L' || letter == 'q' ? Symbols::STANDALONE : Symbols::FORMAT;
  const auto width = is_full ? Symbols::WIDE : Symbols::ABBREVIATED;
  std::int32_t name_count = 0;
  const icu::UnicodeString* names = nullptr;
  switch (letter) {
    case 'G': names = is_full ? symbols.getEraNames(name_count) : symbols.getEras(name_count); break;
    case 'E': names = symbols.getWeekdays(name_count, context, width); break;
    case 'a': names = symbols.getAmPmStrings(name_count); break;
    case 'Q':
    case 'q': names = symbols.getQuarters(name_count, context, width); break;
    default: names = symbols.getMonths(name_count, context, width);
  }
  std::vector<std::string> result;
  for (const icu::UnicodeString& name : std::span(names, static_cast<std::size_t>(name_count)))
    name.toUTF8String(result.emplace_back());
  if (letter == 'E') {
    // ICU's list has an unused entry, and then Sunday.
    result.erase(result.begin());
    std::ranges::rotate(result, result.begin() + 1);
  }
  return result;
}

}  // namespace tenon
