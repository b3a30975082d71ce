#include <gtest/gtest.h>

#include "support/support.hpp"

// EXPLAIN needs no cluster. tests/python/test_cluster.py runs queries on one.
namespace tenon::test {
namespace {

class ClusterPlan : public SessionTest {
 protected:
  ClusterPlan() { spark.conf().set("spark.master", "spark://127.0.0.1:1"); }
};

TEST_F(ClusterPlan, SmallSideIsBroadcastAndAggregatesArePartial) {
  const DataFrame large = spark.range(1'000'000'000);
  EXPECT_TRUE(contains_all(large.join(spark.range(10), "id").groupBy("id").count().explainString(),
                           {"broadcast of stage 0", "(partial)", "(final)"}));
  const std::string shuffled = large.join(large, "id").explainString();
  EXPECT_TRUE(contains_all(shuffled, {"by hash of id", "partitions of stage 0", "partitions of stage 1"}));
}

TEST_F(ClusterPlan, LambdaRunsOnDriver) {
  const DataFrame doubled =
      spark.range(1'000'000'000).as<std::int64_t>().map([](std::int64_t id) { return 2 * id; }).toDF("n");
  EXPECT_TRUE(contains_all(doubled.groupBy("n").count().explainString(),
                           {"to this process", "In this process:\nMapElements", "on the cluster"}));
}

}  // namespace
}  // namespace tenon::test
