#include "common/json_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "common/json_string.hpp"

namespace tenon {

std::string to_json_string(std::string_view text) {
  std::string out;
  append_json_string(out, text);
  return out;
}

std::string to_json_object(const JsonMembers& members) {
  const auto format_member = [](const auto& member) { return to_json_string(member.first) + ":" + member.second; };
  return fmt::format("{{{}}}", fmt::join(members | std::views::transform(format_member), ","));
}

std::string to_json_array(const std::vector<std::string>& elements) {
  return fmt::format("[{}]", fmt::join(elements, ","));
}

std::string to_json_string_array(const std::vector<std::string>& strings) {
  return to_json_array(strings | std::views::transform(to_json_string) | std::ranges::to<std::vector>());
}

}  // namespace tenon
