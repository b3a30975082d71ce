#include <absl/strings/str_split.h>
#include <atomic>
#include <cmath>
#include "common/strings.hpp"
#include "support/support.hpp"

namespace tenon::test {
namespace {

class DataFrames : public SessionTest {
 protected:
  DataFrame left = spark.createDataFrame({{1, "a"}, {2, "b"}, {nullptr, "c"}}, "k int, l string");
  DataFrame right = spark.createDataFrame({{2, "x"}, {3, "y"}, {nullptr, "z"}}, "k int, r string");
};

TEST_F(DataFrames, JoinAcceptsEveryJoinTypeAlias) {
  const std::vector<std::pair<std::vector<std::string>, Lines>> expected{
      {{"inner", "INNER"}, {"2,b,x"}},
      {{"left", "leftouter", "left_outer"}, {"1,a,NULL", "2,b,x", "NULL,c,NULL"}},
      {{"right", "rightouter", "right_outer"}, {"2,b,x", "3,NULL,y", "NULL,NULL,z"}},
      {{"full", "outer", "fullouter", "full_outer"}, {"1,a,NULL", "2,b,x", "3,NULL,y", "NULL,NULL,z", "NULL,c,NULL"}},
      {{"semi", "leftsemi", "left_semi"}, {"2,b"}},
      {{"anti", "leftanti", "left_anti"}, {"1,a", "NULL,c"}}};
  for (const auto& [aliases, rows] : expected) {
    for (const std::string& how : aliases)
      EXPECT_EQ(sort_lines(collect_lines(left.join(right, "k", how))), rows) << how;
  }
  EXPECT_EQ(left.crossJoin(right).count(), 9);
  EXPECT_TRUE(contains_all(get_error_message([&] { left.join(right, "k", "sideways"); }),
                           {"UNSUPPORTED_JOIN_TYPE", "left_anti"}));
}

TEST_F(DataFrames, KeysOfBothSidesResolveAfterJoinByName) {
  const DataFrame joined = left.join(right, "k", "full").where(col("k").isNotNull());
  EXPECT_EQ(sort_lines(collect_lines(joined.select(left["k"], right["k"], col("k")))),
            (Lines{"1,NULL,1", "2,2,2", "NULL,3,3"}));
}

TEST_F(DataFrames, NullSafeAndResidualConditions) {
  EXPECT_EQ(collect_lines(left.join(right, left["k"].eqNullSafe(right["k"])).select("l", "r")), (Lines{"b,x", "c,z"}));
  EXPECT_EQ(collect_lines(left.join(right, left["k"] == right["k"] && right["r"] != "x", "left").select("l", "r")),
            (Lines{"a,NULL", "b,NULL", "c,NULL"}));
}

TEST_F(DataFrames, SelfJoinsDisambiguateSides) {
  EXPECT_EQ(collect_lines(left.alias("p").join(left.alias("q"), col("p.k") < col("q.k"))), (Lines{"1,a,2,b"}));
  const DataFrame filtered = left.where("k > 1");
  EXPECT_EQ(collect_lines(left.join(filtered, left["k"] < filtered["k"])), (Lines{"1,a,2,b"}));
  EXPECT_TRUE(contains_all(get_error_message([&] { left.join(left, left["k"] < left["k"]); }),
                           {"AMBIGUOUS_COLUMN_REFERENCE", "alias"}));
}

TEST_F(DataFrames, LossyKeyCastIsRejected) {
  const DataFrame ids = spark.sql("SELECT 9007199254740993L AS k");
  const DataFrame doubles = spark.sql("SELECT 9007199254740992D AS k");
  EXPECT_TRUE(contains_all(get_error_message([&] { ids.join(doubles, "k").count(); }),
                           {"LOSSY_JOIN_KEY_CAST", "9007199254740993"}));
  EXPECT_EQ(ids.join(doubles, ids["k"].cast("double") == doubles["k"]).count(), 1);
}

TEST_F(DataFrames, UnionByNameFillsMissingColumnsAndFields) {
  const DataFrame first = spark.sql("SELECT 1 AS id, named_struct('a', 1) AS s");
  const DataFrame second = spark.sql("SELECT named_struct('b', 'x', 'a', 2) AS s, true AS extra, 2L AS ID");
  const DataFrame united = first.unionByName(second, true);
  EXPECT_EQ(united.schema().simpleString(), "struct<id:bigint,s:struct<a:int,b:string>,extra:boolean>");
  EXPECT_EQ(collect_lines(united), (Lines{"1,{1, null},NULL", "2,{2, x},true"}));
  EXPECT_TRUE(contains_all(get_error_message([&] { first.unionByName(second); }), {"allowMissingColumns"}));
}

TEST_F(DataFrames, UnionOfSwappedColumnsSuggestsUnionByName) {
  testing::internal::CaptureStderr();
  const DataFrame swapped = left.union_(left.select("l", "k"));
  EXPECT_TRUE(contains_all(testing::internal::GetCapturedStderr(), {"unionByName"}));
  EXPECT_TRUE(contains_all(get_error_message([&] { swapped.collect(); }), {"CAST_INVALID_INPUT", "unionByName"}));
}

TEST_F(DataFrames, ColumnsAreAddedRenamedAndDropped) {
  const DataFrame changed =
      left.withColumn("K", col("k") * 2).withColumn("n", upper("l")).withColumnRenamed("n", "m").drop("l");
  EXPECT_EQ(changed.columns(), (std::vector<std::string>{"K", "m"}));
  EXPECT_EQ(collect_lines(changed.sort(desc("K")).limit(2)), (Lines{"4,B", "2,A"}));
}

TEST_F(DataFrames, TypedLambdas) {
  const auto words = spark.createDataset<std::string>({"a bb", "ccc"}).flatMap([](const std::string& line) {
    return std::vector<std::string>(absl::StrSplit(line, ' '));
  });
  const auto lengths =
      words.map([](const std::string& word) { return std::tuple(word, static_cast<int>(word.size())); })
          .filter([](const std::tuple<std::string, int>& row) { return std::get<1>(row) > 1; });
  EXPECT_EQ(lengths.collect(), (std::vector<std::tuple<std::string, int>>{{"bb", 2}, {"ccc", 3}}));
}

TEST_F(DataFrames, CacheIsComputedOnce) {
  std::atomic<int> call_count = 0;
  const DataFrame cached =
      spark.range(5).as<std::int64_t>().map([&](std::int64_t id) { return id + 0 * ++call_count; }).cache();
  EXPECT_EQ(cached.join(cached, "value").count(), 5);
  EXPECT_EQ(cached.collect().size(), 5U);
  EXPECT_EQ(call_count, 5);
}

TEST_F(DataFrames, UserFunctionsRunFromColumnsAndSql) {
  const auto repeat = udf([](const std::string& text, int repeat_count) {
    return std::vector<std::string>(static_cast<std::size_t>(repeat_count), text);
  });
  EXPECT_EQ(collect_lines(left.select(repeat("l", "k"))), (Lines{"[a]", "[b, b]", "NULL"}));
  spark.udf().register_("or_zero", [](std::optional<std::int64_t> value) { return value.value_or(0); });
  left.createTempView("t");
  EXPECT_EQ(run_query("SELECT OR_ZERO(k) FROM t"), (Lines{"1", "2", "0"}));
  spark.udf().register_("fails", [](int) -> int { throw std::runtime_error("no luck"); });
  EXPECT_TRUE(contains_all(get_query_error("SELECT fails(k) FROM t"), {"FAILED_EXECUTE_UDF", "no luck"}));
  EXPECT_TRUE(contains_all(get_query_error("SELECT fails()"), {"WRONG_NUM_ARGS"}));
}

TEST_F(DataFrames, MissingValues) {
  const DataFrame with_nulls = spark.createDataFrame(
      {{1, 1.5, "a"}, {nullptr, std::nan(""), "b"}, {nullptr, nullptr, nullptr}}, "i int, d double, s string");
  EXPECT_EQ(with_nulls.na().drop().count(), 1);
  EXPECT_EQ(with_nulls.na().drop("all").count(), 2);
  EXPECT_EQ(with_nulls.na().drop(1, {"i", "d"}).count(), 1);
  EXPECT_EQ(collect_lines(with_nulls.na().fill(7.9)), (Lines{"1,1.5,a", "7,7.9,b", "7,7.9,NULL"}));
  EXPECT_EQ(collect_lines(with_nulls.na().fill({{"s", "?"}, {"i", "3"}}).drop("d")), (Lines{"1,a", "3,b", "3,?"}));
  EXPECT_EQ(collect_lines(with_nulls.na().replace("*", {{"a", "z"}, {"b", nullptr}}).select("s")),
            (Lines{"z", "NULL", "NULL"}));
  EXPECT_EQ(collect_lines(left.join(right, left["k"] == right["k"], "left").na().fill(0).limit(1)),
            (Lines{"1,a,0,NULL"}));
}

TEST_F(DataFrames, SummariesAndSamples) {
  EXPECT_EQ(collect_lines(left.describe()),
            (Lines{"count,2,3", "mean,1.5,NULL", "stddev,0.7071067811865476,NULL", "min,1,a", "max,2,c"}));
  EXPECT_EQ(collect_lines(spark.range(1, 101).summary({"25%", "max"})), (Lines{"25%,25", "max,100"}));
  const DataFrame unseeded = make_session(3, 4).range(2000).sample(0.3);
  EXPECT_EQ(collect_lines(unseeded), collect_lines(unseeded));
  EXPECT_NEAR(static_cast<double>(spark.range(10'000).sample(0.3, 7).count()), 3000, 200);
}

TEST_F(DataFrames, PivotsAndSubtotals) {
  const DataFrame sales =
      spark.createDataFrame({{"n", 2024, 1}, {"n", 2023, 2}, {"s", 2024, 4}}, "region string, year int, units int");
  const DataFrame wide = sales.groupBy("region").pivot("year").sum("units");
  EXPECT_EQ(wide.columns(), (std::vector<std::string>{"region", "2023", "2024"}));
  EXPECT_EQ(collect_lines(wide), (Lines{"n,2,1", "s,NULL,4"}));
  EXPECT_EQ(collect_lines(wide.unpivot({"region"}, {}, "year", "units")),
            (Lines{"n,2023,2", "n,2024,1", "s,2023,NULL", "s,2024,4"}));
  EXPECT_EQ(sort_lines(collect_lines(sales.rollup("region").sum("units"))), (Lines{"NULL,7", "n,3", "s,4"}));
  EXPECT_EQ(sales.cube("region", "year").count().count(), 8);
  EXPECT_EQ(collect_lines(sales.dropDuplicates("region")), (Lines{"n,2024,1", "s,2024,4"}));
}

TEST_F(DataFrames, ParametersAreBoundAsLiterals) {
  EXPECT_EQ(collect_lines(spark.sql("SELECT :text, :n + 1", {{"text", "'; DROP"}, {"n", 1}})), (Lines{"'; DROP,2"}));
}

TEST_F(DataFrames, OneQueryHasOneCurrentTime) {
  EXPECT_EQ(
      run_query(
          "SELECT count(DISTINCT t) FROM (SELECT now() AS t FROM range(50000) UNION ALL SELECT current_timestamp)"),
      (Lines{"1"}));
}

TEST_F(DataFrames, StoppedSessionThrowsSessionClosed) {
  spark.stop();
  EXPECT_TRUE(contains_all(get_error_message([&] { left.count(); }), {"SESSION_CLOSED"}));
}

}  // namespace
}  // namespace tenon::test
