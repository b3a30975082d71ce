#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "functions/register_functions.hpp"
#include "functions/registry.hpp"
#include "functions/scalar/decimal_format.hpp"
#include "functions/scalar/regex.hpp"
#include "vector/text/format.hpp"
#include "vector/text/parse.hpp"

// format_string and format_number, which follow Java's Formatter and DecimalFormat.
namespace tenon {
namespace {

using std::string_view;

struct FormatSpecifier {
  bool has_flag(char flag) const { return flags.find(flag) != string_view::npos; }

  string_view flags;
  std::size_t width;
  std::optional<int> precision;
  char conversion;
};

/// %f, %e or %g, without the sign.
std::string format_magnitude(const FormatSpecifier& spec, DecimalDigits number) {
  char conversion = absl::ascii_tolower(spec.conversion);
  int precision = spec.precision.value_or(6);
  if (conversion != 'f') {
    if (conversion == 'g') precision = std::max(precision, 1) - 1;
    number.round_half_up(precision - number.get_exponent());
  }
  const int exponent = number.get_exponent();
  constexpr int kMinPositionalExponent = -4;
  if (conversion == 'g' && exponent >= kMinPositionalExponent && exponent <= precision) {
    conversion = 'f';
    precision -= exponent;
  }
  if (conversion != 'f') number.multiply_by_power_of_ten(-exponent);
  number.round_half_up(precision);
  std::string text = group_digits(fmt::format("{:0>1}", number.get_integer_digits()), spec.has_flag(',') ? 3 : 0);
  if (precision > 0 || spec.has_flag('#')) text += "." + number.get_fraction_digits(precision);
  return conversion == 'f' ? text : fmt::format("{}e{:+03}", text, exponent);
}

/// Adds the sign and `radix_prefix`, and under the flag 0 pads with zeros after them.
std::string add_sign(const FormatSpecifier& spec, string_view digits, bool is_negative, string_view radix_prefix = "") {
  std::string prefix = spec.has_flag('+') ? "+" : spec.has_flag(' ') ? " " : "";
  if (is_negative) prefix = spec.has_flag('(') ? "(" : "-";
  prefix += radix_prefix;
  const string_view suffix = is_negative && spec.has_flag('(') ? ")" : "";
  const std::size_t length = prefix.size() + digits.size() + suffix.size();
  if (spec.has_flag('0') && digits != "Infinity") prefix.append(spec.width - std::min(spec.width, length), '0');
  return prefix.append(digits).append(suffix);
}

/// Spark passes dates, timestamps and intervals to Java's Formatter as their physical integers.
bool is_formatted_as_integer(const DataType& type) {
  return is_integral(type) || is_datetime(type) || is_ansi_interval(type);
}

std::string format_numeric_argument(const FormatSpecifier& spec, const Vector& value, std::size_t row) {
  const char conversion = absl::ascii_tolower(spec.conversion);
  if (is_formatted_as_integer(value.type)) {
    const int128 number = value.get_integer(row);
    const uint128 bit_count = static_cast<uint128>(number) & ((uint128{1} << 8 * get_byte_width(value.type)) - 1);
    if (conversion == 'd') {
      return add_sign(spec, group_digits(fmt::format("{}", number < 0 ? -number : number), spec.has_flag(',') ? 3 : 0),
                      number < 0);
    }
    if (conversion == 'x') return add_sign(spec, fmt::format("{:x}", bit_count), false, spec.has_flag('#') ? "0x" : "");
    if (conversion == 'o') return add_sign(spec, fmt::format("{:o}", bit_count), false, spec.has_flag('#') ? "0" : "");
    if (conversion == 'c' && number >= 0 && number <= 0x10FFFF)
      return to_utf8(std::u32string(1, static_cast<char32_t>(number)));
  } else if (is_floating(value.type) && string_view("feg").contains(conversion)) {
    const double number = value.type == TypeId::Float ? value.at<float>(row) : value.at<double>(row);
    if (std::isnan(number)) return "NaN";
    return add_sign(spec, std::isinf(number) ? "Infinity" : format_magnitude(spec, DecimalDigits(number)),
                    std::signbit(number));
  }
  throw_error("INVALID_PARAMETER_VALUE.STRING", "`format_string` cannot format a value of the type \"{}\" as %{}.",
              value.type.sql(), spec.conversion);
}

std::string format_argument(const FormatSpecifier& spec, const Vector& value, std::size_t row) {
  const char conversion = absl::ascii_tolower(spec.conversion);
  std::string text;
  if (conversion == 'b') {
    text = value.is_null(row) || (value.type == TypeId::Boolean && !value.at<bool>(row)) ? "false" : "true";
  } else if (value.is_null(row)) {
    text = "null";
  } else if (conversion != 's') {
    text = format_numeric_argument(spec, value, row);
  } else if (is_formatted_as_integer(value.type)) {
    text = fmt::format("{}", value.get_integer(row));
  } else {
    text = format_value(value, row, {}, TextStyle::LegacyCast);
  }
  if (spec.precision && (conversion == 'b' || conversion == 's' || value.is_null(row))) {
    text.resize(get_character_offset(text, static_cast<std::size_t>(*spec.precision)));
  }
  text.insert(spec.has_flag('-') ? text.size() : 0, spec.width - std::min(spec.width, count_characters(text)), ' ');
  return absl::ascii_isupper(spec.conversion) ? to_upper(text) : text;
}

void append_formatted(Vectors args, std::size_t row, VectorBuilder& out) {
  if (args[0].is_null(row)) return out.append_null();
  const string_view format = args[0].get_string(row);
  std::string text;
  std::size_t next_argument_index = 1;
  std::size_t argument_index = 0;
  for (std::size_t offset = 0; offset < format.size();) {
    Regex& regex =
        Regex::get_compiled(R"(%(?:(\d{1,6})\$)?([-#+ 0,(<]*)(\d{1,6})?(?:\.(\d{1,3}))?(.?))", "format_string");
    const bool found = regex.find(format, offset);
    text += format.substr(offset, found ? regex.begin() - offset : format.size());
    if (!found) break;
    offset = regex.end();
    const auto parse_group = [&](std::size_t group) {
      return parse_integer(regex.get_group(format, group).value_or(""));
    };
    const string_view conversion = *regex.get_group(format, 5);
    if (conversion == "%" || conversion == "n") {
      text += conversion == "%" ? '%' : '\n';
      continue;
    }
    const bool reuses_argument = regex.get_group(format, 2)->contains('<');
    if (!reuses_argument)
      argument_index = parse_group(1) ? static_cast<std::size_t>(*parse_group(1)) : next_argument_index++;
    if (argument_index == 0 || argument_index >= args.size() || conversion.empty()) {
      throw_error(argument_index == 0 ? "INVALID_PARAMETER_VALUE.ZERO_INDEX" : "INVALID_PARAMETER_VALUE.STRING",
                  "There is no argument for '{}' in the format '{}'.", *regex.get_group(format, 0),
                  truncate_for_message(format));
    }
    text += format_argument({*regex.get_group(format, 2), static_cast<std::size_t>(parse_group(3).value_or(0)),
                             parse_group(4), conversion[0]},
                            args[argument_index], row);
  }
  out.append_string(text);
}

ExprPtr bind_format_string(CallSite& site) {
  site.coerce(0, StringType);
  return site.make_row_builder_expr(StringType, append_formatted, false);
}

ExprPtr bind_format_number(CallSite& site) {
  if (is_floating(site.coerce_numeric(0))) site.coerce(0, DoubleType);
  if (site.type(1) != TypeId::String) site.coerce(1, IntegerType);
  return site.make_row_builder_expr(StringType, [](Vectors args, std::size_t row, VectorBuilder& out) {
    if (args[1].type == TypeId::String) {
      const auto parse_pattern = [](string_view pattern) { return DecimalFormat(pattern); };
      return out.append_string(
          get_cached<DecimalFormat>(args[1].get_string(row), parse_pattern).format_number(args[0], row));
    }
    constexpr std::int32_t kMaxFractionDigits = 340;
    const auto digit_count = args[1].at<std::int32_t>(row);
    if (digit_count < 0) return out.append_null();
    out.append_string(DecimalFormat(std::min(digit_count, kMaxFractionDigits)).format_number(args[0], row));
  });
}

}  // namespace

void register_formatting_functions(FunctionRegistry& registry) {
  registry.add("format_string printf", {1, Arity::kUnbounded}, bind_format_string);
  registry.add("format_number", 2, bind_format_number);
}

}  // namespace tenon
