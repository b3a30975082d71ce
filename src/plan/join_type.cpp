#include "plan/join_type.hpp"

#include <array>

#include <absl/strings/str_replace.h>
#include "common/errors.hpp"
#include "common/strings.hpp"

namespace tenon {

std::string_view get_join_type_name(JoinType type) {
  static constexpr std::array<std::string_view, 9> kNames{
      "Inner", "LeftOuter", "RightOuter", "FullOuter", "LeftSemi", "LeftAnti", "Mark", "LeftSingle", "MatchCount"};
  return kNames[static_cast<std::size_t>(type)];
}

std::string_view get_as_of_direction_name(AsOfDirection direction) {
  return std::array{"backward", "forward", "nearest"}[static_cast<std::size_t>(direction)];
}

AsOfDirection parse_as_of_direction(std::string_view name) {
  for (const auto direction : {AsOfDirection::Backward, AsOfDirection::Forward, AsOfDirection::Nearest}) {
    if (equals_ignoring_case(name, get_as_of_direction_name(direction))) return direction;
  }
  throw_error("AS_OF_JOIN.UNSUPPORTED_DIRECTION", "There is no direction '{}'. Use backward, forward or nearest.",
              truncate_for_message(name));
}

std::string normalize_contract_name(std::string_view spelling) {
  const std::string name = absl::StrReplaceAll(to_ascii_lower(trim_whitespace(spelling)),
                                               {{"_to_", ":"}, {"many", "m"}, {"one", "1"}, {"n", "m"}, {"_", "-"}});
  for (const char* canonical_name : {"1:1", "m:1", "1:m", "m:m", "left-matched", "right-matched"}) {
    if (name == canonical_name) return name;
  }
  throw_error("INVALID_JOIN_CONTRACT", "There is no contract '{}'. Use 1:1, m:1, 1:m, left-matched or right-matched.",
              truncate_for_message(spelling));
}

JoinType parse_join_type(std::string_view name) {
  std::string key = to_ascii_lower(name);
  std::erase(key, '_');
  if (key == "inner" || key == "cross") return JoinType::Inner;
  if (key == "left" || key == "leftouter") return JoinType::Left;
  if (key == "right" || key == "rightouter") return JoinType::Right;
  if (key == "outer" || key == "full" || key == "fullouter") return JoinType::Full;
  if (key == "semi" || key == "leftsemi") return JoinType::Semi;
  if (key == "anti" || key == "leftanti") return JoinType::Anti;
  throw_error("UNSUPPORTED_JOIN_TYPE",
              "Unsupported join type '{}'. Use inner, left, right, full, left_semi, left_anti or cross.",
              truncate_for_message(name));
}

}  // namespace tenon
