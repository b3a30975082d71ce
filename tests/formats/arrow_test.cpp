#include <arrow/array/array_base.h>
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/json/from_string.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include "support/support.hpp"

namespace tenon::test {
namespace {

using Arrow = SessionTest;

TEST_F(Arrow, EveryTypeRoundTripsThroughStream) {
  const DataFrame rows =
      spark.sql(R"(SELECT id % 2 = 0, tinyint(id), smallint(id), int(id), nullif(id, 3), float(id), id / 3, id * 1.5,
      decimal(id), repeat('é', id), binary(string(id)), date_from_unix_date(id), timestamp_micros(id), TIMESTAMP_NTZ'2024-01-02 03:04:05', NULL,
      sequence(0, id % 3), if(id = 2, NULL, struct(id, 'x')), map(id, array(id)) FROM range(20))");
  ArrowArrayStream stream;
  rows.toArrow(&stream);
  const DataFrame imported = spark.createDataFrame(&stream);
  EXPECT_EQ(imported.schema().simpleString(), rows.schema().simpleString());
  EXPECT_EQ(imported.collect(), rows.collect());
}

TEST_F(Arrow, ReadsSlicedAndEncodedArrays) {
  const auto type = arrow::struct_({arrow::field("u", arrow::uint8()), arrow::field("v", arrow::utf8_view()),
                                    arrow::field("d", arrow::dictionary(arrow::int8(), arrow::utf8()))});
  const auto rows =
      arrow::json::ArrayFromJSONString(type, R"([[1, "a", "p"], [200, "longer than twelve", null], [null, null, "q"]])")
          .ValueOrDie();
  ArrowArrayStream stream;
  const auto batch = arrow::RecordBatch::FromStructArray(rows->Slice(1)).ValueOrDie();
  ASSERT_TRUE(arrow::ExportRecordBatchReader(arrow::RecordBatchReader::Make({batch}).ValueOrDie(), &stream).ok());
  EXPECT_EQ(collect_lines(spark.createDataFrame(&stream)), (Lines{"200,longer than twelve,NULL", "NULL,NULL,q"}));
}

TEST_F(Arrow, ReaderCanCloseEarlyAndReceivesErrors) {
  ArrowArrayStream stream;
  spark.range(INT64_MAX).toArrow(&stream);
  EXPECT_GT(arrow::ImportRecordBatchReader(&stream).ValueOrDie()->Next().ValueOrDie()->num_rows(), 0);
  spark.sql("SELECT 1 / id FROM range(3)").toArrow(&stream);
  EXPECT_TRUE(contains_all(arrow::ImportRecordBatchReader(&stream).ValueOrDie()->Next().status().message(),
                           {"DIVIDE_BY_ZERO"}));
}

}  // namespace
}  // namespace tenon::test
