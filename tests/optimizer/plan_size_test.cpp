#include <fmt/format.h>

#include "support/support.hpp"

// Each query takes about 2^40 steps if a shared node is visited once per reference.
namespace tenon::test {
namespace {

constexpr int kDepth = 40;

class PlanSize : public SessionTest {
 protected:
  /// In `pattern`, {0} is the inner level and {1} is the level index.
  static std::string nest_pattern(std::string_view pattern, std::string innermost, int depth = kDepth) {
    for (int level = 0; level < depth; ++level) innermost = fmt::format(fmt::runtime(pattern), innermost, level);
    return innermost;
  }

  /// In `pattern`, {0} is the index of the item and {1} is the next index.
  static std::string repeat_pattern(std::string_view pattern, int count = kDepth) {
    std::string text;
    for (int index = 0; index < count; ++index) text += fmt::format(fmt::runtime(pattern), index, index + 1);
    return text;
  }

  Lines collect_sorted(const std::string& sql) const { return sort_lines(collect_lines(spark.sql(sql))); }
};

TEST_F(PlanSize, NestedOperandsThatAreReferencedTwice) {
  for (const auto* pattern : {"nullif({0}, {1} + 100)", "CASE {0} WHEN 0 THEN 0 WHEN 1 THEN 1 END",
                              "nvl2({0}, id, NULL)", "int({0} BETWEEN 1 AND id)", "int({0} IN (1, 7))",
                              "map_zip_with(map(1, {0}), map(1, 0), (k, a, b) -> a + b)[1]"}) {
    const std::string value = nest_pattern(pattern, "id");
    EXPECT_EQ(collect_sorted(fmt::format("SELECT {} FROM range(2)", value)), (Lines{"0", "1"})) << pattern;
    if (std::string_view(pattern).contains("->")) continue;
    EXPECT_EQ(collect_sorted(fmt::format("SELECT {0} FROM range(2) WHERE {0} > 0 GROUP BY {0}", value)), Lines{"1"})
        << pattern;
  }
}

TEST_F(PlanSize, LateralAliases) {
  const std::string items = repeat_pattern(", if(id > 0, c{0}, 0) + if(id < 2, c{0}, 0) - c{0} + 1 AS c{1}");
  for (const auto* grouping : {"", "GROUP BY id"}) {
    EXPECT_EQ(collect_sorted(fmt::format("SELECT c40 FROM (SELECT id AS c0{} FROM range(3) {})", items, grouping)),
              (Lines{"1", "1", "41"}));
  }
}

TEST_F(PlanSize, BooleanAliasesInAFilter) {
  const std::string items = repeat_pattern(", (c{0} AND id < 9) OR (c{0} AND id > {0}) AS c{1}");
  EXPECT_EQ(collect_sorted(
                fmt::format("SELECT id FROM (SELECT id, id > 1 AS c0{} FROM range(3) GROUP BY id HAVING c40)", items)),
            Lines{"2"});
}

TEST_F(PlanSize, ColumnsOfTheDataFrameApi) {
  Column value = col("id");
  DataFrame chain = spark.range(0, 2);
  for (int level = 0; level < kDepth; ++level) {
    value = when(value > 100, value).otherwise(value + 1);
    chain = chain.withColumn("id", when(col("id") > 100, col("id")).otherwise(col("id") + 1)).filter(col("id") > 0);
  }
  EXPECT_EQ(collect_lines(spark.range(0, 2).select(value)), (Lines{"40", "41"}));
  EXPECT_EQ(collect_lines(chain), (Lines{"40", "41"}));
}

TEST_F(PlanSize, ErrorsUnderSkippedOperands) {
  const std::string value = nest_pattern("nullif(id, {1}) + {0}", "10 DIV id");
  EXPECT_EQ(collect_sorted(fmt::format("SELECT count({}) FROM range(41)", value)), Lines{"1"});
  EXPECT_THROW(collect_sorted(fmt::format("SELECT {} FROM range(-1, 41)",
                                          nest_pattern("nullif(id, {1}) + {0}", "10 DIV (id + 1)"))),
               Error);
}

TEST_F(PlanSize, CorrelatedSubqueries) {
  const std::string sum = repeat_pattern(" + (SELECT count(*) FROM range({1}) b WHERE b.id < a.id)");
  EXPECT_EQ(collect_sorted(fmt::format("SELECT 0{} FROM range(2) a", sum)), (Lines{"0", "40"}));
  EXPECT_EQ(
      collect_sorted(nest_pattern("SELECT * FROM ({0}) a WHERE (SELECT count(*) FROM range(5) b WHERE b.id < a.id) > 0",
                                  "SELECT * FROM range(2)")),
      Lines{"1"});
}

TEST_F(PlanSize, NestedInSubqueries) {
  EXPECT_EQ(collect_sorted(nest_pattern("SELECT x FROM VALUES (1), (NULL) t(x) WHERE x IN ({0})", "SELECT 1")),
            Lines{"1"});
}

TEST_F(PlanSize, RepeatedSelfJoinsAndUnions) {
  for (const auto* pattern : {", t{1} AS (SELECT a.id FROM t{0} a JOIN t{0} b ON a.id = b.id)",
                              ", t{1} AS (SELECT * FROM t{0} UNION SELECT * FROM t{0})"}) {
    EXPECT_EQ(
        collect_sorted(fmt::format("WITH t0 AS (SELECT * FROM range(2)){} SELECT * FROM t40", repeat_pattern(pattern))),
        (Lines{"0", "1"}));
  }
  DataFrame rows = spark.range(0, 2);
  for (int level = 0; level < kDepth; ++level) rows = rows.join(rows, "id");
  EXPECT_EQ(sort_lines(collect_lines(rows)), (Lines{"0", "1"}));
}

}  // namespace
}  // namespace tenon::test
