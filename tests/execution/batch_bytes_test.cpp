// Operators that evaluate expressions bound their batches and their intermediate results by bytes.

#include <fmt/format.h>

#include "api/dataframe_state.hpp"
#include "commands/run_query.hpp"
#include "runtime/memory_pool.hpp"
#include "runtime/memory_reservation.hpp"
#include "runtime/query_context.hpp"
#include "support/random_tables.hpp"
#include "vector/payload_size.hpp"

namespace tenon::test {
namespace {

constexpr std::size_t kMemoryLimit = 4 << 20;

/// Its batches have at most 64 KiB.
SparkSession make_limited_session() {
  const SparkSession spark = make_session(2, 1024);
  spark.conf().set("spark.tenon.memoryLimit", "4m");
  return spark;
}

std::vector<Batch> collect_query_batches(const SparkSession& spark, const std::string& sql) {
  return collect_result(spark.sql(sql).state()->get_query(), spark.state()->get_settings());
}

std::size_t measure_peak_bytes(const SparkSession& spark, const std::string& sql) {
  QueryContext query;
  ScopedTaskContext task;
  task->query = &query;
  const ScopedQuery scope(spark.state()->get_settings());
  spark.sql(sql).collect();
  return query.memory_pool->get_peak_bytes();
}

TEST(BatchBytes, OutputBatchesAreBounded) {
  const SparkSession spark = make_limited_session();
  const std::size_t max_bytes = get_max_batch_bytes(spark.state()->get_settings());
  for (const char* sql : {
           "SELECT repeat('x', 5000 + id) FROM range(300)",
           "SELECT repeat('x', 5000) FROM range(300)",
           "SELECT repeat('x', if(id % 97 = 96, 60000, 1)) FROM range(2000)",
           "SELECT sequence(0, 1000 + id) FROM range(100)",
           "SELECT map(id, named_struct('a', array_repeat(string(id), 500))) FROM range(100)",
           "SELECT s FROM (SELECT repeat('x', 9000 + id) AS s FROM range(3)) LATERAL VIEW explode(sequence(1, 200)) t "
           "AS x",
           "SELECT explode(array_repeat(repeat('x', 2000), 20)) FROM range(100)",
           "SELECT stack(3, s, s, s) FROM (SELECT repeat('x', 9000 + id) AS s FROM range(30))",
           "SELECT v FROM (SELECT repeat('x', 9000 + id) AS a, a AS b, a AS c FROM range(30)) UNPIVOT (v FOR n IN (a, "
           "b, c))",
       }) {
    for (const Batch& batch : collect_query_batches(spark, sql)) {
      const IndexRange rows{.size = static_cast<RowIndex>(batch.row_count)};
      ASSERT_LE(count_payload_bytes(batch.columns[0], rows), max_bytes) << sql;
    }
  }
}

// Evaluating one entire batch of any of these would take at least twice the limit.
TEST(BatchBytes, EvaluationStaysWithinTheMemoryLimit) {
  const SparkSession spark = make_limited_session();
  for (const char* sql : {
           "SELECT length(repeat('x', 10000 + id)) FROM range(1024)",
           "SELECT length(repeat('x', if(id < 1100, 1, 10000))) FROM range(2048)",
           "SELECT length(repeat('x', 10000 + rand(1))) FROM range(1024)",
           "SELECT count(*) FROM range(1024) WHERE repeat('x', 10000 + id) LIKE '%y'",
           "SELECT sum(length(repeat('x', 10000 + id))) FROM range(1024)",
           "SELECT id FROM range(1024) ORDER BY length(repeat('x', 10000 + id))",
           "SELECT count(*) FROM range(1024) LATERAL VIEW explode(array_repeat(id, 1024)) t AS x",
           "SELECT count(*) FROM range(1024) GROUP BY ROLLUP (length(repeat('x', 10000 + id)))",
       }) {
    EXPECT_LT(measure_peak_bytes(spark, sql), kMemoryLimit) << sql;
  }
}

TEST(BatchBytes, NarrowRowsKeepTheirBatches) {
  const SparkSession spark = make_limited_session();
  for (const char* sql : {"SELECT concat('row ', id), id * 2 FROM range(8192) WHERE id >= 0",
                          "SELECT rand(1), monotonically_increasing_id() FROM range(8192)"}) {
    EXPECT_EQ(collect_query_batches(spark, sql).size(), 8) << sql;
  }
}

TEST(BatchBytes, ARowMayExceedTheBound) {
  EXPECT_EQ(collect_lines(make_limited_session().sql("SELECT length(repeat('x', 1000000 + id)) FROM range(2)")),
            (Lines{"1000000", "1000001"}));
}

TEST(BatchBytes, AUdfIsCalledOnceForEachRow) {
  const SparkSession spark = make_limited_session();
  std::atomic<int> call_count = 0;
  spark.udf().register_("pad", [&](std::int64_t) {
    ++call_count;
    return std::string(2000, 'x');
  });
  spark.sql("SELECT length(pad(id)) FROM range(3000)").collect();
  EXPECT_EQ(call_count, 3000);
}

RC_GTEST_PROP(BatchBytesProperty, SlicingChangesNoResultOrError, ()) {
  RandomGenerator generator(generate_seed());
  const std::string length = fmt::format("if(pmod(hash(id, {}), {}) = 0, {}, 2)", generator.next_index(100),
                                         generator.choose({1, 3, 40}), generator.choose({30, 900}));
  const std::string value = generator.choose<std::string>({
      "hash(repeat(string(id), n))",
      "concat(rand(3), length(repeat(uuid(4), n)), ' ', monotonically_increasing_id())",
      "if(id % 2 = 0, size(shuffle(array_repeat(id, n), 5)) + randn(6), 0)",
      "length(repeat('xyz', n)) / (id - 70)",
      "if(id = 70, 0, length(repeat('xyz', n)) / (id - 70))",
      "explode_outer(slice(split(repeat('a,', n), ','), 2, id % 3))",
  });
  const std::string sql =
      fmt::format("SELECT id, {} FROM (SELECT id, {} AS n FROM range({})) WHERE length(repeat('abc', n)) != id", value,
                  length, generator.next_index(120));
  const int batch_rows = generator.choose({4, 16});
  const auto run_query = [&](const char* memory_limit) {
    const SparkSession spark = make_session(2, batch_rows);
    spark.conf().set("spark.tenon.memoryLimit", memory_limit);
    Lines lines;
    lines.push_back(get_error_message([&] { lines = collect_lines(spark.sql(sql)); }));
    return lines;
  };
  const Lines expected = run_query("1g");
  RC_ASSERT(expected.back() == "no error" || expected.back().contains("DIVIDE_BY_ZERO"));
  RC_ASSERT(run_query("16k") == expected);
}

}  // namespace
}  // namespace tenon::test
