#include <fmt/format.h>

#include <map>
#include <numeric>
#include <set>

#include <algorithm>
#include "support/random_tables.hpp"

// Compares sorts, aggregates, set operations, windows and file round trips with reference models.
namespace tenon::test {
namespace {

using Key = std::vector<ValueIndex>;

std::vector<std::string> get_key_names(const ModelTable& table) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < table.domains.size(); ++i) names.push_back(fmt::format("k{}", i));
  return names;
}

std::map<Key, std::vector<int>> group_rows_by_key(const ModelTable& table) {
  std::map<Key, std::vector<int>> groups;
  for (std::size_t row = 0; row < table.rows.size(); ++row) groups[table.rows[row]].push_back(static_cast<int>(row));
  return groups;
}

RC_GTEST_PROP(SortProperty, IsStableAndLimitsKeepTheFirstRows, ()) {
  RandomGenerator generator(generate_seed());
  const ModelTable table = generator.make_table(generator.choose_domains());
  std::vector<Column> keys;
  std::vector<Key> ranks = table.rows;
  for (std::size_t i = 0; i < table.domains.size(); ++i) {
    const bool ascending = generator.one_in(2);
    const bool nulls_first = generator.one_in(2);
    const Column key = col(get_key_names(table)[i]);
    keys.push_back(ascending ? (nulls_first ? key.asc() : key.asc_nulls_last())
                             : (nulls_first ? key.desc_nulls_first() : key.desc()));
    for (Key& rank : ranks) rank[i] = rank[i] == kNull ? (nulls_first ? -1000 : 1000) : ascending ? rank[i] : -rank[i];
  }
  std::vector<std::size_t> order(ranks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t row) { return ranks[row]; });
  const DataFrame dataframe = table.to_dataframe(generator.make_random_session());
  const Lines lines = collect_lines(dataframe);
  Lines expected;
  for (const std::size_t row : order) expected.push_back(lines[row]);
  RC_ASSERT(collect_lines(dataframe.sort(keys)) == expected);
  expected.resize(std::min(expected.size(), generator.next_index(20)));
  RC_ASSERT(collect_lines(dataframe.sort(keys).limit(std::ssize(expected))) == expected);
}

RC_GTEST_PROP(AggregateProperty, MatchesAMapOfGroups, ()) {
  RandomGenerator generator(generate_seed());
  const ModelTable table = generator.make_table(generator.choose_domains());
  const DataFrame dataframe = table.to_dataframe(generator.make_random_session());
  const Lines keys = collect_lines(dataframe.drop("id"));
  Lines expected;
  for (const auto& [key, ids] : group_rows_by_key(table)) {
    std::set<int> remainders;
    for (const int id : ids) remainders.insert(id % 5);
    expected.push_back(fmt::format("{},{},{},{},{},{}", keys[static_cast<std::size_t>(ids[0])], ids.size(),
                                   std::reduce(ids.begin(), ids.end()), ids.back(), remainders.size(), ids.front()));
  }
  const DataFrame totals =
      dataframe.groupBy(get_key_names(table))
          .agg(count("*"), sum("id"), max("id"), countDistinct(col("id") % 5), min_by(col("id").cast("string"), "id"));
  RC_ASSERT(sort_lines(collect_lines(totals)) == sort_lines(expected));
}

TEST(Aggregate, HighCardinalityInputSpillsRawRowsAndGroups) {
  for (const char* limit : {"600k", "2m", "1g"}) {
    const SparkSession spark = make_session(2, 16);
    spark.conf().set("spark.tenon.memoryLimit", limit);
    EXPECT_EQ(collect_lines(spark.sql(
                  "SELECT count(*), sum(least), sum(n) FROM (SELECT min(id) AS least, count(*) AS n FROM range(60000) "
                  "GROUP BY concat('a text that is not short ', id % 30000))")),
              Lines{"30000,449985000,60000"});
  }
}

