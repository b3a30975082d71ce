#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tenon {

enum class JoinType : std::uint8_t {
  /// With no condition, a cross join.
  Inner,
  Left,
  Right,
  Full,
  Semi,
  Anti,
  /// Emits each left row once, with a boolean column that is true if it has a match. For EXISTS and IN.
  Mark,
  /// A left join in which a second match is an error. For scalar subqueries.
  Single,
  /// Emits each row of either side once, with NULLs for the other side and a column with its match count. A right row
  /// has the complement (~) of the count. For join reports and contracts.
  MatchCount,
};

/// Of the right rows whose time compares like this with a left row's, an as-of join takes the closest.
enum class AsOfDirection : std::uint8_t { Backward, Forward, Nearest };

/// Whether unmatched left rows are emitted with NULLs in the right columns.
inline bool is_right_nullable(JoinType type) {
  return type == JoinType::Left || type == JoinType::Full || type == JoinType::Single || type == JoinType::MatchCount;
}
inline bool is_left_nullable(JoinType type) {
  return type == JoinType::Right || type == JoinType::Full || type == JoinType::MatchCount;
}
inline bool outputs_right(JoinType type) {
  return type != JoinType::Semi && type != JoinType::Anti && type != JoinType::Mark;
}
/// Whether a left row that matches nothing affects the output.
inline bool keeps_unmatched_left(JoinType type) {
  return is_right_nullable(type) || type == JoinType::Anti || type == JoinType::Mark;
}

std::string_view get_join_type_name(JoinType type);
/// Any of Spark's spellings, such as "left_outer".
JoinType parse_join_type(std::string_view name);
AsOfDirection parse_as_of_direction(std::string_view name);
std::string_view get_as_of_direction_name(AsOfDirection direction);
/// Returns "1:1", "m:1", "1:m", "m:m", "left-matched" or "right-matched". Throws if `spelling` is none of these.
std::string normalize_contract_name(std::string_view spelling);

}  // namespace tenon
