#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "support/random_tables.hpp"

// Compares nearest joins with a cross join that a window ranks.
namespace tenon::test {
namespace {

using RowFactory = std::function<std::vector<Value>()>;

/// Creates a view with an id, a key `k`, and `columns`, whose values may be NULL.
void create_point_view(RandomGenerator& generator, const SparkSession& spark, const std::string& name,
                       const std::string& columns, const RowFactory& make_values, std::size_t max_row_count) {
  std::vector<Row> rows;
  for (const std::size_t count = generator.next_index(max_row_count); rows.size() < count;) {
    std::vector<Value> values = make_values();
    values.insert(values.begin(), static_cast<int>(generator.next_index(3)));
    for (Value& value : values) value = generator.one_in(30) ? Value() : value;
    values.insert(values.begin(), static_cast<int>(rows.size()));
    rows.emplace_back(std::move(values));
  }
  spark.createDataFrame(rows, "id int, k int, " + columns).createTempView(name);
}

/// Rows that tie are interchangeable, so this compares the rankings of each left row's matches.
void check_against_cross_join(RandomGenerator& generator, const std::string& columns, const RowFactory& make_values,
                              const std::string& distance, bool is_similarity = false) {
  const SparkSession spark = make_session(generator.choose({1, 3}), generator.choose({16, 64, 4096}));
  spark.conf().set("spark.sql.ansi.enabled", "false");
  create_point_view(generator, spark, "l", columns, make_values, 25);
  create_point_view(generator, spark, "r", columns, make_values, generator.choose({5U, 150U}));
  const bool is_negated = generator.one_in(4);
  const std::string ranking = fmt::format(
      fmt::runtime(generator.choose<const char*>({"{}", "{}", "{}", "CASE WHEN l.k = r.k THEN {} END",
                                                  "if(l.id <> r.id, {}, NULL)", "if(l.k <> r.k, {}, NULL)"})),
      is_negated ? "-(" + distance + ")" : distance);
  const bool is_descending = is_similarity != is_negated;
  const int match_count = generator.choose({1, 2, 5, 40});
  const std::string reference = fmt::format(
      R"(SELECT id, ranking FROM (SELECT *, row_number() OVER (PARTITION BY id ORDER BY ranking {}) AS n
                                  FROM (SELECT l.id, {} AS ranking FROM l, r) WHERE ranking IS NOT NULL) WHERE n <= {})",
      is_descending ? "DESC" : "ASC", ranking, match_count);
  const Lines expected = sort_lines(collect_lines(spark.sql(reference)));

  if (generator.one_in(4)) spark.conf().set("spark.tenon.memoryLimit", "1k");
  const std::string query = fmt::format("SELECT l.id, {0} FROM l JOIN r EXACT NEAREST {1} BY {2} {0}", ranking,
                                        match_count, is_descending ? "SIMILARITY" : "DISTANCE");
  RC_LOG() << query;
  RC_ASSERT(sort_lines(collect_lines(spark.sql(query))) == expected);
}

/// Returns a factory of three coordinates, which may have duplicates, overflow when squared, or not be finite.
RowFactory make_point_factory(RandomGenerator& generator, bool is_floating) {
  const auto value_count = generator.choose<std::size_t>({2, 30, 1000, 100'000, 4'000'000'000});
  const bool has_special_values = generator.one_in(3);
  const auto make_coordinate = [=, &generator]() -> Value {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    const auto value = static_cast<int>(generator.next_index(value_count));
    if (!is_floating) return value;
    return has_special_values && generator.one_in(20) ? generator.choose({std::nan(""), kInfinity, -kInfinity, 1e200})
                                                      : value / 7.0;
  };
  return [=] { return std::vector<Value>{make_coordinate(), make_coordinate(), make_coordinate()}; };
}

RC_GTEST_PROP(NearestJoinProperty, Points, ()) {
  RandomGenerator generator(generate_seed());
  const bool is_floating = generator.one_in(2);
  const char* distance = generator.choose<const char*>({
      "abs(l.x - r.x)",
      "(r.x - l.x) * (r.x - l.x)",
      "abs(l.x - r.x) + abs(r.y - l.y)",
      "(l.x - r.x) * (l.x - r.x) + (l.y - r.y) * (l.y - r.y)",
      "sqrt(pow(l.x - r.x, 2) + pow(l.y - r.y, 2) + pow(l.z - r.z, 2))",
      "pow(float(l.x) - float(r.x), 2) + pow(float(l.y) - float(r.y), 2)",
      "abs(l.x - r.y) + l.z * r.z",
  });
  check_against_cross_join(generator, fmt::format("x {0}, y {0}, z {0}", is_floating ? "double" : "int"),
                           make_point_factory(generator, is_floating), distance);
}

