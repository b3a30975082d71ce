#include <arrow/io/file.h>
#include <arrow/table.h>
#include <fmt/format.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>
#include <parquet/page_index.h>

#include <numeric>

#include "catalog/scan_request.hpp"
#include "connectors/directory/directory_connector.hpp"
#include "runtime/memory_pool.hpp"
#include "runtime/memory_reservation.hpp"
#include "support/random_tables.hpp"
#include "support/support.hpp"
#include "vector/batch_serializer.hpp"
#include "vector/text/format.hpp"

// How files are divided into tasks, blocks and batches for a thread count and a memory limit.
namespace tenon::test {
namespace {

constexpr std::size_t kThreadCounts[] = {1, 3, 16, 64};

Settings make_settings(std::size_t thread_count, std::size_t batch_rows, std::size_t memory_limit = 1 << 30) {
  Settings settings;
  settings.thread_count = thread_count;
  settings.batch_rows = batch_rows;
  settings.memory_limit = memory_limit;
  return settings;
}

struct ScanResult {
  Lines lines;
  std::vector<std::size_t> morsel_row_counts;
  std::size_t max_batch_bytes = 0;
  /// The most memory that the scan held while it passed on a batch.
  std::size_t max_allocated_bytes = 0;
  std::size_t task_bytes = 0;
};

std::string format_row(const Vector& column, std::size_t row) {
  if (column.is_null(row)) return "NULL";
  return column.is_dictionary() ? format_value(column.dictionary(), column.data<RowIndex>()[row])
                                : format_value(column, row);
}

/// Reads the morsels of all columns in order.
ScanResult scan_files(const ReadRequest& request, const Settings& settings, bool allows_adaptive_morsels = true) {
  const TableProviderPtr table = open_files(request, settings);
  // The last field is the metadata column.
  std::vector<std::size_t> columns(table->schema().fields.size() - 1);
  std::ranges::iota(columns, 0);
  const MorselSource source = table->scan(
      {.columns = columns, .filters = {}, .settings = settings, .allows_adaptive_morsels = allows_adaptive_morsels});
  const MemoryPool& pool = MemoryPool::get_process_pool();
  const std::size_t initial_bytes = pool.get_allocated_bytes();
  ScanResult result{
      .lines = {}, .morsel_row_counts = std::vector<std::size_t>(source.morsel_count), .task_bytes = source.task_bytes};
  for (std::size_t morsel = 0; morsel < source.morsel_count; ++morsel) {
    source.read(morsel, [&](const Batch& batch) {
      result.max_allocated_bytes =
          std::max(result.max_allocated_bytes, std::max(pool.get_allocated_bytes(), initial_bytes) - initial_bytes);
      result.max_batch_bytes = std::max(result.max_batch_bytes, estimate_byte_size(batch));
      result.morsel_row_counts[morsel] += batch.row_count;
      for (std::size_t row = 0; row < batch.row_count; ++row) {
        std::string& line = result.lines.emplace_back();
        for (const Vector& column : batch.columns) line.append(format_row(column, row)).append("|");
      }
      return true;
    });
  }
  return result;
}

ReadRequest make_request(const std::string& format, const std::string& path,
                         std::initializer_list<std::pair<std::string, std::string>> options = {}) {
  ReadRequest request{format, {path}};
  for (const auto& [name, value] : options) request.options.set(name, value);
  return request;
}

/// Compares scans with tiny blocks against a scan that reads the file as one block.
void expect_same_rows_for_any_blocks(const ReadRequest& request) {
  constexpr std::size_t kHugeBatchRows = 1 << 14;
  const ScanResult expected = scan_files(request, make_settings(1, kHugeBatchRows));
  ASSERT_EQ(expected.morsel_row_counts.size(), 1);
  const ScanResult serial = scan_files(request, make_settings(1, 1), false);
  for (const std::size_t thread_count : kThreadCounts) {
    const ScanResult fixed = scan_files(request, make_settings(thread_count, 1), false);
    EXPECT_EQ(fixed.lines, expected.lines) << thread_count;
    EXPECT_EQ(fixed.morsel_row_counts, serial.morsel_row_counts) << thread_count;
  }
  EXPECT_EQ(scan_files(request, make_settings(64, 1)).lines, expected.lines);
}

std::string make_random_text(RandomGenerator& random, std::initializer_list<const char*> tokens) {
  std::string text = "v";
  for (std::size_t count = random.next_index(random.one_in(25) ? 900 : 6); count > 0; --count)
    text += random.choose(tokens);
  return text;
}

using ReadTasks = SessionTest;

TEST_F(ReadTasks, CsvBlocksEndAtRecordsForEveryLineBreak) {
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    RandomGenerator random(seed);
    const std::string line_break = std::array{"\n", "\r\n", "\r"}[seed % 3];
    std::string quoted = "id,text" + line_break;
    std::string plain = quoted;
    for (int row = 0; row < 150; ++row) {
      quoted += fmt::format("{},\"{}\"{}", row, make_random_text(random, {"a", ",", "\n", "\r\n", "\"\"", ",\"\""}),
                            line_break);
      plain += fmt::format("{},{}{}", row, make_random_text(random, {"a", " b"}), line_break);
    }
    const std::string quoted_path = directory.write_file("quoted.csv", quoted);
    const std::string plain_path = directory.write_file("plain.csv", plain);
    SCOPED_TRACE(seed);
    expect_same_rows_for_any_blocks(
        make_request("csv", quoted_path, {{"header", "true"}, {"multiLine", "true"}, {"escape", "\""}}));
    expect_same_rows_for_any_blocks(make_request("csv", quoted_path, {{std::string(kLosslessDefaultsOption), "true"}}));
    expect_same_rows_for_any_blocks(make_request("csv", plain_path, {{"lineSep", line_break}}));
    expect_same_rows_for_any_blocks(make_request("text", plain_path));
    expect_same_rows_for_any_blocks(make_request("text", quoted_path, {{"lineSep", "\"\""}}));
    EXPECT_GT(scan_files(make_request("csv", plain_path), make_settings(1, 1)).morsel_row_counts.size(), 2);
  }
}

std::string make_json_array(std::uint64_t seed, std::string_view last_element) {
  RandomGenerator random(seed);
  std::string text = " [";
  for (int row = 0; row < 150; ++row) {
    text += fmt::format(R"({{"id": {}, "s": "{}", "n": {{"a": [{{"b{}": 1.5}}]}}}}{})", row,
                        make_random_text(random, {"a", "\\\\", "\\\"", "},{", "]", "'", "/"}), row / 60,
                        random.choose({",", " ,\n"}));
  }
  return text.append(last_element).append("]\n");
}

TEST_F(ReadTasks, JsonArrayIsReadInBlocksOfElements) {
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    const std::string path = directory.write_file("array.json", make_json_array(seed, R"({"ID": NaN})"));
    ReadRequest request = make_request("json", path, {{std::string(kLosslessDefaultsOption), "true"}});
    request.options.set("multiLine", "true");
    expect_same_rows_for_any_blocks(request);
    EXPECT_GT(scan_files(request, make_settings(1, 1)).morsel_row_counts.size(), 10);
  }
}

