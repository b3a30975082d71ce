#include <gtest/gtest.h>

#include "support/support.hpp"

namespace tenon::test {
namespace {

using MetadataColumn = SessionTest;

TEST_F(MetadataColumn, RowIndexCountsTheRowsThatAScanSkips) {
  // Batches of 8 rows give many row groups and tasks.
  const SparkSession session = make_session(3, 8);
  const std::string path = directory.get_path("t.parquet");
  session.range(5000).selectExpr("id", "array(id) AS nested").write().file(path);
  const DataFrame table = session.read().parquet(path);
  const Column row_index = table.metadataColumn("_metadata").getField("row_index");
  for (const char* condition :
       {"true", "id % 97 = 0", "id > 4000", "id = 777", "_metadata.row_index % 5 = 1 AND id > 9"}) {
    const DataFrame rows = table.filter(expr(condition));
    EXPECT_GT(rows.count(), 0) << condition;
    EXPECT_EQ(collect_lines(rows.select(row_index)), collect_lines(rows.select("id"))) << condition;
    EXPECT_EQ(collect_lines(rows.select(row_index, "nested")), collect_lines(rows.select("id", "nested"))) << condition;
  }
}

}  // namespace
}  // namespace tenon::test
