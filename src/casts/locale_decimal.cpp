#include "casts/locale_decimal.hpp"

#include <absl/strings/strip.h>
#include <unicode/dcfmtsym.h>

namespace tenon {
namespace {

constexpr std::string_view kDefaultLocale = "en-US";

/// Like Java, treats a malformed language tag as the root locale.
icu::DecimalFormatSymbols get_symbols(const std::string& language_tag) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Locale locale = icu::Locale::forLanguageTag(language_tag, status);
  const bool is_well_formed = U_SUCCESS(status);
  status = U_ZERO_ERROR;
  return {is_well_formed ? locale : icu::Locale::getRoot(), status};
}

/// Moves the leading digits of `text` to `output`, and returns true if there were any.
bool move_digits(std::string_view& text, std::string& output) {
  const auto digit_count = static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
  output += text.substr(0, digit_count);
  text.remove_prefix(digit_count);
  return digit_count > 0;
}

}  // namespace

LocaleDecimalParser::LocaleDecimalParser(const Options& options) {
  const std::string language_tag = options.get_string("locale").value_or(std::string(kDefaultLocale));
  is_default_locale_ = equals_ignoring_case(language_tag, kDefaultLocale);
  if (is_default_locale_) return;
  const icu::DecimalFormatSymbols symbols = get_symbols(language_tag);
  symbols.getSymbol(icu::DecimalFormatSymbols::kDecimalSeparatorSymbol).toUTF8String(decimal_separator_);
  symbols.getSymbol(icu::DecimalFormatSymbols::kGroupingSeparatorSymbol).toUTF8String(grouping_separator_);
  symbols.getSymbol(icu::DecimalFormatSymbols::kMinusSignSymbol).toUTF8String(minus_sign_);
  symbols.getSymbol(icu::DecimalFormatSymbols::kExponentialSymbol).toUTF8String(exponent_separator_);
}

std::optional<DecimalText> LocaleDecimalParser::parse(std::string_view text, std::string& buffer) const {
  if (is_default_locale_) {
    if (!text.contains(',')) return DecimalText::parse(text);
    buffer = text;
    std::erase(buffer, ',');
    return DecimalText::parse(buffer);
  }
  buffer = absl::ConsumePrefix(&text, minus_sign_) ? "-" : "";
  // Grouping separators can be anywhere in the integer part, provided that a digit follows the last one.
  bool needs_digit = false;
  move_digits(text, buffer);
  while (absl::ConsumePrefix(&text, grouping_separator_)) needs_digit = !move_digits(text, buffer);
  if (absl::ConsumePrefix(&text, decimal_separator_)) {
    buffer += '.';
    needs_digit &= !move_digits(text, buffer);
  }
  if (absl::ConsumePrefix(&text, exponent_separator_)) {
    buffer += absl::ConsumePrefix(&text, minus_sign_) ? "E-" : "E";
    move_digits(text, buffer);
  }
  return text.empty() && !needs_digit ? DecimalText::parse(buffer) : std::nullopt;
}

}  // namespace tenon