TEST_F(ReadTasks, JsonArrayThatCannotBeDividedIsOneRecord) {
  for (const char* last_element : {"", "1", "{'id': 7}", R"({"id": })", R"({"id": [1}})", "{}] ["}) {
    const std::string path = directory.write_file("array.json", make_json_array(0, last_element));
    ReadRequest request = make_request("json", path, {{"multiLine", "true"}});
    request.schema = StructType().add("id", LongType);
    SCOPED_TRACE(last_element);
    expect_same_rows_for_any_blocks(request);
    EXPECT_EQ(scan_files(request, make_settings(1, 1)).morsel_row_counts.size(), 1);
  }
}

TEST_F(ReadTasks, JsonTypeMismatchAffectsTheWholeArray) {
  const std::string path = directory.write_file("array.json", make_json_array(0, R"({"id": "x"})"));
  ReadRequest request = make_request("json", path, {{"multiLine", "true"}, {"mode", "DROPMALFORMED"}});
  request.schema = StructType().add("id", LongType);
  EXPECT_EQ(scan_files(request, make_settings(3, 1)).lines, Lines{});
}

class ParquetReadTasks : public SessionTest {
 protected:
  static constexpr std::size_t kRowCount = 6000;

  /// Writes one row group of flat, nested and Arrow-decoded columns.
  std::string write_row_group(const SparkSession& session) const {
    const std::string path = directory.get_path("tenon.parquet");
    session
        .sql(fmt::format(
            "SELECT id, if(id % 7 = 0, NULL, id % 50) AS few, concat('order number ', id) AS text, id % 3 = 0 AS flag, "
            "if(id % 11 = 0, NULL, slice(array(id, NULL, 2), 1, int(id % 4))) AS list, named_struct('a', id, 'b', "
            "string(id % 9)) AS pair, map(string(id % 5), array(id)) AS entries FROM range({})",
            kRowCount))
        .write()
        .file(path);
    return path;
  }