TEST(Aggregate, ClusteredKeysMatchShuffledKeys) {
  const SparkSession spark = make_session();
  const auto compute_totals = [&](const char* row) {
    return sort_lines(collect_lines(
        spark.sql(fmt::format("SELECT nullif(n DIV 5 % 900, 7) * 1000003 AS a, string(n DIV 15 % 300) AS b, "
                              "count(*), sum(n) FROM (SELECT {} AS n FROM range(20011)) GROUP BY a, b",
                              row))));
  };
  const Lines clustered_totals = compute_totals("id");
  EXPECT_EQ(clustered_totals.size(), 900);
  EXPECT_EQ(clustered_totals, compute_totals("id * 7919 % 20011"));
}

RC_GTEST_PROP(AggregateProperty, RollupEqualsUnionOfLevels, ()) {
  RandomGenerator generator(generate_seed());
  const SparkSession spark = generator.make_random_session();
  generator
      .make_table({&get_domains()[generator.next_index(get_domains().size())],
                   &get_domains()[generator.next_index(get_domains().size())]})
      .to_dataframe(spark)
      .createTempView("t");
  const auto make_level_query = [](const char* keys, const char* grouping) {
    return fmt::format(
        "SELECT {}, count(*), sum(id), count(DISTINCT id % 5), median(id), max(string(id)) FILTER (WHERE id > 3) FROM "
        "t {}",
        keys, grouping);
  };
  const std::string levels = make_level_query("k0, k1", "GROUP BY 1, 2") + " UNION ALL " +
                             make_level_query("k0, NULL", "GROUP BY 1") + " UNION ALL " +
                             make_level_query("NULL, NULL", "HAVING count(*) > 0");
  RC_ASSERT(sort_lines(collect_lines(spark.sql(make_level_query("k0, k1", "GROUP BY ROLLUP (k0, k1)")))) ==
            sort_lines(collect_lines(spark.sql(levels))));
}

RC_GTEST_PROP(AggregateProperty, PercentilesMatchSortedValues, ()) {
  RandomGenerator generator(generate_seed());
  const std::size_t count = 1 + generator.next_index(2000);
  const std::size_t modulus = 1 + generator.next_index(500);
  const std::size_t eighths = generator.next_index(9);
  std::vector<double> values;
  for (std::size_t id = 0; id < count; ++id) values.push_back(static_cast<double>(id * 7919 % modulus));
  std::ranges::sort(values);
  const std::size_t lower_index = (count - 1) * eighths / 8;
  const double interpolated = std::lerp(values[lower_index], values[std::min(lower_index + 1, count - 1)],
                                        static_cast<double>((count - 1) * eighths % 8) / 8);
  const double discrete = values[std::max<std::size_t>((count * eighths + 7) / 8, 1) - 1];
  const std::string sql = fmt::format(
      "SELECT percentile(x, {0} / 8), percentile(x, array(0, 0, 0, 1, {0} / 8))[4], percentile_approx(x, {0} / 8) FROM "
      "(SELECT double(id DIV 3 * 7919 % {1}) AS x, id % 3 AS k FROM range({2})) GROUP BY k",
      eighths, modulus, 3 * count);
  const std::vector<Row> expected(3, Row{interpolated, interpolated, discrete});
  RC_ASSERT(generator.make_random_session().sql(sql).collect() == expected);
}

RC_GTEST_PROP(SetProperty, MatchesCountsOfRows, ()) {
  RandomGenerator generator(generate_seed());
  const SparkSession spark = generator.make_random_session();
  const ModelTable left = generator.make_table(generator.choose_domains());
  const ModelTable right = generator.make_table(left.domains);
  const DataFrame a = left.to_dataframe(spark).drop("id");
  const DataFrame b = right.to_dataframe(spark).drop("id");
  const Lines lines = collect_lines(a);
  const auto compute_expected = [&](int (*get_copy_count)(int, int)) {
    Lines result;
    auto right_groups = group_rows_by_key(right);
    for (const auto& [key, ids] : group_rows_by_key(left)) {
      const int count = get_copy_count(static_cast<int>(ids.size()), static_cast<int>(right_groups[key].size()));
      result.insert(result.end(), static_cast<std::size_t>(count), lines[static_cast<std::size_t>(ids[0])]);
    }
    return sort_lines(result);
  };
  RC_ASSERT(sort_lines(collect_lines(a.intersect(b))) ==
            compute_expected([](int, int right_count) { return right_count > 0 ? 1 : 0; }));
  RC_ASSERT(sort_lines(collect_lines(a.except(b))) ==
            compute_expected([](int, int right_count) { return right_count > 0 ? 0 : 1; }));
  RC_ASSERT(sort_lines(collect_lines(a.intersectAll(b))) ==
            compute_expected([](int left_count, int right_count) { return std::min(left_count, right_count); }));
  RC_ASSERT(sort_lines(collect_lines(a.exceptAll(b))) ==
            compute_expected([](int left_count, int right_count) { return std::max(left_count - right_count, 0); }));
  Lines expected_union = lines;
  std::ranges::copy(collect_lines(b), std::back_inserter(expected_union));
  RC_ASSERT(collect_lines(a.union_(b)) == expected_union);
}

