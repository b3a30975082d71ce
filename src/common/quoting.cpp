#include "common/quoting.hpp"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <vector>

#include "common/strings.hpp"

namespace tenon {

std::string quote_if_needed(std::string_view name) {
  const bool is_plain = !name.empty() && !is_digit(name[0]) &&
                        std::ranges::all_of(name, [](char c) { return is_letter(c) || is_digit(c) || c == '_'; });
  return is_plain ? std::string(name) : quote_identifier(name);
}

std::string format_qualified_name(std::span<const std::string> parts) {
  std::vector<std::string> quoted_parts;
  for (const std::string& part : parts) quoted_parts.push_back(quote_if_needed(part));
  return join_strings(quoted_parts, ".");
}

std::string quote_string_literal(std::string_view text) {
  return "'" + absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"'", "\\'"}}) + "'";
}

}  // namespace tenon