  std::string rewrite_with_arrow(const std::string& input, parquet::WriterProperties::Builder& properties) const {
    const std::string path = directory.get_path("arrow.parquet");
    const auto reader = parquet::arrow::OpenFile(*arrow::io::ReadableFile::Open(input), arrow::default_memory_pool());
    EXPECT_TRUE(parquet::arrow::WriteTable(**(*reader)->ReadTable(), arrow::default_memory_pool(),
                                           *arrow::io::FileOutputStream::Open(path), kRowCount, properties.build())
                    .ok());
    return path;
  }
};

TEST_F(ParquetReadTasks, RowGroupIsDividedAtPagesForManyThreads) {
  const std::string original = write_row_group(spark);
  const Lines expected = scan_files(make_request("parquet", original), make_settings(1, 4096)).lines;
  ASSERT_EQ(expected.size(), kRowCount);
  for (const auto version : {parquet::ParquetDataPageVersion::V1, parquet::ParquetDataPageVersion::V2}) {
    for (const bool has_index : {false, true}) {
      for (const bool has_aligned_pages : {false, true}) {
        parquet::WriterProperties::Builder properties;
        properties.data_page_version(version)->write_batch_size(50)->dictionary_pagesize_limit(
            has_aligned_pages ? 1 << 20 : 9000);
        properties.max_rows_per_page(has_aligned_pages ? 200 : 300)->data_pagesize(has_aligned_pages ? 1 << 20 : 1500);
        properties.compression(has_index ? arrow::Compression::ZSTD : arrow::Compression::UNCOMPRESSED);
        if (!has_index) properties.disable_write_page_index();
        const ReadRequest request = make_request("parquet", rewrite_with_arrow(original, properties));
        SCOPED_TRACE(fmt::format("{} {} {}", std::to_underlying(version), has_index, has_aligned_pages));

        const ScanResult result = scan_files(request, make_settings(16, 32));
        EXPECT_EQ(result.lines, expected);
        const bool has_seek_points = has_index || version == parquet::ParquetDataPageVersion::V2;
        if (has_seek_points && has_aligned_pages) {
          EXPECT_EQ(result.morsel_row_counts, std::vector<std::size_t>(kRowCount / 200, 200));
        } else {
          EXPECT_EQ(result.morsel_row_counts.size() > 1, has_seek_points);
        }
      }
    }
  }
}

TEST_F(ParquetReadTasks, MorselsAreFixedUnlessTheScanAllowsOtherwise) {
  parquet::WriterProperties::Builder properties;
  properties.max_rows_per_page(200);
  const std::string path = rewrite_with_arrow(write_row_group(spark), properties);
  const ReadRequest request = make_request("parquet", path);
  EXPECT_EQ(scan_files(request, make_settings(64, 32), false).morsel_row_counts.size(), 1);
  EXPECT_EQ(scan_files(request, make_settings(1, 32)).morsel_row_counts.size(), 1);

  const std::string csv_path = directory.get_path("ids.csv");
  spark.range(kRowCount).write().file(csv_path);
  for (const std::string& input : {path, csv_path}) {
    const std::string sql = fmt::format("SELECT id, rand(7), spark_partition_id() FROM '{}' WHERE id % 3 = 0", input);
    const Lines expected = collect_lines(make_session(1, 32).sql(sql));
    for (const int thread_count : {3, 64}) EXPECT_EQ(collect_lines(make_session(thread_count, 32).sql(sql)), expected);
    const std::string ids_sql =
        fmt::format("SELECT count_if(id != n) FROM (SELECT id, monotonically_increasing_id() AS n FROM '{}')", input);
    EXPECT_EQ(collect_lines(make_session(16, 32).sql(ids_sql)), Lines{"0"});
  }
}