RC_GTEST_PROP(WindowProperty, SumsEachFrame, ()) {
  RandomGenerator generator(generate_seed());
  const ModelTable table = generator.make_table(generator.choose_domains());
  const int start = static_cast<int>(generator.next_index(120)) - 100;
  const int end = start + static_cast<int>(generator.next_index(200));
  const bool by_rows = generator.one_in(2);
  Lines expected;
  for (const auto& [key, ids] : group_rows_by_key(table)) {
    for (std::size_t row = 0; row < ids.size(); ++row) {
      std::optional<int> total;
      for (std::size_t other_row = 0; other_row < ids.size(); ++other_row) {
        const int distance = by_rows ? static_cast<int>(other_row) - static_cast<int>(row) : ids[other_row] - ids[row];
        if (distance >= start && distance <= end) total = total.value_or(0) + ids[other_row];
      }
      expected.push_back(fmt::format("{},{},{}", ids[row], row + 1, total ? std::to_string(*total) : "NULL"));
    }
  }
  const WindowSpec window = Window::partitionBy(get_key_names(table)).orderBy("id");
  const Column total = sum("id").over(by_rows ? window.rowsBetween(start, end) : window.rangeBetween(start, end));
  RC_ASSERT(sort_lines(collect_lines(
                table.to_dataframe(generator.make_random_session()).select("id", row_number().over(window), total))) ==
            sort_lines(expected));
}

RC_GTEST_PROP(FileProperty, ParquetAndJsonRoundTrip, ()) {
  RandomGenerator generator(generate_seed());
  const SparkSession spark = generator.make_random_session();
  const DataFrame dataframe = generator.make_table(generator.choose_domains())
                                  .to_dataframe(spark)
                                  .withColumn("nested", array(struct_("k0", create_map("id", "k0")), lit(nullptr)));
  const TempDirectory directory;
  dataframe.write().file(directory.get_path("t.parquet"));
  RC_ASSERT(collect_lines(spark.read().file(directory.get_path("t.parquet"))) == collect_lines(dataframe));
  const DataFrame flat = dataframe.drop("nested");
  flat.write().file(directory.get_path("t.jsonl"));
  RC_ASSERT(collect_lines(spark.read().schema(flat.schema()).file(directory.get_path("t.jsonl"))) ==
            collect_lines(flat));
}

RC_GTEST_PROP(FileProperty, CsvRoundTripsAnyTextForAnySplit, ()) {
  RandomGenerator generator(generate_seed());
  const SparkSession spark = generator.make_random_session();
  std::vector<Row> rows;
  for (std::size_t count = generator.next_index(300); rows.size() < count;) {
    std::vector<Value> cells(3);
    for (Value& cell : cells) {
      std::string text;
      for (std::size_t token_count = generator.next_index(8); token_count > 0; --token_count)
        text += generator.choose<const char*>({"a", "é", "\"", ",", "\n", "\r\n", " ", "\\", "some longer words"});
      if (!generator.one_in(8)) cell = text;
    }
    if (std::ranges::all_of(cells, &Value::isNull)) cells[0] = "";
    rows.emplace_back(std::move(cells));
  }
  const TempDirectory directory;
  const std::string path = directory.get_path(generator.choose<const char*>({"t.csv", "t.csv.gz", "t.csv.zst"}));
  spark.createDataFrame(rows, "a string, b string, c string").write().file(path);
  RC_ASSERT(spark.read().file(path).collect() == rows);
}

}  // namespace
}  // namespace tenon::test
