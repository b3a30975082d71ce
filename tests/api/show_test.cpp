#include "support/support.hpp"

namespace tenon::test {
namespace {

// The expected texts are Spark's.
using Show = SessionTest;

TEST_F(Show, TruncatesCellsAndRows) {
  const DataFrame rows = spark.sql("SELECT id, repeat('ab', 15) AS text, NULL AS n, X'0AFF' AS b FROM range(3)");
  EXPECT_EQ(rows.showString(1), R"(+---+--------------------+----+-------+
| id|                text|   n|      b|
+---+--------------------+----+-------+
|  0|ababababababababa...|NULL|[0A FF]|
+---+--------------------+----+-------+
only showing top 1 row)");
}

TEST_F(Show, AlignsLeftWithoutTruncationAndCountsWideCharactersTwice) {
  EXPECT_EQ(spark.sql("SELECT '日本語' AS a, 'x\\ny' AS b, map(1, array(1.50, NULL)) AS m").showString(20, 0),
            R"(+------+----+-------------------+
|a     |b   |m                  |
+------+----+-------------------+
|日本語|x\ny|{1 -> [1.50, NULL]}|
+------+----+-------------------+
)");
}

TEST_F(Show, Vertically) {
  EXPECT_EQ(spark.sql("SELECT 1 AS id, 'long value' AS name").showString(20, 20, true),
            "-RECORD 0----------\n id   | 1          \n name | long value \n");
}

TEST_F(Show, SchemaTree) {
  EXPECT_EQ(spark.sql("SELECT 1 AS a, array(named_struct('x', 1.5)) AS b").schema().treeString(), R"(root
 |-- a: integer (nullable = false)
 |-- b: array (nullable = false)
 |    |-- element: struct (containsNull = false)
 |    |    |-- x: decimal(2,1) (nullable = false)
)");
}

}  // namespace
}  // namespace tenon::test
