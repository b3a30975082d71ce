#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <unicode/uchar.h>
#include <algorithm>
#include <utility>
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "functions/register_functions.hpp"
#include "functions/registry.hpp"
#include "functions/scalar/jaro_winkler.hpp"

// String functions that process one character at a time.
namespace tenon {
namespace {

using std::string_view;

std::string compute_soundex(string_view text) {
  // For A to Z. 0 is a vowel, which separates equal codes, and 7 is H or W, which does not.
  constexpr string_view kCodes = "01230127022455012623017202";
  if (text.empty() || !is_letter(text[0])) return std::string(text);
  const auto get_code = [&](char c) { return is_letter(c) ? kCodes[absl::ascii_toupper(c) - 'A'] : '0'; };
  std::string result(1, absl::ascii_toupper(text[0]));
  char previous = get_code(text[0]);
  for (const char c : text.substr(1)) {
    const char code = get_code(c);
    if (code != '7' && std::exchange(previous, code) != code && code != '0') result += code;
  }
  result.resize(4, '0');
  return result;
}

bool passes_luhn_check(string_view digits) {
  int sum = 0;
  for (std::size_t i = 0; i < digits.size(); ++i) {
    const int digit = (digits[digits.size() - 1 - i] - '0') * (i % 2 == 1 ? 2 : 1);
    sum = (sum + digit / 10 + digit % 10) % 10;
  }
  return !digits.empty() && std::ranges::all_of(digits, is_digit) && sum == 0;
}

/// Arguments 1 to 4 replace upper-case letters, lower-case letters, digits and other characters. A NULL replacement
/// keeps the character.
ExprPtr bind_mask(CallSite& site) {
  site.coerce_all(StringType);
  const auto body = [](Vectors args, std::size_t row, VectorBuilder& out) {
    if (args[0].is_null(row)) return out.append_null();
    std::string masked;
    for (const char32_t character : to_code_points(args[0].get_string(row))) {
      const auto code = static_cast<UChar32>(character);
      const Vector& mask = args[u_isupper(code) ? 1 : u_islower(code) ? 2 : u_isdigit(code) ? 3 : 4];
      if (!mask.is_null(row) && count_characters(mask.get_string(row)) != 1)
        throw_error("DATATYPE_MISMATCH.INPUT_SIZE_NOT_ONE", "Each replacement of `mask` must be one character.");
      masked += mask.is_null(row) ? to_utf8({&character, 1}) : mask.get_string(row);
    }
    out.append_string(masked);
  };
  return site.make_row_builder_expr(StringType, body, false);
}

}  // namespace

void register_string_misc_functions(FunctionRegistry& registry) {
  registry.add_scalar("soundex", [](string_view text) { return compute_soundex(text); });
  registry.add_scalar("luhn_check", [](string_view digits) { return passes_luhn_check(digits); });
  registry.add("jaro_winkler_similarity", 2, [](CallSite& site) {
    site.coerce_all(StringType);
    return site.make_expr(DoubleType,
                          make_row_kernel<string_view, string_view>(DoubleType, compute_jaro_winkler_similarity, false),
                          true);
  });
  registry.add_scalar("quote", [](string_view text) { return "'" + absl::StrReplaceAll(text, {{"'", "\\'"}}) + "'"; });
  registry.add_scalar("reverse", [](string_view text) {
    std::u32string characters = to_code_points(text);
    std::ranges::reverse(characters);
    return to_utf8(characters);
  });
  registry.add_scalar("reverse", [](Bytes bytes) { return Binary{std::string(bytes.rbegin(), bytes.rend())}; });
  registry.add("mask", 5, bind_mask)
      .set_default_args({make_string_literal("X"), make_string_literal("x"), make_string_literal("n"),
                         make_null_literal(StringType)});
}

}  // namespace tenon
