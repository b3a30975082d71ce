#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "support/random_tables.hpp"

// Windows over partitions that are small, or large enough for all workers to share, against a naive model.
namespace tenon::test {
namespace {

struct ModelRow {
  int id;
  int order_key;
  std::optional<int> value;
};

using Partition = std::vector<ModelRow>;

std::string format_value(std::optional<int> value) { return value ? std::to_string(*value) : "NULL"; }

/// Compares `calls` over the window `w` with `format_results(partition, index)` for each row of a random table.
void check_window(RandomGenerator& generator, const std::string& calls,
                  const std::function<std::string(const Partition&, int)>& format_results) {
  const auto row_count = static_cast<int>(generator.next_index(generator.choose({6U, 250U})));
  const int partition_count = generator.choose({1, 1, 2, 30});
  const int order_key_count = generator.choose({1, 4, 60, 1009});
  const int null_period = generator.choose({1, 2, 50});
  // Partition 0 has at least half of the rows.
  std::map<int, Partition> partitions;
  for (int id = 0; id < row_count; ++id) {
    partitions[id % 2 * (id / 2 % partition_count)].push_back(
        {.id = id,
         .order_key = id * 7919 % order_key_count,
         .value = id / 5 % null_period == 0 ? std::nullopt : std::optional(id % 17)});
  }
  Lines expected;
  for (auto& [key, partition] : partitions) {
    std::ranges::stable_sort(partition, {}, &ModelRow::order_key);
    for (int i = 0; i < std::ssize(partition); ++i)
      expected.push_back(fmt::format("{},{}", partition[static_cast<std::size_t>(i)].id, format_results(partition, i)));
  }
  const std::string sql = fmt::format(
      "SELECT id, {} FROM (SELECT id, id % 2 * (id DIV 2 % {}) AS p, id * 7919 % {} AS o, "
      "if(id DIV 5 % {} = 0, NULL, id % 17) AS v FROM range({})) WINDOW w AS (PARTITION BY p ORDER BY o)",
      calls, partition_count, order_key_count, null_period, row_count);
  RC_ASSERT(collect_lines(generator.make_random_session().sql(sql)) == expected);
}

/// Returns the non-NULL value `offset` steps from `index`, counting only such values.
std::optional<int> find_non_null(const Partition& partition, int index, int offset) {
  const int step = offset > 0 ? 1 : -1;
  for (index += step; index >= 0 && index < std::ssize(partition); index += step) {
    const std::optional<int> value = partition[static_cast<std::size_t>(index)].value;
    if (value) offset -= step;
    if (offset == 0) return value;
  }
  return std::nullopt;
}

RC_GTEST_PROP(WindowProperty, RanksMatchCounts, ()) {
  RandomGenerator generator(generate_seed());
  check_window(
      generator,
      "row_number() OVER w, rank() OVER w, dense_rank() OVER w, int(1000 * cume_dist() OVER w), ntile(2) OVER w",
      [](const Partition& partition, int index) {
        const int key = partition[static_cast<std::size_t>(index)].order_key;
        std::set<int> lower_keys;
        int lower_count = 0;
        for (const ModelRow& row : partition) {
          if (row.order_key >= key) break;
          lower_keys.insert(row.order_key);
          ++lower_count;
        }
        const auto peer_count = std::ranges::count(partition, key, &ModelRow::order_key);
        const double fraction = static_cast<double>(lower_count + peer_count) / static_cast<double>(partition.size());
        return fmt::format("{},{},{},{},{}", index + 1, lower_count + 1, lower_keys.size() + 1,
                           static_cast<int>(1000 * fraction), 2 * index < std::ssize(partition) ? 1 : 2);
      });
}

RC_GTEST_PROP(WindowProperty, LeadAndLagFindDistantRows, ()) {
  RandomGenerator generator(generate_seed());
  const int offset = generator.choose({1, 3, 70});
  const std::string calls = fmt::format(
      "lag(v, {0}) OVER w, lead(v, {0}, -id) OVER w, lag(v, {0}) IGNORE NULLS OVER w, lead(v + 0, {0}) IGNORE NULLS "
      "OVER w",
      offset);
  check_window(generator, calls, [&](const Partition& partition, int index) {
    const auto get_value = [&](int row, std::optional<int> default_value) {
      return row >= 0 && row < std::ssize(partition) ? partition[static_cast<std::size_t>(row)].value : default_value;
    };
    return fmt::format("{},{},{},{}", format_value(get_value(index - offset, std::nullopt)),
                       format_value(get_value(index + offset, -partition[static_cast<std::size_t>(index)].id)),
                       format_value(find_non_null(partition, index, -offset)),
                       format_value(find_non_null(partition, index, offset)));
  });
}

RC_GTEST_PROP(WindowProperty, CallsSeeExactlyTheirFrames, ()) {
  RandomGenerator generator(generate_seed());
  const bool is_row_frame = generator.one_in(2);
  const int preceding = generator.choose({0, 2, 45, 5000});
  const int following = generator.choose({0, 1, 30, 5000});
  const std::string calls = fmt::format(
      "count(v) FILTER (WHERE id % 3 > 0) {0}, collect_list(v) {0}, last(id) {0}, nth_value(v, 2) IGNORE NULLS {0}",
      fmt::format("OVER (PARTITION BY p ORDER BY o {} BETWEEN {} PRECEDING AND {} FOLLOWING)",
                  is_row_frame ? "ROWS" : "RANGE", preceding, following));
  check_window(generator, calls, [&](const Partition& partition, int index) {
    const int key = partition[static_cast<std::size_t>(index)].order_key;
    std::vector<int> values;
    int filtered_count = 0;
    int last_id = 0;
    for (int i = 0; i < std::ssize(partition); ++i) {
      const ModelRow& row = partition[static_cast<std::size_t>(i)];
      const int distance = is_row_frame ? i - index : row.order_key - key;
      if (distance < -preceding || distance > following) continue;
      last_id = row.id;
      if (row.value) values.push_back(*row.value);
      if (row.value && row.id % 3 > 0) ++filtered_count;
    }
    return fmt::format("{},[{}],{},{}", filtered_count, fmt::join(values, ", "), last_id,
                       values.size() > 1 ? std::to_string(values[1]) : "NULL");
  });
}

}  // namespace
}  // namespace tenon::test