RC_GTEST_PROP(NearestJoinProperty, Vectors, ()) {
  RandomGenerator generator(generate_seed());
  const auto dimension_count = generator.choose<std::size_t>({1, 3, 17});
  const auto value_count = generator.choose<std::size_t>({2, 1000});
  const float offset = generator.choose({0.0F, -500.0F, 1e7F});
  const float scale = generator.choose({1.0F, 1.0F, 1e-25F, 1e9F});
  const bool has_special_values = generator.one_in(3);
  const auto make_values = [&] {
    Array elements;
    while (elements.size() < dimension_count)
      elements.emplace_back((static_cast<float>(generator.next_index(value_count)) + offset) * scale);
    if (has_special_values && generator.one_in(15))
      elements[0] = generator.choose<Value>({Value(), std::nanf(""), std::numeric_limits<float>::infinity(), 1e30F});
    return std::vector<Value>{elements};
  };
  const std::string function =
      generator.choose<const char*>({"vector_l2_distance", "vector_inner_product", "vector_cosine_similarity"});
  check_against_cross_join(generator, "v array<float>", make_values, function + "(l.v, r.v)",
                           function != "vector_l2_distance");
}

class NearestJoin : public SessionTest {
 protected:
  void SetUp() override {
    spark.sql("SELECT id, id % 7 AS x, id % 5 AS y, array(float(id)) AS v FROM range(100)").createTempView("points");
  }

  static std::string format_join(const std::string& clause) {
    return "SELECT l.id, r.id FROM points l JOIN points r EXACT NEAREST " + clause;
  }
};

TEST_F(NearestJoin, ExplainNamesTheSearch) {
  for (const auto& [ranking, name] : std::initializer_list<std::pair<const char*, const char*>>{
           {"SIMILARITY -abs(l.x - r.x)", " SortedNearestJoin"},
           {"DISTANCE if(l.y = r.y, abs(l.x - r.x), NULL)", " HashSortedNearestJoin"},
           {"DISTANCE pow(l.x - r.x, 2) + pow(l.y - r.y, 2)", " KdTreeNearestJoin"},
           {"DISTANCE 1 - vector_cosine_similarity(l.v, r.v)", " VectorNearestJoin"},
           {"SIMILARITY abs(l.x - r.x)", " NearestJoin"}})
    EXPECT_TRUE(contains_all(spark.sql(format_join(std::string("2 BY ") + ranking)).explainString(), {name}));
}

TEST_F(NearestJoin, EarlierRowsWinTies) {
  for (const char* distance : {"abs(l.x - r.x)", "abs(l.x - r.x) + abs(l.x - r.x)", "l.x <> r.x"}) {
    const Lines lines = run_query(format_join(std::string("2 BY DISTANCE ") + distance));
    EXPECT_EQ(Lines(lines.end() - 2, lines.end()), (Lines{"99,1", "99,8"})) << distance;
  }
}

TEST_F(NearestJoin, ReportCountsTheMatches) {
  for (const char* memory_limit : {"1g", "1k"}) {
    spark.conf().set("spark.tenon.memoryLimit", memory_limit);
    const JoinReport::Join join = spark.sql(format_join("2 BY DISTANCE abs(l.x - r.x)")).joinReport().joins.at(0);
    EXPECT_EQ(join.rowsOut, 200);
    EXPECT_EQ(join.left.matched, 100);
    EXPECT_EQ(join.right.matched, 14);
  }
}

TEST_F(NearestJoin, DataFrameMethods) {
  const DataFrame left = spark.range(2);
  const DataFrame right = spark.range(10).select({(col("id") * 3).alias("value")});
  const DataFrame nearest = left.nearestByJoin(right, abs(col("id") * 10 - col("value")), 1, "exact", "distance");
  EXPECT_EQ(collect_lines(nearest.select({"value"}).zip(nearest.select({"id"})).zipWithIndex()),
            (Lines{"0,0,0", "9,1,1"}));
}

}  // namespace
}  // namespace tenon::test
