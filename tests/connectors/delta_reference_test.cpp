#include "support/support.hpp"

namespace tenon::test {
namespace {

/// `schema` and the file at `expected_path` have what Spark reads.
void expect_reference_rows(const SparkSession& spark, const DataFrame& actual, const std::filesystem::path& directory,
                           const std::string& schema, const std::string& expected_path) {
  EXPECT_EQ(actual.schema().simpleString(), schema);
  const Lines expected = collect_lines(spark.read().parquet((directory / expected_path).string()));
  EXPECT_EQ(sort_lines(collect_lines(actual)), sort_lines(expected));
  EXPECT_EQ(actual.count(), expected.size());
}

TEST(DeltaReferenceTables, HaveSparksRowsVersionsAndChanges) {
  const std::filesystem::path directory = get_shared_directory() / "tables";
  if (get_shared_directory().empty() || !exists(directory)) GTEST_SKIP() << "TENON_SHARED has no tables.";
  const SparkSession spark = make_session();
  spark.createDataFrame({Row{read_file(directory / "expected-delta.json")}}, StructType::fromDDL("json string"))
      .createOrReplaceTempView("manifest");
  const DataFrame cases = spark.sql(R"(
      SELECT name, kind, get_json_object(entry, path || '.schema'), get_json_object(entry, path || '.expected') AS file
      FROM manifest LATERAL VIEW explode(from_json(json, 'map<string,string>')) AS name, entry
      LATERAL VIEW explode(map('latest', '$', 'first', '$.version_0', 'changes', '$.changes_from_0')) AS kind, path)");
  const std::vector<Row> rows = cases.filter("file IS NOT NULL").collect();
  ASSERT_FALSE(rows.empty());
  for (const Row& row : rows) {
    const auto kind = row.getAs<std::string>(1);
    SCOPED_TRACE(row.getAs<std::string>(0) + " " + kind);
    DataFrameReader reader = spark.read().format("delta");
    if (kind == "first") reader.option("versionAsOf", 0);
    if (kind == "changes") reader.option("readChangeFeed", true).option("startingVersion", 0);
    EXPECT_EQ(get_error_message([&] {
                const DataFrame table = reader.load((directory / row.getAs<std::string>(0)).string());
                expect_reference_rows(spark, table.drop("_commit_timestamp"), directory, row.getAs<std::string>(2),
                                      row.getAs<std::string>(3));
              }),
              "no error");
  }
}

}  // namespace
}  // namespace tenon::test
