#include <fmt/format.h>

#include <array>
#include <random>

#include "api/dataframe_state.hpp"
#include "catalog/scan_request.hpp"
#include "commands/run_query.hpp"
#include "connectors/connectors.hpp"
#include "connectors/delta/log/partition_values.hpp"
#include "connectors/delta/log/paths.hpp"
#include "connectors/delta/read/snapshot_scan.hpp"
#include "support/delta_fixture.hpp"
#include "vector/compare.hpp"

namespace tenon::test {
namespace {

class DeltaScanning : public DeltaFixture {
 protected:
  Lines query_provider(const TableProviderPtr& table, const std::string& query) const {
    make_table_dataframe(spark.state(), table).createOrReplaceTempView("t");
    return sort_lines(run_query(query));
  }
};

std::string format_file_stats(std::string_view min, std::string_view max) {
  return fmt::format(R"({{"numRecords":1,"minValues":{{"x":{}}},"maxValues":{{"x":{}}},"nullCount":{{"x":0}}}})", min,
                     max);
}

TEST_F(DeltaScanning, InexactStatisticsHideNoRow) {
  struct Case {
    std::string type, value, min, max;
  };
  const Case cases[] = {
      {"string", "'abcdef'", R"("abc")", R"("abc")"},
      {"string", "'abc😀'", R"("abc")", R"("abc\ufffd")"},
      {"string", "'abcé'", R"("abc")", R"("abc\u007f")"},
      {"timestamp", "'2024-01-01 00:00:00.123999'", R"("2024-01-01T00:00:00.123Z")", R"("2024-01-01T00:00:00.123Z")"},
      {"timestamp", "'1969-12-31 23:59:59.9995'", R"("1970-01-01T00:00:00Z")", R"("1970-01-01T00:00:00Z")"},
      {"timestamp_ntz", "'2024-01-01 00:00:00.000001'", R"("2024-01-01T00:00:00")", R"("2024-01-01T00:00:00")"},
      {"double", "'NaN'", "1.0", "2.0"},
      {"double", "1.5", R"("NaN")", R"("NaN")"},
      {"float", "0.1", "0.10000000149011612", "0.1"},
      {"decimal(38,2)", "'123456789012345678901234567890.12'", "1.2345678901234568e29", "1.2345678901234568e29"},
      {"decimal(18,0)", "'9007199254740993'", "9007199254740992", "9007199254740992"},
      {"decimal(30,0)", "'100000000000000000000'", "9223372036854775807", "9223372036854775807"},
      {"int", "5", "null", "{\"a\":1}"},
      {"tinyint", "5", "1000", "1001"},
      {"int", "5", "9", "[,"},
  };
  for (const auto& [type, value, min, max] : cases) {
    std::filesystem::remove_all(table_path);
    create_table("x " + type);
    const std::string literal = fmt::format("CAST({} AS {})", value, type);
    commit({.adds = {write_data_file("SELECT " + literal + " AS x", format_file_stats(min, max))}});
    for (const char* comparison : {"=", "<=", ">="})
      EXPECT_EQ(query_table(fmt::format("SELECT 1 FROM t WHERE x {} {}", comparison, literal)), Lines{"1"}) << literal;
  }
}

TEST_F(DeltaScanning, SkippedFilesAreNotOpened) {
  create_table("x int, p string", {"p"});
  delta::AddFile uncounted = write_data_file("SELECT * FROM VALUES (5), (NULL) AS v(x)", R"({"minValues":{"y":9}})");
  uncounted.partition_values = {{"p", "a"}};
  commit({.adds = {uncounted,
                   {.path = "missing", .partition_values = {{"p", "b"}}, .stats = format_file_stats("10", "20")}}});
  for (const char* condition : {"x = 5", "x < 10", "x IN (5, 21)", "p = 'a' AND x > 0", "p IN ('a', 'c') AND x > 0"})
    EXPECT_EQ(query_table(fmt::format("SELECT x FROM t WHERE {}", condition)), Lines{"5"}) << condition;
  EXPECT_EQ(query_table("SELECT x FROM t WHERE x IS NULL"), Lines{"NULL"});
  EXPECT_EQ(query_table("SELECT x FROM t JOIN (SELECT 5 AS x) USING (x)"), Lines{"5"});
  EXPECT_EQ(query_table("SELECT count(*) FROM t WHERE p = 'b'"), Lines{"1"});
  EXPECT_EQ(query_table("SELECT count(*) FROM t WHERE p = 'a'"), Lines{"2"});
  EXPECT_EQ(spark.read().format("delta").load(table_path + "/p=a").count(), 2);
  EXPECT_TRUE(contains_all(get_error_message([&] { query_table("SELECT x FROM t WHERE x <= 10"); }), {"missing"}));
}

TEST_F(DeltaScanning, ManySmallFilesAreOpenedOnDemand) {
  create_table("x int");
  delta::Actions actions{.adds = {write_data_file("SELECT 1 AS x", R"({"numRecords":1})")}};
  for (int i = 0; i < 99; ++i) {
    actions.adds.emplace_back(actions.adds[0]).path = fmt::format("copy{}", i);
    std::filesystem::copy(table_path + "/0.parquet", table_path + "/" + actions.adds.back().path);
  }
  commit(actions);
  EXPECT_EQ(query_table("SELECT sum(x) FROM t WHERE x > 0"), Lines{"100"});
  std::filesystem::remove(table_path + "/copy98");
  spark = make_session(1);
  EXPECT_EQ(query_table("SELECT x FROM t LIMIT 2"), (Lines{"1", "1"}));
}

TEST_F(DeltaScanning, PartitionValuesOfEveryTypeRoundTrip) {
  for (const char* literal : {"true", "-1Y", "9007199254740993L", "0.1F", "-1e300", "double('NaN')", "0.0000001BD",
                              "' a%/é'", "X'4101'", "DATE'0001-01-01'", "TIMESTAMP'1969-12-31 23:59:59.25'",
                              "TIMESTAMP_NTZ'2024-03-10 02:30:00.000001'", "CAST(NULL AS INT)"}) {
    const Vector value =
        collect_result(spark.sql(fmt::format("SELECT {}", literal)).state()->get_query(), {})[0].columns[0];
    const std::string text = delta::format_partition_value(value, 0).value_or("");
    Settings settings;
    settings.time_zone = TimeZone::from_name("America/Los_Angeles");
    const Vector parsed =
        delta::parse_partition_values(std::array{std::string_view(text)}, {"p", value.type}, settings);
    EXPECT_EQ(compare_values(parsed, 0, value, 0), 0) << literal << " as " << text;
  }
}

TEST_F(DeltaScanning, PartitionValuesComeFromTheLogAndNotFromThePath) {
  create_table("p string, x int, d decimal(4,2)", {"d", "p"});
  delta::AddFile file = write_data_file("SELECT 1 AS x, 'stale' AS p");
  const std::string path = "d=1.5/p=a%3Ab %25/0.parquet";
  directory.write_file("table/" + path, read_file(table_path + "/" + file.path));
  commit({.adds = {{.path = delta::encode_path(path), .partition_values = {{"p", "a:b %"}, {"d", "1.5"}}}}});
  EXPECT_EQ(query_table("SELECT * FROM t WHERE p = 'a:b %' AND d = 1.50"), Lines{"a:b %,1,1.50"});
}

TEST_F(DeltaScanning, ColumnMappingAppliesToDataStatisticsAndPartitions) {
  const auto field = [](std::string_view name, std::string_view physical_name, std::string_view type) {
    return fmt::format(R"({{"name":"{}","type":{},"metadata":{{"delta.columnMapping.physicalName":"{}"}}}})", name,
                       type, physical_name);
  };
  const auto make_struct = [](const std::string& fields) { return R"({"type":"struct","fields":[)" + fields + "]}"; };
  // The names are swapped, and `y` is wider than in the file.
  create_table(
      make_struct(field("x", "y", R"("integer")") + "," + field("y", "x", R"("double")") + "," +
                  field("s", "n", make_struct(field("a", "b", R"("long")") + "," + field("b", "c", R"("long")"))) +
                  "," + field("p", "q", R"("string")")),
      {"p"}, {{"delta.columnMapping.mode", "name"}});
  delta::AddFile file =
      write_data_file("SELECT 1 AS x, 2 AS y, named_struct('b', 3) AS n", format_file_stats("1", "1"));
  file.partition_values = {{"q", "v"}};
  commit({.adds = {file}});
  EXPECT_EQ(query_table("SELECT * FROM t WHERE x = 2 AND y = 1 AND p = 'v'"), Lines{"2,1.0,{3, null},v"});
  EXPECT_EQ(query_table("SELECT s.a FROM t"), Lines{"3"});
  EXPECT_EQ(query_table("SELECT max(x) FROM t"), Lines{"2"});
  EXPECT_EQ(load().schema().fields[0].metadata, "");
}

TEST_F(DeltaScanning, DeletedRowsAreInvisibleToEveryKindOfScan) {
  constexpr int kRowCount = 3000;
  // Each row group then has 768 rows.
  spark = make_session(1, 16);
  const std::string columns = "id, string(id % 7) AS s, array(id, 1) AS a, named_struct('f', id) AS n";
  create_table("id long, s string, a array<long>, n struct<f long>");
  const delta::AddFile file =
      write_data_file(fmt::format("SELECT {} FROM range({})", columns, kRowCount), R"({"numRecords":3000})");
  delta::AddFile previous = file;
  commit({.adds = {file}});
  std::mt19937 random(1);
  for (const unsigned percent : {1, 50, 99}) {
    // The first and last rows, a whole row group, and random rows.
    std::vector<std::int64_t> deleted;
    std::vector<Row> live;
    for (std::int64_t row = 0; row < kRowCount; ++row) {
      const bool is_deleted =
          row == 0 || row == kRowCount - 1 || (row >= 750 && row < 1550) || random() % 100 < percent;
      is_deleted ? deleted.push_back(row) : live.push_back({row});
    }
    const delta::AddFile updated = delete_rows(file, deleted);
    commit({.adds = {updated}, .removes = {delta::make_remove_file(std::exchange(previous, updated), 0, true)}});
    spark = make_session(3, percent == 50 ? 4096 : 16);
    spark.createDataFrame(live, StructType::fromDDL("id long")).createOrReplaceTempView("live");
    for (const char* query :
         {"SELECT * FROM {}", "SELECT count(*) FROM {}", "SELECT min(id), max(id), count(s) FROM {}",
          "SELECT * FROM {} WHERE id BETWEEN 2222 AND 2500", "SELECT a, n FROM {} WHERE s = '3' AND id % 2 = 0",
          "SELECT * FROM {} LIMIT 3", "SELECT * FROM {} ORDER BY id DESC LIMIT 3", "SELECT id FROM {} WHERE 1 / id > 0",
          "SELECT id FROM {} JOIN range(1440, 1600) USING (id)"}) {
      const Lines expected = run_query(fmt::format(fmt::runtime(query), "(SELECT " + columns + " FROM live)"));
      EXPECT_EQ(query_table(fmt::format(fmt::runtime(query), "t")), sort_lines(expected)) << percent << " " << query;
    }
    EXPECT_EQ(load().filter("_metadata.row_index <> id").count(), 0);
  }
}

TEST_F(DeltaScanning, RowIdsAndExtraDeletionsSurviveSerialization) {
  create_table("id long");
  commit({.adds = {write_data_file("SELECT * FROM range(2)"),
                   delete_rows(write_data_file("SELECT * FROM range(10, 14)"), {0})}});
  delta::SnapshotScan scan{.file_indices = {{1}}, .has_row_ids = true};
  scan.deleted_rows[1].add(2);
  const TableProviderPtr table = delta::open_snapshot(delta::load_snapshot(table_path, {}), scan, {});
  const std::vector<std::string> splits = table->serialize_splits({}, 1 << 20, 1).value();
  ASSERT_EQ(splits.size(), 1);
  for (const TableProviderPtr& provider : {table, deserialize_split(splits[0], {})}) {
    EXPECT_EQ(query_provider(provider, "SELECT * FROM t"), (Lines{"11,1,1", "13,1,3"}));
    EXPECT_EQ(query_provider(provider, "SELECT id FROM t WHERE __row_index > 1 AND __file_index = 1"), Lines{"13"});
    EXPECT_EQ(query_provider(provider, "SELECT count(*), max(__row_index) FROM t"), Lines{"2,3"});
  }
}

TEST_F(DeltaScanning, CommandsDetectTheFormat) {
  create_table("id long");
  commit({.adds = {delete_rows(write_data_file("SELECT * FROM range(3)"), {1})}});
  directory.write_file("names.csv", "id,name\n1,a\n2,b\n");
  EXPECT_EQ(run_query(fmt::format("SELECT * FROM delta.`{}`", table_path)), (Lines{"0", "2"}));
  EXPECT_EQ(directory.run_program("tenon", {"sql", "SELECT * FROM 'table'"}).out, "id\n0\n2\n");
  EXPECT_EQ(directory.run_program("tenon", {"join", "table", "names.csv", "--on", "id"}).out, "id,name\n2,b\n");
  EXPECT_EQ(directory.run_program("tenon", {"union", "table", "names.csv"}).out, "id,name\n0,\n2,\n1,a\n2,b\n");
}

}  // namespace
}  // namespace tenon::test
