#include "plan/grouping_sets.hpp"

#include "common/errors.hpp"

namespace tenon {

constexpr std::size_t kMaxGroupingSets = 4096;

GroupingSets make_cross_product(const GroupingSets& left, const GroupingSets& right) {
  if (left.size() * right.size() > kMaxGroupingSets) {
    throw_error("GROUPING_SIZE_LIMIT_EXCEEDED", "A query can have at most {} grouping sets.", kMaxGroupingSets);
  }
  GroupingSets sets;
  for (const auto& first : left) {
    for (const auto& second : right) {
      sets.push_back(first);
      sets.back().insert(sets.back().end(), second.begin(), second.end());
    }
  }
  return sets;
}

GroupingSets expand_rollup_or_cube(const GroupingSets& key_groups, bool is_cube) {
  GroupingSets sets{{}};
  for (const auto& key_group : key_groups) {
    if (is_cube) {
      sets = make_cross_product(sets, {key_group, {}});
    } else {
      sets.insert(sets.begin(), make_cross_product({sets.front()}, {key_group})[0]);
    }
  }
  return sets;
}

GroupingSets expand_rollup_or_cube(std::size_t key_count, bool is_cube) {
  GroupingSets key_groups;
  while (key_groups.size() < key_count) key_groups.push_back({key_groups.size()});
  return expand_rollup_or_cube(key_groups, is_cube);
}

}  // namespace tenon