TEST_F(ParquetReadTasks, WriterAddsAnOffsetIndexThatDividesNestedColumns) {
  const std::string path = directory.get_path("lists.parquet");
  const DataFrame rows =
      make_session(2, 64).sql("SELECT transform(sequence(1, 40), i -> xxhash64(id, i)) AS list FROM range(3000)");
  rows.write().file(path);
  const auto file = parquet::ParquetFileReader::OpenFile(path);
  const auto index = file->GetPageIndexReader()->RowGroup(0)->GetOffsetIndex(0);
  EXPECT_EQ(index->page_locations().at(0).offset, file->metadata()->RowGroup(0)->ColumnChunk(0)->data_page_offset());

  const ScanResult result = scan_files(make_request("parquet", path), make_settings(16, 64));
  EXPECT_EQ(result.morsel_row_counts.size(), index->page_locations().size());
  EXPECT_GT(result.morsel_row_counts.size(), 4);
  EXPECT_EQ(result.lines, scan_files(make_request("parquet", path), make_settings(1, 64)).lines);
}

TEST_F(ParquetReadTasks, PagesLargerThanTheMemoryLimitAreNotKeptInMemory) {
  constexpr std::size_t kMemoryLimit = 16 << 20;
  const std::string original = directory.get_path("tenon.parquet");
  spark.sql(fmt::format("SELECT concat(id, repeat('x', 3000)) AS text, array(text) AS list FROM range({})", kRowCount))
      .write()
      .file(original);
  parquet::WriterProperties::Builder properties;
  properties.disable_dictionary()->data_pagesize(1 << 30)->compression(arrow::Compression::SNAPPY);
  const std::string path = rewrite_with_arrow(original, properties);

  const ScanResult result = scan_files(make_request("parquet", path), make_settings(2, 4096, kMemoryLimit));
  EXPECT_GT(result.task_bytes, 2 * kMemoryLimit);
  EXPECT_LT(result.max_allocated_bytes, kMemoryLimit);
  EXPECT_TRUE(result.lines == scan_files(make_request("parquet", original), make_settings(1, 4096)).lines);
}

TEST_F(ReadTasks, WideRowsAreReadInBoundedMemory) {
  constexpr std::size_t kRowCount = 800;
  constexpr std::size_t kRowBytes = 40'000;
  const Settings settings = make_settings(8, 4096, 64 << 20);
  const std::string text = fmt::format("concat(id, repeat('x', {}))", kRowBytes);
  const std::string repeated_text = fmt::format("repeat(string(id % 2), {})", kRowBytes);
  for (const auto& [format, value] :
       std::initializer_list<std::pair<std::string, std::string>>{{"parquet", text},
                                                                  {"parquet", repeated_text},
                                                                  {"parquet", "array(" + text + ")"},
                                                                  {"parquet", "array(" + repeated_text + ")"},
                                                                  {"csv", text},
                                                                  {"json", text},
                                                                  {"text", text}}) {
    SCOPED_TRACE(fmt::format("{} {}", format, value));
    const std::string path = directory.get_path("wide");
    spark.sql(fmt::format("SELECT {} AS value FROM range({})", value, kRowCount))
        .write()
        .mode("overwrite")
        .format(format)
        .save(path);
    const ScanResult result = scan_files(make_request(format, path), settings);
    EXPECT_EQ(result.lines.size(), kRowCount);
    EXPECT_LE(result.max_batch_bytes, get_max_batch_bytes(settings) + 2 * kRowBytes);
    EXPECT_LE(result.max_allocated_bytes, kRowCount * kRowBytes / 4);
    EXPECT_GE(result.task_bytes, kRowBytes);
  }
}

}  // namespace
}  // namespace tenon::test
