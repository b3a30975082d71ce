#include "plan/nearest_join.hpp"

#include "common/errors.hpp"
#include "common/strings.hpp"

namespace tenon::ast {
namespace {

JoinType parse_nearest_join_type(std::string_view join_type) {
  std::string name = to_ascii_lower(join_type);
  std::erase(name, '_');
  if (name == "inner") return JoinType::Inner;
  if (name == "left" || name == "leftouter") return JoinType::Left;
  throw_parameterized_error("NEAREST_BY_JOIN.UNSUPPORTED_JOIN_TYPE",
                            "The type of a nearest join must be one of {supported}, but is '{joinType}'.",
                            {{"joinType", std::string(join_type)}, {"supported", "'INNER', 'LEFT OUTER'"}});
}

}  // namespace

Join make_nearest_join(ExprPtr ranking, std::int64_t match_count, std::string_view mode, std::string_view direction,
                       std::string_view join_type) {
  const JoinType type = parse_nearest_join_type(join_type);
  if (match_count < 1 || match_count > kMaxNearestMatchCount) {
    throw_parameterized_error(
        "NEAREST_BY_JOIN.NUM_RESULTS_OUT_OF_RANGE", "`numResults` must be from {min} to {max}, but is {numResults}.",
        {{"numResults", std::to_string(match_count)}, {"min", "1"}, {"max", std::to_string(kMaxNearestMatchCount)}});
  }
  if (!equals_ignoring_case(mode, "approx") && !equals_ignoring_case(mode, "exact")) {
    throw_parameterized_error("NEAREST_BY_JOIN.UNSUPPORTED_MODE", "`mode` must be one of {supported}, but is '{mode}'.",
                              {{"mode", std::string(mode)}, {"supported", "'approx', 'exact'"}});
  }
  const bool is_similarity = equals_ignoring_case(direction, "similarity");
  if (!is_similarity && !equals_ignoring_case(direction, "distance")) {
    throw_parameterized_error("NEAREST_BY_JOIN.UNSUPPORTED_DIRECTION",
                              "`direction` must be one of {supported}, but is '{direction}'.",
                              {{"direction", std::string(direction)}, {"supported", "'distance', 'similarity'"}});
  }
  return {.type = type,
          .nearest = Nearest{.ranking = std::move(ranking),
                             .is_similarity = is_similarity,
                             .match_count = static_cast<std::size_t>(match_count)}};
}

}  // namespace tenon::ast
