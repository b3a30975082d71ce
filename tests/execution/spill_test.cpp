#include <fmt/format.h>

#include <numeric>

#include "execution/spill/memory_bounds.hpp"
#include "execution/spill/partitioned_batch.hpp"
#include "runtime/parallel.hpp"
#include "support/support.hpp"
#include "vector/batch_serializer.hpp"
#include "vector/hash.hpp"

namespace tenon::test {
namespace {

Batch make_sequence_batch(std::size_t row_count) {
  const TypedBuffer<std::int64_t> values(row_count);
  std::iota(values.begin(), values.end(), 0);
  return {row_count, {Vector::make_flat(LongType, values)}};
}

std::ptrdiff_t count_open_files() {
  return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
}

TEST(PartitionedBatch, KeepsRowOrderInMemoryAndOnDisk) {
  constexpr RowIndex kPartitionCount = 64;
  constexpr int kPartitionShift = 58;
  const Batch batch = make_sequence_batch(100);
  const TypedBuffer<std::uint64_t> hashes = hash_rows(batch.columns, batch.row_count);
  for (const std::size_t memory_limit : {1UZ, 1UZ << 40}) {
    Settings settings;
    settings.memory_limit = memory_limit;
    SpillWriter writer(settings);
    const PartitionedBatch partitioned(batch, hashes, kPartitionCount, writer);
    for (RowIndex partition = 0; partition < kPartitionCount; ++partition) {
      std::vector<std::int64_t> expected;
      for (std::size_t row = 0; row < batch.row_count; ++row) {
        if (hashes[row] >> kPartitionShift == partition) expected.push_back(static_cast<std::int64_t>(row));
      }
      std::vector<std::int64_t> actual;
      partitioned.read({partition, 1}, [&](const Batch& rows) {
        actual.append_range(std::span(rows.columns[0].data<std::int64_t>(), rows.row_count));
        return true;
      });
      EXPECT_EQ(actual, expected);
      EXPECT_EQ(partitioned.count_rows({partition, 1}), expected.size());
    }
  }
}

TEST(SpillWriter, ManyThreadsShareFewFiles) {
  const Settings settings;
  const Batch batch = make_sequence_batch(2000);
  const std::ptrdiff_t initial_file_count = count_open_files();
  SpillWriter writer(settings);
  SpillableBatches spilled(500);
  parallel_for(64, spilled.size(), [&](std::size_t i) { spilled[i] = writer.write(batch.slice(i, 1000)); });
  EXPECT_LE(count_open_files() - initial_file_count, 8);
  for (std::size_t i = 0; i < spilled.size(); ++i) EXPECT_EQ(spilled[i].load().columns[0].at<std::int64_t>(0), i);
}

TEST(MemoryBounds, WideRowsAreSlicedByBytes) {
  Settings settings;
  settings.thread_count = 2;
  settings.memory_limit = 64 << 20;
  const Batch batch{500, {Vector::make_string_scalar(StringType, std::string(100'000, 'x')).repeat_row(0, 500)}};
  std::size_t row_count = 0;
  consume_in_bounded_slices(batch, settings, [&](const Batch& slice) {
    EXPECT_LE(estimate_byte_size(slice), get_max_batch_bytes(settings));
    row_count += slice.row_count;
    return true;
  });
  EXPECT_EQ(row_count, batch.row_count);
}

TEST(ExternalSort, MergesManyRunsInSeveralLevelsAndStaysStable) {
  constexpr int kRowCount = 3000;
  constexpr int kKeyCount = 7;
  Lines expected;
  for (int key = 0; key < kKeyCount; ++key) {
    for (int id = key; id < kRowCount; id += kKeyCount) expected.push_back(std::to_string(id));
  }
  for (const int thread_count : {1, 3, 16}) {
    const SparkSession spark = make_session(thread_count, 1);
    spark.conf().set("spark.tenon.memoryLimit", "130k");
    const std::string sql = fmt::format("SELECT id FROM range({}) ORDER BY nullif(id % {}, 0)", kRowCount, kKeyCount);
    EXPECT_EQ(collect_lines(spark.sql(sql)), expected);
  }
}

TEST(TopN, RowsThatExceedTheWorkerBufferGoToTheSort) {
  const SparkSession spark = make_session(2, 16);
  spark.conf().set("spark.tenon.memoryLimit", "1m");
  const DataFrame top =
      spark.sql("SELECT id, repeat(string(id % 10), 5000) AS text FROM range(1000) ORDER BY id % 10 DESC LIMIT 100");
  const Lines lines = collect_lines(top);
  ASSERT_EQ(lines.size(), 100);
  for (std::size_t i = 0; i < lines.size(); ++i)
    EXPECT_EQ(lines[i], fmt::format("{},{}", 10 * i + 9, std::string(5000, '9')));
}

}  // namespace
}  // namespace tenon::test
