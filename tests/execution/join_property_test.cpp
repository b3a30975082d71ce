#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <set>

#include "common/strings.hpp"
#include "support/random_tables.hpp"
#include "support/support.hpp"

// Compares every join strategy with a nested loop. The inputs determine the strategy: a bitmap, a perfect hash table,
// packed or hashed keys in a bucket table, a range index, a disjunction index, or no index; unique or duplicate keys;
// either build side; in memory or spilled.
namespace tenon::test {
namespace {

struct Residual {
  const char* sql;
  bool (*evaluate)(int left, int right);
};

constexpr Residual kResiduals[] = {
    {"true", [](int, int) { return true; }},
    {"(l.id + r.id) % 3 = 0", [](int left, int right) { return (left + right) % 3 == 0; }},
    {"l.id < r.id", [](int left, int right) { return left < right; }},
    {"l.id % 2 = 0", [](int left, int) { return left % 2 == 0; }},
    {"r.id % 4 > 0", [](int, int right) { return right % 4 > 0; }},
    {"(l.id = 1 OR r.id = 2)", [](int left, int right) { return left == 1 || right == 2; }},
    {"l.id BETWEEN r.id - 2 AND r.id + 3", [](int left, int right) { return left >= right - 2 && left <= right + 3; }},
    {"abs(l.id - r.id) < 3", [](int left, int right) { return std::abs(left - right) < 3; }},
    {"l.id - r.id BETWEEN -1 AND 4", [](int left, int right) { return left - right >= -1 && left - right <= 4; }},
    // An index must not raise a division error for rows that the first condition rejects.
    {"l.id * r.id > 0 AND 100 DIV l.id > 100 DIV r.id",
     [](int left, int right) { return left * right > 0 && 100 / left > 100 / right; }},
};

bool evaluate_comparison(ValueIndex left, const std::string& comparison, ValueIndex right) {
  if (comparison == "<=>") return left == right;
  if (left == kNull || right == kNull) return false;
  return (left == right && comparison.ends_with('=')) || (left < right && comparison[0] == '<') ||
         (left > right && comparison[0] == '>');
}

struct Scenario {
  explicit Scenario(RandomGenerator& generator)
      : join_type(generator.choose<const char*>({"inner", "left", "right", "full", "semi", "anti"})) {
    const std::vector<const Domain*> key_domains = generator.choose_domains();
    left = generator.make_table(key_domains);
    right = generator.make_table(key_domains);
    const bool mostly_equal = generator.one_in(2);
    for (std::size_t i = 0; i < key_domains.size(); ++i) {
      operators.emplace_back(mostly_equal ? generator.choose<const char*>({"=", "=", "=", "<=>"})
                                          : generator.choose<const char*>({"=", "<", "<=", ">", ">="}));
    }
    first_disjunct = generator.one_in(3) ? generator.next_index(key_domains.size()) : key_domains.size();
    residual = generator.one_in(2) ? kResiduals[0] : kResiduals[generator.next_index(std::size(kResiduals))];
  }

  bool is_match(std::size_t left_row, std::size_t right_row) const {
    bool has_true_disjunct = first_disjunct == operators.size();
    for (std::size_t i = 0; i < operators.size(); ++i) {
      const bool is_satisfied = evaluate_comparison(left.rows[left_row][i], operators[i], right.rows[right_row][i]);
      if (i < first_disjunct && !is_satisfied) return false;
      has_true_disjunct |= i >= first_disjunct && is_satisfied;
    }
    return has_true_disjunct && residual.evaluate(static_cast<int>(left_row), static_cast<int>(right_row));
  }

  std::string to_sql_condition() const {
    Lines conjuncts;
    Lines disjuncts;
    for (std::size_t i = 0; i < operators.size(); ++i)
      (i < first_disjunct ? conjuncts : disjuncts).push_back(fmt::format("l.k{0} {1} r.k{0}", i, operators[i]));
    if (!disjuncts.empty()) conjuncts.push_back("(" + join_strings(disjuncts, " OR ") + ")");
    return join_strings(conjuncts, " AND ") + " AND " + residual.sql;
  }

