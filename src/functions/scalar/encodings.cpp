#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <charconv>
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "functions/register_functions.hpp"
#include "functions/registry.hpp"
#include "functions/scalar/arithmetic.hpp"

// Conversions between strings, binary values and numbers in other bases.
namespace tenon {
namespace {

using std::string_view;

std::string to_hex(string_view bytes) { return to_ascii_upper(absl::BytesToHexString(bytes)); }

std::optional<Binary> decode_hex(string_view text) {
  Binary result;
  return absl::HexStringToBytes(std::string(text.size() % 2, '0').append(text), &result.bytes) ? std::optional(result)
                                                                                               : std::nullopt;
}

/// Breaks the output into lines of 76 characters, as MIME does.
std::string encode_base64(string_view bytes) {
  std::string text;
  for (std::size_t offset = 0; offset < bytes.size(); offset += 57)
    text.append(offset > 0 ? "\r\n" : "").append(absl::Base64Escape(bytes.substr(offset, 57)));
  return text;
}

/// Unless `is_strict` is set, characters outside the alphabet are skipped.
std::optional<Binary> decode_base64(string_view text, bool is_strict) {
  const string_view padding = text.substr(std::min(text.find('='), text.size()));
  if (is_strict && padding.find_first_not_of('=') != string_view::npos) return std::nullopt;
  std::string characters(text);
  std::erase_if(characters, [&](char c) {
    return is_strict ? absl::ascii_isspace(c) : !absl::ascii_isalnum(c) && c != '+' && c != '/' && c != '=';
  });
  Binary result;
  return absl::Base64Unescape(characters, &result.bytes) ? std::optional(result) : std::nullopt;
}

constexpr string_view kBase32Alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
constexpr int kBase32BitCount = 5;

/// The result is in the scratch string.
string_view encode_base32(string_view bytes) {
  constexpr std::size_t kGroupLength = 8;
  std::string& text = get_scratch_string();
  std::uint32_t bits = 0;
  int bit_count = 0;
  for (const char byte : bytes) {
    bits = bits << 8 | static_cast<std::uint8_t>(byte);
    for (bit_count += 8; bit_count >= kBase32BitCount; bit_count -= kBase32BitCount)
      text.push_back(kBase32Alphabet[(bits >> (bit_count - kBase32BitCount)) % kBase32Alphabet.size()]);
  }
  if (bit_count > 0) text.push_back(kBase32Alphabet[(bits << (kBase32BitCount - bit_count)) % kBase32Alphabet.size()]);
  return text.append((kGroupLength - text.size() % kGroupLength) % kGroupLength, '=');
}

/// Skips characters outside the alphabet, and stops at padding. The result is in the scratch string.
Bytes decode_base32(string_view text) {
  std::string& bytes = get_scratch_string();
  std::uint32_t bits = 0;
  int bit_count = 0;
  for (const char c : text.substr(0, text.find('='))) {
    if (!is_letter(c) && (c < '2' || c > '7')) continue;
    bits = bits << kBase32BitCount | (is_letter(c) ? absl::ascii_toupper(c) - 'A' : c - '2' + 26);
    bit_count += kBase32BitCount;
    if (bit_count < 8) continue;
    bit_count -= 8;
    bytes.push_back(static_cast<char>(bits >> bit_count));
  }
  // As in Apache Commons Codec, a last group of one character gives a byte.
  if (bit_count == kBase32BitCount) bytes.push_back(static_cast<char>(bits >> 2));
  return Bytes(bytes);
}

std::optional<Binary> to_binary(string_view text, string_view format, bool throws_on_error) {
  const std::string name = to_ascii_lower(format);
  if (name == "utf-8" || name == "utf8") return Binary{std::string(text)};
  if (name != "hex" && name != "base64" && throws_on_error)
    throw_error("DATATYPE_MISMATCH.INVALID_ARG_VALUE",
                "The parameter `format` of `to_binary` must be 'hex', 'utf-8' or 'base64', but is '{}'.",
                truncate_for_message(format));
  auto result = name == "hex" ? decode_hex(text) : name == "base64" ? decode_base64(text, true) : std::nullopt;
  if (!result && throws_on_error)
    throw_error("CONVERSION_INVALID_INPUT", "The value '{}' is not valid {}. Use `try_to_binary` to get NULL instead.",
                truncate_for_message(text), name);
  return result;
}

/// Treats the number as an unsigned 64-bit integer, unless `to_base` is negative.
std::optional<std::string> convert_base(const FunctionContext& session, string_view text, std::int32_t from_base,
                                        std::int32_t to_base) {
  text = trim_whitespace(text);
  if (from_base < 2 || from_base > 36 || to_base < -36 || to_base > 36 || std::abs(to_base) < 2 || text.empty())
    return std::nullopt;
  bool is_negative = text.starts_with('-');
  std::uint64_t value = 0;
  if (std::from_chars(text.data() + is_negative, text.data() + text.size(), value, from_base).ec ==
      std::errc::result_out_of_range) {
    if (session.ansi) throw_overflow("BIGINT");
    value = UINT64_MAX;
  }
  const bool has_sign_bit = value >> 63;
  if (is_negative && to_base > 0) value = has_sign_bit ? UINT64_MAX : -value;
  if (to_base < 0 && has_sign_bit) value = -value;
  is_negative = to_base < 0 && (is_negative || has_sign_bit);
  char digits[64];
  return (is_negative ? "-" : "") +
         to_ascii_upper({digits, std::to_chars(digits, std::end(digits), value, std::abs(to_base)).ptr});
}

ExprPtr bind_base64(CallSite& site) {
  site.coerce(0, BinaryType);
  const auto encode = [is_chunked = site.settings.get_bool("spark.sql.chunkBase64String.enabled")](string_view bytes) {
    return is_chunked ? encode_base64(bytes) : absl::Base64Escape(bytes);
  };
  return site.make_expr(StringType, make_row_kernel<string_view>(StringType, encode));
}

/// Encodes `text`, with a question mark for each character that `charset` lacks.
std::string encode_with_replacement(string_view text, const std::string& charset) {
  std::string encodable;
  for (const char32_t code_point : to_code_points(text)) {
    const std::string character = to_utf8({&code_point, 1});
    const bool is_encodable =
        convert_charset(*convert_charset(character, "UTF-8", charset), charset, "UTF-8") == character;
    encodable += is_encodable ? character : "?";
  }
  return *convert_charset(encodable, "UTF-8", charset);
}

/// The body of `encode` and `decode`.
struct Transcoder {
  std::string operator()(string_view bytes, string_view charset) const {
    static constexpr string_view kCharsets[] = {"US-ASCII", "ISO-8859-1", "UTF-8", "UTF-16BE",
                                                "UTF-16LE", "UTF-16",     "UTF-32"};
    std::string name = to_ascii_upper(charset);
    const bool is_known = std::ranges::contains(kCharsets, name) ||
                          (allows_any_charset && !name.empty() && convert_charset(" ", "UTF-8", name));
    if (!is_known)
      throw_error("INVALID_PARAMETER_VALUE.CHARSET", "The parameter `charset` must be one of {}, but is '{}'.",
                  fmt::join(kCharsets, ", "), truncate_for_message(charset));
    // Java writes these big-endian, and only UTF-16 with a byte order mark.
    const string_view byte_order_mark = is_encode && name == "UTF-16" && !bytes.empty() ? "\xFE\xFF" : "";
    if (is_encode && (name == "UTF-16" || name == "UTF-32")) name += "BE";
    const std::string source_charset = is_encode ? "UTF-8" : name;
    const std::string target_charset = is_encode ? name : "UTF-8";
    std::string result = *convert_charset(bytes, source_charset, target_charset);
    const bool is_lossy = is_encode         ? convert_charset(result, target_charset, source_charset) != bytes
                          : name == "UTF-8" ? !is_valid_utf8(bytes)
                                            : result.find("\uFFFD") != std::string::npos;
    if (is_lossy && !replaces_invalid)
      throw_error("MALFORMED_CHARACTER_CODING", "The value has characters that are not valid in {}.",
                  truncate_for_message(charset));
    if (is_lossy && is_encode) result = name == "UTF-8" ? std::string(bytes) : encode_with_replacement(bytes, name);
    return std::string(byte_order_mark) + result;
  }

