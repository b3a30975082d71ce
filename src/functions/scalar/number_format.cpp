#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <fmt/format.h>
#include <algorithm>
#include "casts/coercion.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "functions/register_functions.hpp"
#include "functions/registry.hpp"
#include "functions/scalar/regex.hpp"
#include "types/decimal.hpp"
#include "vector/text/parse.hpp"

// to_number and to_char, with number formats such as '$9,990.00MI'.
namespace tenon {
namespace {

using std::string_view;

class NumberFormat {
 public:
  explicit NumberFormat(string_view format) {
    const std::string text = absl::StrReplaceAll(to_ascii_upper(format), {{"G", ","}, {"D", "."}});
    Regex& format_regex =
        Regex::get_compiled(R"(^(S|MI)?(\$)?([09]+(?:,[09]+)*)?(\.[09]*)?(\$)?(S|MI|PR)?$)", "to_number");
    const auto get_group = [&](std::size_t group) {
      return std::string(format_regex.get_group(text, group).value_or(""));
    };
    if (!format_regex.find(text) || text.find_first_of("09") == std::string::npos ||
        std::ranges::count(text, '$') > 1 || std::ranges::count(text, 'S') > 1) {
      throw_error(
          "INVALID_FORMAT.UNEXPECTED_TOKEN",
          "The number format '{}' is invalid. It has a sign (S, MI), $, digits (0, 9) with separators (',' or G, '.' "
          "or D), $ and a sign (S, MI, PR), in this order.",
          truncate_for_message(format));
    }
    leading_sign_ = get_group(1);
    leading_currency_ = get_group(2);
    integer_pattern_ = get_group(3);
    fraction_pattern_ = get_group(4);
    trailing_currency_ = get_group(5);
    trailing_sign_ = get_group(6);
    const int scale = std::max(0, static_cast<int>(fraction_pattern_.size()) - 1);
    type = DataType::decimal(
        static_cast<int>(std::ssize(integer_pattern_) - std::ranges::count(integer_pattern_, ',')) + scale, scale);
  }

  std::optional<int128> parse(string_view text) const {
    text = trim_whitespace(text);
    bool is_negative = trailing_sign_ == "PR" && text.starts_with('<') && text.ends_with('>');
    if (is_negative) text = text.substr(1, text.size() - 2);
    is_negative ^= !leading_sign_.empty() && absl::ConsumePrefix(&text, "-");
    if (leading_sign_ == "S") absl::ConsumePrefix(&text, "+");
    is_negative ^= (trailing_sign_ == "S" || trailing_sign_ == "MI") && absl::ConsumeSuffix(&text, "-");
    if (trailing_sign_ == "S") absl::ConsumeSuffix(&text, "+");
    if (!absl::ConsumePrefix(&text, leading_currency_) || !absl::ConsumeSuffix(&text, trailing_currency_))
      return std::nullopt;
    const std::string without_spaces = absl::StrReplaceAll(trim_whitespace(text), {{" ", ""}});
    text = without_spaces;
    const string_view integer_part = text.substr(0, text.find('.'));
    const string_view fraction_part = text.substr(integer_part.size());
    const auto matches_symbol = [](char character, char symbol) {
      return symbol == ',' || symbol == '.' ? character == symbol : is_digit(character);
    };
    const std::size_t min_integer_length = integer_pattern_.starts_with('0') ? integer_pattern_.size() : 0;
    if (integer_part.size() > integer_pattern_.size() || integer_part.size() < min_integer_length ||
        fraction_part.size() > fraction_pattern_.size() || integer_part.starts_with(',') ||
        !std::equal(integer_part.rbegin(), integer_part.rend(), integer_pattern_.rbegin(), matches_symbol) ||
        !std::equal(fraction_part.begin(), fraction_part.end(), fraction_pattern_.begin(), matches_symbol)) {
      return std::nullopt;
    }
    const std::string plain_number = (is_negative ? "-" : "") + absl::StrReplaceAll(text, {{",", ""}});
    const auto number = DecimalText::parse(plain_number);
    return number ? number->to_unscaled(type.precision(), type.scale()) : std::nullopt;
  }