  /// `left_lines` and `right_lines` are the formatted rows of each side.
  Lines compute_expected_lines(const Lines& left_lines, const Lines& right_lines) const {
    const std::string padding = join_strings(Lines(operators.size() + 1, "NULL"), ",");
    Lines lines;
    std::vector<bool> right_matched(right_lines.size());
    for (std::size_t i = 0; i < left_lines.size(); ++i) {
      bool matched = false;
      for (std::size_t j = 0; j < right_lines.size(); ++j) {
        if (!is_match(i, j)) continue;
        right_matched[j] = matched = true;
        if (join_type != "semi" && join_type != "anti") lines.push_back(left_lines[i] + "," + right_lines[j]);
      }
      if (join_type == (matched ? "semi" : "anti")) lines.push_back(left_lines[i]);
      if (!matched && (join_type == "left" || join_type == "full")) lines.push_back(left_lines[i] + "," + padding);
    }
    for (std::size_t j = 0; j < right_lines.size() && (join_type == "right" || join_type == "full"); ++j) {
      if (!right_matched[j]) lines.push_back(padding + "," + right_lines[j]);
    }
    return sort_lines(lines);
  }

  /// Returns how many rows of one side have at least one match, and how many have more than one.
  std::pair<std::int64_t, std::int64_t> count_matched_rows(bool is_left_side) const {
    std::pair<std::int64_t, std::int64_t> counts;
    for (std::size_t row = 0; row < (is_left_side ? left : right).rows.size(); ++row) {
      int match_count = 0;
      for (std::size_t other_row = 0; other_row < (is_left_side ? right : left).rows.size(); ++other_row)
        match_count += is_left_side ? is_match(row, other_row) : is_match(other_row, row);
      counts.first += match_count > 0;
      counts.second += match_count > 1;
    }
    return counts;
  }

  std::string join_type;
  ModelTable left;
  ModelTable right;
  std::vector<std::string> operators;
  /// The comparisons from this index on are combined with OR.
  std::size_t first_disjunct;
  Residual residual{};
};

void check_join(std::uint64_t seed, bool from_parquet) {
  RandomGenerator generator(seed);
  const SparkSession spark = generator.make_random_session();
  const Scenario scenario(generator);
  const TempDirectory directory;
  const auto make_input = [&](const ModelTable& table, const std::string& name) {
    if (!from_parquet) return table.to_dataframe(spark).alias(name);
    table.to_dataframe(spark).write().parquet(directory.get_path(name));
    return spark.read().parquet(directory.get_path(name)).alias(name);
  };
  const DataFrame joined =
      make_input(scenario.left, "l")
          .join(make_input(scenario.right, "r"), expr(scenario.to_sql_condition()), scenario.join_type);
  RC_LOG() << joined.schema().simpleString() << "\n" << joined.explainString();
  const Lines expected = scenario.compute_expected_lines(collect_lines(scenario.left.to_dataframe(spark)),
                                                         collect_lines(scenario.right.to_dataframe(spark)));
  RC_ASSERT(sort_lines(collect_lines(joined)) == expected);
  if (!generator.one_in(3)) return;

  const JoinReport::Join report = joined.joinReport().joins.at(0);
  RC_ASSERT(report.rowsOut == std::ssize(expected));
  RC_ASSERT(report.left.rows == std::ssize(scenario.left.rows));
  RC_ASSERT(report.right.rows == std::ssize(scenario.right.rows));
  RC_ASSERT(std::pair(report.left.matched, report.left.multiplied) == scenario.count_matched_rows(true));
  RC_ASSERT(std::pair(report.right.matched, report.right.multiplied) == scenario.count_matched_rows(false));
}

RC_GTEST_PROP(JoinProperty, FromMemory, ()) {
  for (int iteration = 0; iteration < 4; ++iteration) check_join(generate_seed(), false);
}

RC_GTEST_PROP(JoinProperty, FromParquet, ()) { check_join(generate_seed(), true); }

/// The last column is the time, and the others are keys.
struct AsOfScenario {
  explicit AsOfScenario(RandomGenerator& generator) {
    std::vector<const Domain*> key_domains = generator.choose_domains();
    options.direction = generator.choose<const char*>({"backward", "forward", "nearest"});
    // In these domains, the distance between values is proportional to the distance between their indices.
    const auto is_evenly_spaced = [](const Domain* domain) {
      return domain->values.size() == 300 && domain->type != "string";
    };
    while (options.direction == "nearest" && !is_evenly_spaced(key_domains.back()))
      key_domains.back() = &get_domains()[generator.next_index(get_domains().size())];
    left = generator.make_table(key_domains);
    right = generator.make_table(key_domains);
    options.how = generator.choose<const char*>({"inner", "left"});
    options.allowExactMatches = !generator.one_in(3);
    if (key_domains.back()->type == "smallint")
      options.tolerance = lit(tolerance = static_cast<int>(generator.next_index(40)));
    residual = kResiduals[generator.one_in(2) ? 0 : generator.next_index(std::size(kResiduals) - 1)];
    std::string condition = residual.sql;
    for (std::size_t i = 0; i + 1 < key_domains.size(); ++i) condition += fmt::format(" AND l.k{0} = r.k{0}", i);
    options.on = expr(condition);
  }

