#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "support/random_tables.hpp"

// Aggregates whose input is ordered, has several DISTINCT calls, or exceeds the memory limit.
namespace tenon::test {
namespace {

/// The rows id = 0, 1, ..., with the key k = id * kMultiplier % key_count and the value v = id * id % value_count.
struct KeyedRows {
  static constexpr int kMultiplier = 7919;

  explicit KeyedRows(RandomGenerator& generator)
      : row_count(static_cast<int>(generator.next_index(generator.choose({5U, 400U})))),
        key_count(generator.choose({1, 3, 40, 300})),
        value_count(generator.choose({2, 11, 251})) {}

  int get_key(int id) const { return id * kMultiplier % key_count; }
  int get_value(int id) const { return id * id % value_count; }
  std::string to_sql() const {
    return fmt::format("(SELECT id, id * {} % {} AS k, id * id % {} AS v FROM range({}))", kMultiplier, key_count,
                       value_count, row_count);
  }

  int row_count;
  int key_count;
  int value_count;
};

std::vector<int> remove_duplicates(const std::vector<int>& values) {
  std::vector<int> distinct_values;
  for (const int value : values) {
    if (!std::ranges::contains(distinct_values, value)) distinct_values.push_back(value);
  }
  return distinct_values;
}

RC_GTEST_PROP(AggregateProperty, SortedInputOrdersGroupsAndTheirRows, ()) {
  RandomGenerator generator(generate_seed());
  const KeyedRows rows(generator);
  std::vector<int> keys;
  std::map<int, std::vector<int>> values_by_key;
  for (int id = rows.row_count - 1; id >= 0; --id) {
    keys.push_back(rows.get_key(id));
    values_by_key[keys.back()].push_back(rows.get_value(id));
  }
  Lines expected;
  for (const int key : remove_duplicates(keys)) {
    const std::vector<int>& values = values_by_key[key];
    const std::vector<int> distinct_values = remove_duplicates(values);
    expected.push_back(fmt::format("{},{},{},[{}],[{}],{}", key, values.front(), values.back(), fmt::join(values, ", "),
                                   fmt::join(distinct_values, ", "), distinct_values.back()));
  }
  const DataFrame groups = generator.make_random_session().sql(
      fmt::format("SELECT k, first(v), last(v), collect_list(v), collect_list(DISTINCT v), last(DISTINCT v) "
                  "FROM (SELECT * FROM {} ORDER BY id DESC) GROUP BY k",
                  rows.to_sql()));
  RC_ASSERT(collect_lines(groups) == expected);
}

RC_GTEST_PROP(AggregateProperty, SortedInputOrdersTheRowsOfAGlobalAggregate, ()) {
  RandomGenerator generator(generate_seed());
  const KeyedRows rows(generator);
  std::vector<int> ids(static_cast<std::size_t>(rows.row_count));
  std::iota(ids.begin(), ids.end(), 0);
  std::ranges::stable_sort(ids, {}, [&](int id) { return rows.get_key(id); });
  const DataFrame list = generator.make_random_session().sql(
      fmt::format("SELECT collect_list(id) FROM (SELECT * FROM {} ORDER BY k)", rows.to_sql()));
  RC_ASSERT(collect_lines(list) == Lines{fmt::format("[{}]", fmt::join(ids, ", "))});
}

RC_GTEST_PROP(AggregateProperty, SeveralDistinctCallsMatchSets, ()) {
  struct Group {
    std::set<int> values;
    std::set<std::pair<int, int>> pairs;
    std::set<int> filtered_values;
    int row_count = 0;
  };
  RandomGenerator generator(generate_seed());
  const KeyedRows rows(generator);
  const bool has_key = !generator.one_in(3);
  const bool counts_rows = generator.one_in(2);
  std::map<int, Group> groups;
  if (!has_key) groups[0] = {};
  for (int id = 0; id < rows.row_count; ++id) {
    Group& group = groups[has_key ? rows.get_key(id) : 0];
    const int value = rows.get_value(id);
    if (value != 1) group.values.insert(value);
    group.pairs.emplace(value, id % 3);
    if (id > 100) group.filtered_values.insert(value);
    ++group.row_count;
  }
  Lines expected;
  for (const auto& [key, group] : groups) {
    const std::set<int>& filtered = group.filtered_values;
    expected.push_back(
        fmt::format("{},{},{},{},{}", key, group.values.size(), group.pairs.size(),
                    filtered.empty() ? "NULL" : std::to_string(std::reduce(filtered.begin(), filtered.end())),
                    counts_rows ? group.row_count : 0));
  }
  const DataFrame totals = generator.make_random_session().sql(fmt::format(
      "SELECT {}, count(DISTINCT nullif(v, 1)), count(DISTINCT concat('a string on the heap ', v), id % 3), "
      "sum(DISTINCT v) FILTER (WHERE id > 100), {} FROM {} {}",
      has_key ? "k" : "0", counts_rows ? "count(*)" : "0", rows.to_sql(), has_key ? "GROUP BY k" : ""));
  RC_ASSERT(sort_lines(collect_lines(totals)) == sort_lines(expected));
}

TEST(Aggregate, LargeGroupAmongSmallOnesIsPartitionedUntilItIsAlone) {
  for (const int thread_count : {1, 3, 16}) {
    const SparkSession spark = make_session(thread_count, 16);
    spark.conf().set("spark.tenon.memoryLimit", "400k");
    EXPECT_EQ(
        collect_lines(spark.sql("SELECT count(*), max(size(ids)), sum(size(ids)) FROM (SELECT collect_list(id) AS "
                                "ids FROM range(20000) GROUP BY if(id % 4 = 0, id, -1))")),
        Lines{"5001,15000,20000"});
  }
}

}  // namespace
}  // namespace tenon::test
