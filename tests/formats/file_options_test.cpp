#include <gtest/gtest.h>

#include <chrono>

#include "support/support.hpp"

namespace tenon::test {
namespace {

using FileOptions = SessionTest;

TEST_F(FileOptions, MaxRecordsPerFileSplitsEachPartition) {
  spark.sql("SELECT id, id % 2 AS odd FROM range(25)")
      .write()
      .option("maxRecordsPerFile", 6)
      .partitionBy("odd")
      .parquet(directory.get_path("out"));
  EXPECT_EQ(directory.list_files("out/odd=0").size(), 3);
  EXPECT_EQ(directory.list_files("out/odd=1").size(), 2);
  EXPECT_EQ(run_query("SELECT count(*), sum(id) FROM parquet.`" + directory.get_path("out") + "`"), Lines{"25,300"});
}

TEST_F(FileOptions, CorruptAndMissingFilesAreErrorsUnlessIgnored) {
  spark.range(3).write().parquet(directory.get_path("t"));
  const std::string corrupt_path = directory.write_file("t/a.parquet", "not Parquet");
  EXPECT_TRUE(contains_all(get_error_message([&] { spark.read().parquet(directory.get_path("t")); }), {corrupt_path}));
  EXPECT_EQ(spark.read().option("ignoreCorruptFiles", true).parquet(directory.get_path("t")).count(), 3);

  directory.write_file("lines/a.txt", "a");
  const std::string deleted_path = directory.write_file("lines/b.txt", "b");
  const DataFrame strict = spark.read().text(directory.get_path("lines"));
  const DataFrame lenient = spark.read().option("ignoreMissingFiles", true).text(directory.get_path("lines"));
  std::filesystem::remove(deleted_path);
  EXPECT_TRUE(contains_all(get_error_message([&] { strict.count(); }), {"FILE_NOT_EXIST", deleted_path}));
  EXPECT_EQ(collect_lines(lenient), Lines{"a"});
}

TEST_F(FileOptions, FilesAreFilteredByModificationTime) {
  const std::string old_path = directory.write_file("t/old.txt", "old");
  directory.write_file("t/new.txt", "new");
  std::filesystem::last_write_time(
      old_path, std::chrono::file_clock::from_sys(std::chrono::sys_days(std::chrono::year(2001) / 1 / 1)));
  EXPECT_EQ(collect_lines(spark.read().option("modifiedBefore", "2002-01-01T00:00:00").text(directory.get_path("t"))),
            Lines{"old"});
  EXPECT_EQ(collect_lines(spark.read().option("modifiedAfter", "2002-01-01T00:00:00").text(directory.get_path("t"))),
            Lines{"new"});
}

TEST_F(FileOptions, HeaderIsCheckedWhenTheSchemaIsNotEnforced) {
  const std::string path = directory.write_file("a.csv", "b,a\n1,2\n");
  DataFrameReader reader = spark.read().option("header", true).schema("a int, b int");
  EXPECT_EQ(collect_lines(reader.csv(path)), Lines{"1,2"});
  EXPECT_TRUE(contains_all(get_error_message([&] { collect_lines(reader.option("enforceSchema", false).csv(path)); }),
                           {"header is b, a"}));
}

TEST_F(FileOptions, CsvHonorsTheCorruptRecordAndColumnPruningSettings) {
  const std::string path = directory.write_file("a.csv", "1,a\n2\n");
  spark.conf().set("spark.sql.columnNameOfCorruptRecord", "bad");
  const auto read_csv = [&] { return spark.read().schema("id int, name string, bad string").csv(path); };
  EXPECT_EQ(collect_lines(read_csv().select("id", "bad")), (Lines{"1,NULL", "2,NULL"}));
  EXPECT_TRUE(contains_all(get_error_message([&] { collect_lines(read_csv().select("bad")); }),
                           {"QUERY_ONLY_CORRUPT_RECORD_COLUMN"}));
  spark.conf().set("spark.sql.csv.parser.columnPruning.enabled", "false");
  EXPECT_EQ(collect_lines(read_csv().select("id", "bad")), (Lines{"1,NULL", "2,2"}));
}

TEST_F(FileOptions, CsvRejectsUnimplementedOptions) {
  const std::string path = directory.write_file("a.csv", "1\n");
  for (const auto& [name, value] : {std::pair("unescapedQuoteHandling", "SKIP_VALUE"), std::pair("lineSep", "|"),
                                    std::pair("charToEscapeQuoteEscaping", "/")})
    EXPECT_TRUE(contains_all(get_error_message([&] { spark.read().option(name, value).csv(path); }),
                             {"UNSUPPORTED_FEATURE", name}));
}

TEST_F(FileOptions, JsonAcceptsSingleQuotesAndNaNAsSparkDoes) {
  const std::string path = directory.write_file("a.json", "{'a': 'x\"y', 'b': NaN, 'c': null}\n{\"b\": 1}");
  EXPECT_EQ(collect_lines(spark.read().json(path)), (Lines{"x\"y,NaN,NULL", "NULL,1.0,NULL"}));
  EXPECT_EQ(spark.read().option("dropFieldIfAllNull", true).json(path).schema().simpleString(),
            "struct<a:string,b:double>");
}

TEST_F(FileOptions, InputFileNameIdentifiesSourceFile) {
  const std::string first = directory.write_file("t/a.txt", "1\n2");
  const std::string second = directory.write_file("t/b.txt", "3");
  const DataFrame lines = spark.read().text(directory.get_path("t"));
  const Column file = expr("input_file_name()");
  EXPECT_EQ(collect_lines(lines.select(file).offset(1).limit(2)), (Lines{"file://" + first, "file://" + second}));
  EXPECT_EQ(sort_lines(collect_lines(lines.groupBy(file).count())),
            (Lines{"file://" + first + ",2", "file://" + second + ",1"}));
  EXPECT_EQ(collect_lines(lines.select(file, expr("rank() OVER (ORDER BY value DESC)")).limit(1)),
            Lines{"file://" + second + ",1"});
  EXPECT_TRUE(contains_all(get_error_message([&] { lines.join(lines, "value").select(file); }), {"before any join"}));
}

TEST_F(FileOptions, IntervalsRoundTripThroughParquet) {
  const DataFrame rows = spark.sql("SELECT INTERVAL 14 MONTH AS m, array(INTERVAL 5 SECOND) AS s");
  rows.write().parquet(directory.get_path("t"));
  EXPECT_EQ(collect_lines(spark.read().parquet(directory.get_path("t"))), collect_lines(rows));
}

}  // namespace
}  // namespace tenon::test