  /// If the format cannot represent `value` exactly, each digit is written as #.
  std::string format_value(int128 value, int scale) const {
    const auto rescaled = rescale(value, scale, type.scale());
    const bool is_representable =
        rescaled && fits_precision(*rescaled, type.precision()) && rescale(*rescaled, type.scale(), scale) == value;
    const std::string digits = is_representable
                                   ? fmt::format("{:0{}}", value < 0 ? -*rescaled : *rescaled, type.precision())
                                   : std::string(static_cast<std::size_t>(type.precision()), '#');
    std::string body;
    std::size_t blank_count = 0;
    std::size_t next_digit_index = 0;
    for (const char symbol : integer_pattern_ + fraction_pattern_) {
      const char separator = symbol == ',' && !is_representable ? ' ' : symbol;
      const char output_character = is_digit(symbol) ? digits[next_digit_index] : separator;
      if (is_digit(symbol)) ++next_digit_index;
      const bool is_leading_zero = body.empty() && blank_count < integer_pattern_.size() && symbol != '0' &&
                                   (output_character == '0' || output_character == ',');
      const bool is_only_digit = fraction_pattern_.size() <= 1 && blank_count + 1 == integer_pattern_.size();
      if (is_leading_zero && !is_only_digit) {
        ++blank_count;
      } else {
        body.push_back(output_character);
      }
    }
    if (body.ends_with('.')) body.back() = ' ';
    const auto format_sign = [&](const std::string& kind) -> std::string {
      return kind.empty() ? "" : kind == "PR" ? (value < 0 ? ">" : "  ") : value < 0 ? "-" : kind == "S" ? "+" : " ";
    };
    const std::string leading_sign_text = trailing_sign_ == "PR" && value < 0 ? "<" : format_sign(leading_sign_);
    const std::string padding(blank_count, ' ');
    std::string prefix =
        leading_currency_.empty() ? padding + leading_sign_text : leading_sign_text + leading_currency_ + padding;
    if (prefix.ends_with(' ') && body.starts_with('.')) prefix.back() = '0';
    return prefix + body + trailing_currency_ + format_sign(trailing_sign_);
  }

  DataType type;

 private:
  std::string leading_sign_;
  std::string leading_currency_;
  std::string integer_pattern_;
  /// Includes the decimal point.
  std::string fraction_pattern_;
  std::string trailing_currency_;
  std::string trailing_sign_;
};

ExprPtr bind_to_number(CallSite& site) {
  site.coerce(0, StringType);
  const NumberFormat number_format(site.get_constant(1, StringType).get_string(0));
  return site.make_row_builder_expr(number_format.type, [number_format, throws_on_error = site.name == "to_number"](
                                                            Vectors args, std::size_t row, VectorBuilder& out) {
    if (const auto number = number_format.parse(args[0].get_string(row))) return out.append_integer(*number);
    if (throws_on_error)
      throw_error("INVALID_FORMAT.MISMATCH_INPUT", "'{}' does not match the number format '{}'.",
                  truncate_for_message(args[0].get_string(row)), args[1].get_string(row));
    out.append_null();
  });
}

ExprPtr bind_to_char(CallSite& site) {
  if (is_datetime(site.type(0)) || site.type(0) == TypeId::Time) return site.call("date_format", site.args);
  const std::string format(site.get_constant(1, StringType).get_string(0));
  if (site.type(0) == TypeId::Binary) {
    const std::string name = to_ascii_lower(format);
    if (name != "hex" && name != "base64" && name != "utf-8")
      throw_error("INVALID_PARAMETER_VALUE.BINARY_FORMAT",
                  "The format of a BINARY value must be 'base64', 'hex' or 'utf-8', but is '{}'.",
                  truncate_for_message(format));
    return name == "utf-8" ? site.call("decode", site.args) : site.call(name, {site.args[0]});
  }
  const DataType number = site.coerce_numeric(0);
  site.coerce(0, is_floating(number) ? DataType::decimal(30, 15) : to_decimal_type(number));
  return site.make_row_builder_expr(
      StringType, [number_format = NumberFormat(format)](Vectors args, std::size_t row, VectorBuilder& out) {
        out.append_string(number_format.format_value(args[0].get_integer(row), args[0].type.scale()));
      });
}

}  // namespace

void register_number_format_functions(FunctionRegistry& registry) {
  registry.add("to_number try_to_number", 2, bind_to_number);
  registry.add("to_char to_varchar", 2, bind_to_char).set_display_name("to_char");
}

}  // namespace tenon
