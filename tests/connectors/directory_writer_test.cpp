#include <fmt/format.h>

#include <map>
#include <random>
#include <set>
#include <sstream>

#include "connectors/connectors.hpp"
#include "support/support.hpp"
#include "vector/builder.hpp"

namespace tenon::test {
namespace {

namespace fs = std::filesystem;

/// Returns the lines of the part files in each subdirectory of `table`, in the order of the files' names.
std::map<std::string, std::vector<Lines>> read_part_files(const fs::path& table) {
  std::set<fs::path> paths;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(table)) {
    if (entry.path().filename().native().starts_with("part-")) paths.insert(entry.path());
  }
  std::map<std::string, std::vector<Lines>> files_by_directory;
  for (const fs::path& path : paths) {
    Lines& lines = files_by_directory[path.parent_path().filename()].emplace_back();
    std::istringstream content(read_file(path));
    for (std::string line; std::getline(content, line);) lines.push_back(line);
  }
  return files_by_directory;
}

struct PartitionedWriteCase {
  /// The first half of the rows is in fewer directories, whose files are then open when the others appear.
  int first_half_directory_count;
  int directory_count;
  int max_rows_per_file;
};

// With these settings the writer buffers 128 KiB of rows, and keeps at most 32 files open.
TEST(PartitionedWrite, EachDirectoryHasItsRowsInOrder) {
  constexpr int kRowCount = 6000;
  constexpr PartitionedWriteCase kCases[] = {{1, 1, 0},  {20, 20, 0}, {200, 200, 0},
                                             {5, 90, 0}, {3, 3, 700}, {5, 90, 50}};
  std::mt19937 random(1);
  for (const auto& [first_half_directory_count, directory_count, max_rows_per_file] : kCases) {
    std::vector<Row> rows;
    std::map<std::string, std::vector<Lines>> expected;
    for (int i = 0; i < kRowCount; ++i) {
      const auto key = static_cast<int>(random() % (i < kRowCount / 2 ? first_half_directory_count : directory_count));
      const std::string line = fmt::format("{:060}", i);
      rows.push_back({key, line});
      std::vector<Lines>& files = expected[fmt::format("key={}", key)];
      if (files.empty() || std::ssize(files.back()) == max_rows_per_file) files.emplace_back();
      files.back().push_back(line);
    }
    for (const int thread_count : {1, 3}) {
      const SparkSession spark = make_session(thread_count, 16);
      spark.conf().set("spark.tenon.memoryLimit", "1m");
      const TempDirectory directory;
      spark.createDataFrame(rows, "key int, line string")
          .write()
          .partitionBy("key")
          .option("maxRecordsPerFile", max_rows_per_file)
          .text(directory.get_path("table"));
      EXPECT_TRUE(read_part_files(directory.get_path("table")) == expected) << fmt::format(
          "directory_count={} max_rows_per_file={} thread_count={}", directory_count, max_rows_per_file, thread_count);
    }
  }
}

TEST(PartitionedWrite, EachSparkPartitionHasAFileInEachOfItsDirectories) {
  const SparkSession spark = make_session(3, 16);
  const TempDirectory directory;
  const DataFrame rows = spark.sql("SELECT id, int(id % 3) AS key FROM range(2000)").repartition(40, {col("id")});
  rows.write().partitionBy("key").parquet(directory.get_path("table"));
  const DataFrame reloaded = spark.read().parquet(directory.get_path("table"));
  EXPECT_EQ(sort_lines(collect_lines(reloaded)), sort_lines(collect_lines(rows)));
  EXPECT_EQ(std::ssize(reloaded.inputFiles()), rows.selectExpr({"spark_partition_id()", "key"}).distinct().count());
}

class TableWriterTest : public testing::Test {
 protected:
  std::unique_ptr<TableWriter> begin_write() const {
    WriteSpec spec{.schema = StructType().add("line", StringType)};
    spec.options.set("maxRecordsPerFile", "2");
    return make_save_destination("text", directory.get_path("table"), {})->begin_write(spec, settings);
  }

  static CommitMessage write_lines(TaskWriter& writer, const Lines& lines) {
    VectorBuilder column(StringType);
    for (const std::string& line : lines) column.append_string(line);
    writer.encode({{.row_count = lines.size(), .columns = {column.finish()}}})();
    writer.finish();
    return writer.get_commit_message();
  }

  Settings settings;
  TempDirectory directory;
};

TEST_F(TableWriterTest, CommitMessageHasTheSizeAndRowCountOfEachFile) {
  const std::unique_ptr<TableWriter> writer = begin_write();
  const CommitMessage message = write_lines(*writer->create_task_writer(), {"a", "bc", "def"});
  writer->commit({&message, 1});
  ASSERT_EQ(message.files.size(), 2);
  EXPECT_EQ(message.files[0].row_count, 2);
  EXPECT_EQ(message.files[1].row_count, 1);
  for (const WrittenFile& file : message.files)
    EXPECT_EQ(fs::file_size(directory.get_path("table/" + file.path)), file.byte_count);
}

TEST_F(TableWriterTest, CommitPublishesOnlyTheReportedAttempts) {
  std::unique_ptr<TableWriter> writer = begin_write();
  const auto run_task = [&](std::size_t task_index, const Lines& lines) {
    return write_lines(*deserialize_task_writer(writer->serialize_task_writer().value(), task_index, settings), lines);
  };
  run_task(1, {"failed attempt"});
  writer->commit(std::vector{run_task(0, {"a"}), run_task(1, {"b"})});
  writer.reset();
  EXPECT_EQ(read_part_files(directory.get_path("table"))["table"], (std::vector<Lines>{{"a"}, {"b"}}));
  EXPECT_EQ(directory.list_files(), Lines{"table"});
}

TEST_F(TableWriterTest, DestructionAbortsTheWrite) {
  write_lines(*begin_write()->create_task_writer(), {"a"});
  EXPECT_EQ(directory.list_files(), Lines{});
}

TEST_F(TableWriterTest, TableWithoutWriteSupportThrows) {
  EXPECT_TRUE(contains_all(get_error_message([&] { make_range_table(0, 1, 1)->begin_write({}, settings); }),
                           {"UNSUPPORTED_FEATURE.TABLE_OPERATION", "range(0, 1, 1)"}));
}

}  // namespace
}  // namespace tenon::test