  std::optional<int> find_nearest_row(int row) const {
    const std::vector<ValueIndex>& left_values = left.rows[static_cast<std::size_t>(row)];
    std::optional<std::tuple<int, bool, int>> best_rank;
    for (int other_row = 0; other_row < std::ssize(right.rows); ++other_row) {
      const std::vector<ValueIndex>& right_values = right.rows[static_cast<std::size_t>(other_row)];
      const int time_difference = right_values.back() - left_values.back();
      if (std::ranges::count(left_values, kNull) > 0 || right_values.back() == kNull ||
          !std::equal(left_values.begin(), left_values.end() - 1, right_values.begin()) ||
          !residual.evaluate(row, other_row))
        continue;
      if ((time_difference == 0 && !options.allowExactMatches) ||
          (time_difference > 0 && options.direction == "backward") ||
          (time_difference < 0 && options.direction == "forward"))
        continue;
      if (std::abs(time_difference) + !options.allowExactMatches > tolerance) continue;
      const bool is_forward = time_difference > 0 || options.direction == "forward";
      const std::tuple rank{std::abs(time_difference), is_forward, is_forward ? other_row : -other_row};
      best_rank = std::min(best_rank.value_or(rank), rank);
    }
    return best_rank ? std::optional(std::abs(std::get<2>(*best_rank))) : std::nullopt;
  }

  ModelTable left;
  ModelTable right;
  AsOfOptions options;
  int tolerance = 1000;
  Residual residual{};
};

RC_GTEST_PROP(JoinProperty, AsOf, ()) {
  for (int iteration = 0; iteration < 2; ++iteration) {
    RandomGenerator generator(generate_seed());
    const SparkSession spark = generator.make_random_session();
    const AsOfScenario scenario(generator);
    const std::string time_column = fmt::format("k{}", scenario.left.domains.size() - 1);
    const DataFrame joined = scenario.left.to_dataframe(spark).alias("l").joinAsOf(
        scenario.right.to_dataframe(spark).alias("r"), time_column, time_column, scenario.options);
    RC_LOG() << joined.schema().simpleString() << "\n" << joined.explainString();
    Lines expected;
    std::set<int> matched_right_rows;
    for (int row = 0; row < std::ssize(scenario.left.rows); ++row) {
      const std::optional<int> match = scenario.find_nearest_row(row);
      if (match) matched_right_rows.insert(*match);
      if (match || scenario.options.how == "left")
        expected.push_back(fmt::format("{},{}", row, match ? std::to_string(*match) : "NULL"));
    }
    RC_ASSERT(sort_lines(collect_lines(joined.select("l.id", "r.id"))) == sort_lines(expected));
    if (!generator.one_in(4)) continue;

    const JoinReport::Join report = joined.joinReport().joins.at(0);
    RC_ASSERT(report.rowsOut == std::ssize(expected));
    RC_ASSERT(report.right.rows == std::ssize(scenario.right.rows));
    RC_ASSERT(report.right.matched == std::ssize(matched_right_rows));
  }
}

}  // namespace
}  // namespace tenon::test
