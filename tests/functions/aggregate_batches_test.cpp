#include <fmt/format.h>

#include "support/support.hpp"

namespace tenon::test {
namespace {

using AggregateBatches = SessionTest;

TEST_F(AggregateBatches, LargeBatchesGiveTheResultsOfSmallOnes) {
  const SparkSession small_batch_session = make_session(/*thread_count=*/1, /*batch_rows=*/7);
  for (const char* key : {"", "GROUP BY id % 1", "GROUP BY pmod(hash(id), 5)"}) {
    const std::string sql = fmt::format(R"(
        SELECT count(x), sum(x), round(stddev(x), 4), round(var_pop(x + 1e9), 1), round(skewness(x), 6), median(x),
          var_samp(0.1D), stddev(if(id = 3000, double('inf'), x)), hash(sort_array(collect_list(x)))
        FROM (SELECT id, nullif(hash(id, 1) % 10, 3) * id AS x FROM range(10003)) {})",
                                        key);
    EXPECT_EQ(sort_lines(run_query(sql)), sort_lines(collect_lines(small_batch_session.sql(sql)))) << key;
  }
}

}  // namespace
}  // namespace tenon::test
