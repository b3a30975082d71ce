#include <format>
#include <random>

#include "support/support.hpp"

namespace tenon::test {
namespace {

DataFrame make_random_rows(const SparkSession& spark, std::mt19937& random) {
  return spark.range(0, static_cast<std::int64_t>(random() % 300))
      .selectExpr({"id", "pmod(hash(id, " + std::to_string(random() % 1000) + "), 17) AS key"});
}

TEST(Partitions, RowIdsMatchAWindowOverTheHashPartition) {
  std::mt19937 random(1);
  for (int iteration = 0; iteration < 30; ++iteration) {
    const SparkSession spark = make_session(1 + iteration % 4, 1 + iteration % 7);
    const DataFrame rows = make_random_rows(spark, random);
    const std::int64_t partition_count = 1 + static_cast<std::int64_t>(random() % 9);
    const std::string partition = "pmod(hash(key), " + std::to_string(partition_count) + ")";
    const DataFrame expected = rows.selectExpr(
        {"id", partition,
         std::format("shiftleft(bigint({0}), 33) + row_number() OVER (PARTITION BY {0} ORDER BY id) - 1", partition)});
    const DataFrame actual = rows.repartition(partition_count, {"key"})
                                 .selectExpr({"id", "spark_partition_id()", "monotonically_increasing_id()"});
    ASSERT_EQ(sort_lines(collect_lines(actual)), sort_lines(collect_lines(expected))) << "round " << iteration;
  }
}

TEST(Partitions, SeededRandomValuesBesideRowIdsDoNotDependOnTheThreadCount) {
  const auto collect_values = [](int thread_count) {
    const DataFrame rows = make_session(thread_count, 4).range(0, 1000).filter("id % 3 > 0");
    return collect_lines(rows.selectExpr({"id", "rand(7)", "monotonically_increasing_id()"}));
  };
  for (const int thread_count : {3, 16, 64}) EXPECT_EQ(collect_values(thread_count), collect_values(1)) << thread_count;
}

TEST(Partitions, RowIdsAreConsecutiveWithoutAPartitioningCall) {
  std::mt19937 random(2);
  for (int iteration = 0; iteration < 30; ++iteration) {
    const SparkSession spark = make_session(1 + iteration % 4, 1 + iteration % 3);
    const DataFrame rows = make_random_rows(spark, random).union_(make_random_rows(spark, random)).filter("key > 4");
    ASSERT_EQ(collect_lines(rows.selectExpr("monotonically_increasing_id()")),
              collect_lines(spark.range(0, rows.count())))
        << "round " << iteration;
  }
}

TEST(Partitions, RangePartitionsDoNotOverlap) {
  std::mt19937 random(3);
  for (int iteration = 0; iteration < 20; ++iteration) {
    const SparkSession spark = make_session(3, 4);
    const DataFrame rows = make_random_rows(spark, random)
                               .repartitionByRange(1 + iteration, {"key"})
                               .selectExpr({"key", "spark_partition_id() AS part"})
                               .distinct();
    ASSERT_EQ(rows.alias("a").join(rows.alias("b"), expr("a.key <= b.key AND a.part > b.part")).count(), 0);
  }
}

TEST(Partitions, UnobservedCallsLeaveNoOperator) {
  const DataFrame rows = make_session().range(0, 100).repartition(8).repartitionByRange(3, {"id"}).coalesce(2);
  const std::string plan = rows.groupBy({"id"}).count().explainString();
  for (const char* name : {"Partition", "NumberRows", "Sort", "Window"}) EXPECT_FALSE(plan.contains(name)) << plan;
}

TEST(Partitions, CacheServesADataFrameThatWasDerivedEarlier) {
  const DataFrame source = make_session().range(0, 4);
  const DataFrame derived = source.filter("id > 1");
  source.cache();
  EXPECT_TRUE(derived.explainString().contains("Scan cache"));
  EXPECT_EQ(derived.count(), 2);
  source.unpersist();
  EXPECT_FALSE(derived.explainString().contains("Scan cache"));
}

}  // namespace
}  // namespace tenon::test