  bool is_encode;
  bool allows_any_charset;
  bool replaces_invalid;
};

ExprPtr bind_transcode(CallSite& site) {
  const Transcoder transcode{.is_encode = site.name == "encode",
                             .allows_any_charset = site.settings.get_bool("spark.sql.legacy.javaCharsets"),
                             .replaces_invalid = site.settings.get_bool("spark.sql.legacy.codingErrorAction")};
  site.coerce(0, transcode.is_encode ? StringType : BinaryType);
  site.coerce(1, StringType);
  const DataType type = transcode.is_encode ? BinaryType : StringType;
  return site.make_expr(type, make_row_kernel<string_view, string_view>(type, transcode));
}

/// Oracle's decode(value, search, result, ..., default).
ExprPtr bind_decode_case(CallSite& site) {
  Exprs branches(site.args.begin() + 1, site.args.end());
  for (std::size_t i = 0; i + 1 < branches.size(); i += 2) branches[i] = site.call("<=>", {site.args[0], branches[i]});
  if (branches.size() % 2 == 0) branches.push_back(make_null_literal(StringType));
  return site.call("when", std::move(branches));
}

}  // namespace

void register_encoding_functions(FunctionRegistry& registry) {
  registry.add_scalar("hex", [](std::int64_t value) { return fmt::format("{:X}", static_cast<std::uint64_t>(value)); });
  registry.add_scalar("hex", [](string_view text) { return to_hex(text); });
  registry.add_scalar("hex", [](Bytes bytes) { return to_hex(bytes); });
  registry.add_scalar("unhex", [](string_view text) { return decode_hex(text); });
  registry.add_scalar("bin", [](std::int64_t value) { return fmt::format("{:b}", static_cast<std::uint64_t>(value)); });
  registry.add_scalar("conv", [](const FunctionContext& session, string_view text, std::int32_t from, std::int32_t to) {
    return convert_base(session, text, from, to);
  });
  registry.add_scalar("ascii", [](string_view text) {
    return text.empty() ? 0
                        : static_cast<std::int32_t>(to_code_points(text.substr(0, get_character_offset(text, 1)))[0]);
  });
  registry.add_scalar("chr char", [](std::int64_t code) {
    return code < 0 ? std::string() : to_utf8(std::u32string(1, static_cast<char32_t>(code % 256)));
  });
  registry.add_scalar("to_base32", [](Bytes bytes) { return encode_base32(bytes); });
  registry.add_scalar("from_base32", [](string_view text) { return decode_base32(text); });
  registry.add("base64", 1, bind_base64);
  registry.add_scalar("unbase64", [](string_view text) {
    if (auto bytes = decode_base64(text, false)) return *std::move(bytes);
    throw_error("CONVERSION_INVALID_INPUT", "The value '{}' is not valid base64.", truncate_for_message(text));
  });
  registry.add_scalar("to_binary", [](string_view text) { return to_binary(text, "hex", true); });
  registry.add_scalar("to_binary", [](string_view text, string_view format) { return to_binary(text, format, true); });
  registry.add_scalar("try_to_binary", [](string_view text) { return to_binary(text, "hex", false); });
  registry.add_scalar("try_to_binary",
                      [](string_view text, string_view format) { return to_binary(text, format, false); });
  registry.add("encode decode", 2, bind_transcode);
  registry.add("decode", {3, Arity::kUnbounded}, bind_decode_case);
  registry.add_scalar("is_valid_utf8", [](string_view text) { return is_valid_utf8(text); });
  registry.add_scalar("make_valid_utf8", [](string_view text) { return to_utf8(to_code_points(text)); });
  registry.add_scalar("try_validate_utf8",
                      [](string_view text) { return is_valid_utf8(text) ? std::optional(text) : std::nullopt; });
  registry.add_scalar("validate_utf8", [](string_view text) {
    if (!is_valid_utf8(text))
      throw_error("INVALID_UTF8_STRING", "The bytes {} are not valid UTF-8.", truncate_for_message(to_hex(text)));
    return text;
  });
}

}  // namespace tenon
