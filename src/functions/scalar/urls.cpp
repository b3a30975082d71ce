#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "functions/register_functions.hpp"
#include "functions/registry.hpp"
#include "functions/scalar/regex.hpp"

namespace tenon {
namespace {

using std::string_view;

std::string url_encode(string_view text) {
  std::string out;
  for (const char c : text) {
    if (absl::ascii_isalnum(c) || string_view(".-*_ ").find(c) != string_view::npos) {
      out += c == ' ' ? '+' : c;
    } else {
      out += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return out;
}

bool has_invalid_escape(string_view text) {
  return Regex::get_compiled("%(?![0-9A-Fa-f]{2})", "url_decode").find(text);
}

std::optional<std::string> url_decode(string_view text, bool throws_on_error) {
  if (!has_invalid_escape(text))
    return to_utf8(to_code_points(decode_percent_escapes(absl::StrReplaceAll(text, {{"+", " "}}))));
  if (throws_on_error)
    throw_error("CANNOT_DECODE_URL", "The URL '{}' has a % that is not followed by two hexadecimal digits.",
                truncate_for_message(text));
  return std::nullopt;
}

/// The grammar of java.net.URI. Each group has the name of the part that it finds. An authority that is not a valid
/// host name or address has no HOST, and a URI such as mailto:a@b has only a PROTOCOL and a REF.
constexpr string_view kUriPattern = R"((?x)
    \A (?! .* [\p{Cc}\p{Z}"<>\\^`{|}] )
    (?: (?<PROTOCOL> \p{Alpha} [\p{Alnum}+.-]* ) : (?= [^\#] ) | (?! [^/?\#]* : ) )
    (?: (?<= : ) [^/\#] [^\#]*
      | (?: // (?! \z )
            (?<AUTHORITY>
                (?: (?<USERINFO> [^/?\#@\[\]]* ) @ )?
                (?<HOST> \[ [\p{XDigit}:.]+ (?: % [\w.]+ )? \]
                  | (?: (?: 25[0-5] | 2[0-4]\d | [01]?\d?\d ) \. ){3} (?: 25[0-5] | 2[0-4]\d | [01]?\d?\d )
                  | (?: (?: \p{Alnum} [\p{Alnum}-]*+ (?<! - ) \. )+ (?= \p{Alpha} ) )? \p{Alnum} [\p{Alnum}-]*+ (?<! - ) \.? )
                (?: : \d* )?
              | [^/?\#\[\]]+ )?
            (?! [^/?\#] )
          | (?! // ) )
        (?<FILE> (?<PATH> [^?\#\[\]]* ) (?: \? (?<QUERY> [^\#]* ) )? ) )
    (?: \# (?<REF> [^\#]* ) )? \z)";

std::optional<string_view> extract_url_part(string_view url, string_view part, bool throws_on_error) {
  if (!has_invalid_escape(url)) {
    Regex& uri_regex = Regex::get_compiled(kUriPattern, "parse_url");
    const auto group = uri_regex.find_group_index(std::string(part));
    if (uri_regex.find(url)) return group ? uri_regex.get_group(url, *group) : std::nullopt;
  }
  if (throws_on_error)
    throw_error("INVALID_URL", "The URL '{}' is invalid. Use `try_parse_url` to get NULL instead.",
                truncate_for_message(url));
  return std::nullopt;
}

/// As in Spark, `key` is a regular expression.
std::optional<string_view> extract_query_value(string_view url, string_view part, string_view key,
                                               bool throws_on_error) {
  const auto query = part == "QUERY" ? extract_url_part(url, part, throws_on_error) : std::nullopt;
  if (!query) return std::nullopt;
  Regex& parameter_regex = Regex::get_compiled(fmt::format("(&|^){}=([^&]*)", key), "parse_url");
  return parameter_regex.find(*query) ? parameter_regex.get_group(*query, 2) : std::nullopt;
}

}  // namespace

void register_url_functions(FunctionRegistry& registry) {
  registry.add_scalar("url_encode", [](string_view text) { return url_encode(text); });
  registry.add_scalar("url_decode", [](string_view text) { return url_decode(text, true); });
  registry.add_scalar("try_url_decode", [](string_view text) { return url_decode(text, false); });
  registry.add_scalar("parse_url", [](const FunctionContext& session, string_view url, string_view part) {
    return extract_url_part(url, part, session.ansi);
  });
  registry.add_scalar("parse_url", [](const FunctionContext& session, string_view url, string_view part,
                                      string_view key) { return extract_query_value(url, part, key, session.ansi); });
  registry.add_scalar("try_parse_url",
                      [](string_view url, string_view part) { return extract_url_part(url, part, false); });
  registry.add_scalar("try_parse_url", [](string_view url, string_view part, string_view key) {
    return extract_query_value(url, part, key, false);
  });
}

}  // namespace tenon
