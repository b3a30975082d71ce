#include <absl/strings/str_replace.h>
#include "common/strings.hpp"
#include "support/support.hpp"

namespace tenon::test {
namespace {

using Files = SessionTest;

TEST_F(Files, CsvHasSparksDefaultsAndModes) {
  const std::string path = directory.write_file("t.csv", "id,name\n1,\"a,b\"\nx,c\n3\n");
  EXPECT_EQ(spark.read().csv(path).schema().simpleString(), "struct<_c0:string,_c1:string>");
  const auto read_csv = [&](const char* mode) {
    return collect_lines(spark.read()
                             .option("header", true)
                             .option("mode", mode)
                             .schema("id int, name string, _corrupt_record string")
                             .csv(path));
  };
  EXPECT_EQ(read_csv("PERMISSIVE"), (Lines{"1,a,b,NULL", "NULL,c,x,c", "3,NULL,3"}));
  EXPECT_EQ(read_csv("DROPMALFORMED"), (Lines{"1,a,b,NULL"}));
  EXPECT_TRUE(contains_all(get_error_message([&] { read_csv("FAILFAST"); }), {"t.csv", "Line"}));
}

TEST_F(Files, SchemasAreInferred) {
  const std::string csv =
      directory.write_file("t.csv", "i,l,d,day,time,b,s\n1,3000000000,1.5,2024-01-02,2024-01-02T03:04:05,true,x\n");
  EXPECT_EQ(spark.read().option("header", true).option("inferSchema", true).csv(csv).schema().simpleString(),
            "struct<i:int,l:bigint,d:double,day:date,time:timestamp,b:boolean,s:string>");
  const DataFrame json =
      spark.read().json(directory.write_file("t.json", "{\"b\":1,\"a\":{\"x\":[1]}}\n{\"b\":2.5}\n"));
  EXPECT_EQ(json.schema().simpleString(), "struct<a:struct<x:array<bigint>>,b:double>");
  EXPECT_EQ(collect_lines(json), (Lines{"{[1]},1.0", "NULL,2.5"}));
}

TEST_F(Files, DirectoriesAndGlobsSkipHiddenFiles) {
  directory.write_file("in/a.txt", "1\r\n2\n");
  directory.write_file("in/b.txt", "3");
  directory.write_file("in/_SUCCESS", "x");
  EXPECT_EQ(collect_lines(spark.read().text(directory.get_path("in"))), (Lines{"1", "2", "3"}));
  EXPECT_EQ(run_query("SELECT * FROM text.`" + directory.get_path("in/b*") + "`"), (Lines{"3"}));
}

TEST_F(Files, PartitionsAreWrittenDiscoveredAndPruned) {
  const DataFrame rows = spark.createDataFrame({{1, "a/b"}, {2, nullptr}, {3, "c"}}, "id int, part string");
  rows.write().partitionBy("part").parquet(directory.get_path("out"));
  EXPECT_EQ(directory.list_files("out"),
            (Lines{"_SUCCESS", "part=__HIVE_DEFAULT_PARTITION__", "part=a%2Fb", "part=c"}));
  const DataFrame reloaded = spark.read().parquet(directory.get_path("out"));
  EXPECT_EQ(sort_lines(collect_lines(reloaded)), collect_lines(rows));
  directory.write_file("out/part=z/broken.parquet", "never read");
  const DataFrame pruned = spark.read().schema("id int").parquet(directory.get_path("out")).where("part = 'c'");
  EXPECT_EQ(collect_lines(pruned), (Lines{"3,c"}));
}

TEST_F(Files, SaveModes) {
  const std::string output_directory = directory.get_path("out");
  const auto write_and_count = [&](const char* mode) {
    spark.range(2).write().mode(mode).json(output_directory);
    return spark.read().json(output_directory).count();
  };
  EXPECT_EQ(write_and_count("error"), 2);
  EXPECT_TRUE(contains_all(get_error_message([&] { write_and_count("error"); }), {"PATH_ALREADY_EXISTS"}));
  EXPECT_EQ(write_and_count("append"), 4);
  EXPECT_EQ(write_and_count("ignore"), 4);
  EXPECT_EQ(write_and_count("overwrite"), 2);
}

TEST_F(Files, FailedWritePreservesExistingData) {
  const DataFrame failing = make_session(2, 8).sql("SELECT 1 / (id - 5000) FROM range(6000)");
  const std::string file = directory.write_file("out.csv", "old");
  spark.range(3).write().parquet(directory.get_path("out"));
  EXPECT_TRUE(contains_all(get_error_message([&] { failing.write().file(file); }), {"DIVIDE_BY_ZERO"}));
  EXPECT_TRUE(
      contains_all(get_error_message([&] { failing.write().mode("overwrite").parquet(directory.get_path("out")); }),
                   {"DIVIDE_BY_ZERO"}));
  EXPECT_EQ(read_file(file), "old");
  EXPECT_EQ(spark.read().parquet(directory.get_path("out")).count(), 3);
  EXPECT_EQ(directory.list_files(), (Lines{"out", "out.csv"}));
}

TEST_F(Files, SchemasMerge) {
  spark.sql("SELECT 1 AS a").write().parquet(directory.get_path("t/p=1"));
  spark.sql("SELECT 'x' AS b").write().parquet(directory.get_path("t/p=2"));
  EXPECT_EQ(collect_lines(spark.read().option("mergeSchema", true).parquet(directory.get_path("t"))),
            (Lines{"1,NULL,1", "NULL,x,2"}));
}

TEST_F(Files, RowGroupsArePrunedByFiltersAndJoinKeys) {
  make_session(1, 1).range(480).write().file(directory.get_path("t.parquet"));
  // Corrupts the first page of the first row group.
  directory.write_file("t.parquet", read_file(directory.get_path("t.parquet")).replace(4, 20, 20, '\xFF'));
  const DataFrame corrupted = spark.read().parquet(directory.get_path("t.parquet"));
  EXPECT_EQ(corrupted.where("id >= 400").count(), 80);
  EXPECT_EQ(corrupted.join(spark.range(470, 500), "id").count(), 10);
  EXPECT_EQ(corrupted.count(), 480);
  EXPECT_TRUE(contains_all(get_error_message([&] { corrupted.collect(); }), {"t.parquet"}));
}

TEST_F(Files, ParquetFromOtherWritersReadsAsInSpark) {
  const std::filesystem::path data_directory = get_shared_directory() / "parquet-testing";
  if (!exists(data_directory)) GTEST_SKIP() << "TENON_SHARED is not set";
  const std::vector<Row> expected_results =
      spark.read().option("sep", "\t").option("header", true).csv(data_directory / "spark.tsv").collect();
  ASSERT_FALSE(expected_results.empty());
  for (const Row& expected_result : expected_results) {
    const std::string sql = "SELECT count(*), sum(crc32(CAST(to_json(struct(*)) AS BINARY))) FROM parquet.`" +
                            (data_directory / expected_result.getAs<std::string>(0)).string() + "`";
    Lines actual;
    const std::string error = get_error_message([&] { actual = run_query(sql); });
    if (expected_result.getAs<std::string>(1) == "-") {
      EXPECT_TRUE(error == "no error" || contains_all(error, {expected_result.getAs<std::string>(0)})) << error;
    } else {
      EXPECT_EQ(actual, Lines{expected_result.getAs<std::string>(1) + "," +
                              absl::StrReplaceAll(expected_result.getAs<std::string>(2), {{"None", "NULL"}})})
          << sql << "\n"
          << error;
    }
  }
}

}  // namespace
}  // namespace tenon::test
