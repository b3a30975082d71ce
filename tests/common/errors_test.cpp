#include "support/support.hpp"

namespace tenon::test {
namespace {

using Errors = SessionTest;

TEST_F(Errors, UnresolvedNameListsSuggestions) {
  EXPECT_TRUE(contains_all(get_query_error("SELECT nmae FROM VALUES (1, 2) AS t(id, name)"),
                           {"UNRESOLVED_COLUMN", "[`name`", "SQLSTATE: 42703"}));
  EXPECT_TRUE(contains_all(get_query_error("SELECT uper('a')"), {"UNRESOLVED_ROUTINE", "[`upper`"}));
  spark.range(1).createTempView("orders");
  EXPECT_TRUE(contains_all(get_query_error("SELECT * FROM ordrs"), {"TABLE_OR_VIEW_NOT_FOUND", "`orders`"}));
}

TEST_F(Errors, SyntaxErrorShowsPosition) {
  EXPECT_TRUE(contains_all(get_query_error("SELECT 1\nFROM t WHERE a = = 2"),
                           {"PARSE_SYNTAX_ERROR", "line 2", "FROM t WHERE a = = 2\n-----------------^"}));
}

TEST_F(Errors, DeepNestingIsRejected) {
  const std::size_t depth = 200'000;
  std::string sum = "SELECT 1";
  for (std::size_t i = 0; i < depth; ++i) sum += "+1";
  for (const std::string& sql : {"SELECT " + std::string(depth, '(') + "1" + std::string(depth, ')'), sum})
    EXPECT_TRUE(contains_all(get_query_error(sql), {"FAILED_TO_PARSE_TOO_COMPLEX"}));
}

TEST_F(Errors, OutOfRangeValueIsReported) {
  EXPECT_TRUE(
      contains_all(get_error_message([&] { spark.createDataFrame({{300}}, "small tinyint"); }), {"small", "300"}));
  EXPECT_TRUE(contains_all(get_error_message([&] { spark.createDataFrame({{1}, {1, 2}}, "a int"); }), {"Row 2"}));
}

TEST_F(Errors, MissingOrTruncatedFileIsReported) {
  EXPECT_TRUE(contains_all(get_error_message([&] { spark.read().parquet(directory.get_path("absent")); }),
                           {"PATH_NOT_FOUND", "absent"}));
  spark.range(1000).write().file(directory.get_path("whole.parquet"));
  const std::string truncated_path =
      directory.write_file("cut.parquet", read_file(directory.get_path("whole.parquet")).substr(0, 500));
  EXPECT_TRUE(contains_all(get_error_message([&] { spark.read().parquet(truncated_path); }),
                           {"FAILED_READ_FILE", "cut.parquet"}));
}

TEST_F(Errors, CorruptParquetFileReturnsRowsOrErrorWithPath) {
  spark.sql("SELECT id, nullif(id % 3, 0) AS n, concat('some text ', id % 7) AS s, array(id) AS a FROM range(40)")
      .write()
      .option("compression", "none")
      .file(directory.get_path("good.parquet"));
  const std::string original = read_file(directory.get_path("good.parquet"));
  int error_count = 0;
  for (std::size_t offset = 0; offset < original.size(); ++offset) {
    std::string bytes = original;
    bytes[offset] = static_cast<char>(bytes[offset] ^ (1 << offset % 8));
    const std::string error =
        get_error_message([&] { spark.read().parquet(directory.write_file("bad.parquet", bytes)).collect(); });
    if (error == "no error") continue;
    ++error_count;
    ASSERT_TRUE(contains_all(error, {"bad.parquet"})) << "byte " << offset;
  }
  EXPECT_GT(error_count, 100);
}

}  // namespace
}  // namespace tenon::test
