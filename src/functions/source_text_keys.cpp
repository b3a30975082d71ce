#include "functions/source_text_keys.hpp"

#include <absl/strings/strip.h>
#include <fmt/format.h>

#include "formats/csv/byte_search.hpp"
#include "functions/registry.hpp"
#include "vector/text/parse.hpp"

namespace tenon {
namespace {

/// SHOW FUNCTIONS omits a name that does not start with a letter.
constexpr std::string_view kRegisteredName = "$normalize_key";
constexpr std::string_view kCallName = kRegisteredName.substr(1);
constexpr int kNoLocaleFormat = -1;
/// Greater than the exponent of any DOUBLE.
constexpr std::int64_t kMaxExponent = 400;

std::string_view consume_digits(std::string_view& text) {
  const auto digit_count = static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
  return std::exchange(text, text.substr(digit_count)).substr(0, digit_count);
}

/// Returns the number `digits`, whose decimal point follows `point` digits, with no exponent and no redundant zero.
std::string format_plain_number(bool is_negative, std::string digits, std::int64_t point) {
  const std::size_t leading_zero_count = digits.find_first_not_of('0');
  if (leading_zero_count == std::string::npos) return "0";
  digits.erase(digits.find_last_not_of('0') + 1).erase(0, leading_zero_count);
  point -= static_cast<std::int64_t>(leading_zero_count);
  if (point <= 0) {
    digits.insert(0, "0." + std::string(static_cast<std::size_t>(-point), '0'));
  } else if (point < std::ssize(digits)) {
    digits.insert(static_cast<std::size_t>(point), ".");
  } else {
    digits.resize(static_cast<std::size_t>(point), '0');
  }
  return is_negative ? "-" + digits : digits;
}

void normalize_number(std::string& text, NumberNormalization number_normalization) {
  std::string_view remaining = text;
  const bool is_negative = absl::ConsumePrefix(&remaining, "-");
  const std::string_view integer_part = consume_digits(remaining);
  const bool has_point = absl::ConsumePrefix(&remaining, ".");
  const std::string_view fraction = consume_digits(remaining);
  const bool has_leading_zero = integer_part.size() > 1 && integer_part[0] == '0';
  if (integer_part.empty() || has_leading_zero || (has_point && fraction.empty())) return;
  if (number_normalization == NumberNormalization::ZeroFraction) {
    if (has_point && remaining.empty() && fraction.find_first_not_of('0') == std::string_view::npos)
      text.resize(text.find('.'));
    return;
  }
  std::optional<std::int64_t> exponent = 0;
  if (!remaining.empty()) {
    // A code such as 1E5 has neither a point nor a signed exponent.
    const bool is_exponent =
        remaining.size() > 1 && (remaining[0] | 0x20) == 'e' && (has_point || !is_digit(remaining[1]));
    exponent = is_exponent ? parse_integer(remaining.substr(1)) : std::nullopt;
  }
  if (!exponent || *exponent > kMaxExponent || *exponent < -kMaxExponent) return;
  text = format_plain_number(is_negative, std::string(integer_part).append(fraction),
                             std::ssize(integer_part) + *exponent);
}

/// May return true for a vector with no point.
bool may_have_point(const Vector& flat) {
  std::uint64_t found = 0;
  for (const StringView& text : std::span(flat.data<StringView>(), flat.size))
    found |= text.is_inline() ? find_bytes<sizeof(StringView)>(&text, '.') : text.view().contains('.');
  return found != 0;
}

Vector normalize_key_vector(const Vector& keys, std::optional<LocaleFormat> locale_format,
                            NumberNormalization number_normalization) {
  Vector flat = locale_format ? normalize_values(flatten(keys), *locale_format) : flatten(keys);
  if (number_normalization == NumberNormalization::None ||
      (number_normalization == NumberNormalization::ZeroFraction && !may_have_point(flat)))
    return flat;
  return map_rows<std::string_view>(StringType, {&flat, 1}, flat.size, [number_normalization](std::string_view key) {
    std::string text(key);
    normalize_number(text, number_normalization);
    return text;
  });
}

ExprPtr bind_normalize_key(CallSite& site) {
  site.coerce(0, StringType);
  const std::int32_t locale_format_code = site.get_constant(1, IntegerType).at<std::int32_t>(0);
  const std::int32_t normalization_code = site.get_constant(2, IntegerType).at<std::int32_t>(0);
  const auto locale_format = locale_format_code == kNoLocaleFormat
                                 ? std::nullopt
                                 : std::optional(static_cast<LocaleFormat>(locale_format_code));
  const auto number_normalization = static_cast<NumberNormalization>(normalization_code);
  return site.make_named_expr(
      std::string(kCallName), StringType, {site.args[0]},
      {.eager = [=](Vectors args,
                    std::size_t) { return normalize_key_vector(args[0], locale_format, number_normalization); },
       .bind_key = fmt::format("{} {}", locale_format_code, normalization_code),
       .fallible = false});
}

}  // namespace

ExprPtr normalize_key(const ExprPtr& text, std::optional<LocaleFormat> locale_format,
                      NumberNormalization number_normalization, const Settings& settings) {
  if (!locale_format && number_normalization == NumberNormalization::None) return text;
  return bind_call(kRegisteredName,
                   {text, make_int_literal(locale_format ? static_cast<int>(*locale_format) : kNoLocaleFormat),
                    make_int_literal(static_cast<int>(number_normalization))},
                   settings);
}

ExprPtr remove_key_normalization(const ExprPtr& expr) {
  return rewrite(expr, [](const ExprPtr& subexpression) {
    return subexpression->is_call(kCallName) ? subexpression->args[0] : nullptr;
  });
}

void add_key_normalization(FunctionRegistry& registry) { registry.add(kRegisteredName, 3, bind_normalize_key); }

}  // namespace tenon
