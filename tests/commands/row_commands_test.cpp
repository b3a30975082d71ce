#include <fmt/format.h>

#include <atomic>
#include <future>
#include <mutex>

#include "support/support.hpp"

namespace tenon::test {
namespace {

using functions::col;
using functions::lit;

class RowCommandTest : public SessionTest {
 protected:
  /// Replaces each `{0}` in `sql` with the table's name.
  std::string name_table(const std::string& sql) const { return fmt::format(fmt::runtime(sql), table); }
  Lines run(const std::string& sql) const { return run_query(name_table(sql)); }
  Lines read_rows() const { return sort_lines(run("SELECT * FROM {0}")); }
  std::size_t count_versions() const { return run("DESCRIBE HISTORY {0}").size(); }

  testing::AssertionResult fails_with(const std::string& sql, const std::vector<std::string>& substrings) const {
    return contains_all(get_query_error(name_table(sql)), substrings);
  }

  void create_table(const std::string& columns, const std::string& values, const std::string& clauses = "") const {
    run("CREATE TABLE {0} (" + columns + ") USING delta " + clauses);
    if (!values.empty()) run("INSERT INTO {0} " + values);
  }

  /// Returns metrics of the latest commit, joined by commas.
  std::string read_metrics(const std::vector<std::string>& names) const {
    std::vector<Column> values;
    for (const std::string& name : names) values.push_back(col("operationMetrics").getItem(name));
    return collect_lines(spark.sql(name_table("DESCRIBE HISTORY {0} LIMIT 1")).select(values)).at(0);
  }

  /// Registers `interrupt(x)`, which returns x. Its first call commits `sql` in another session.
  void register_concurrent_commit(const std::string& sql) {
    const auto is_committed = std::make_shared<std::once_flag>();
    spark.udf().register_("interrupt", [is_committed, statement = name_table(sql)](int value) {
      std::call_once(*is_committed,
                     [&] { std::async(std::launch::async, [&] { make_session().sql(statement); }).get(); });
      return value;
    });
  }

  const std::string path = directory.get_path("table");
  const std::string table = fmt::format("delta.`{}`", path);
};

constexpr const char* kUpsertClauses = " WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *";

TEST_F(RowCommandTest, MergesWithEveryClause) {
  create_table("id INT, name STRING", "VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd'), (5, 'e')");
  EXPECT_EQ(run("WITH s(id, name) AS (VALUES (1, 'x'), (2, NULL), (3, 'c'), (6, 'y'), (7, NULL)) "
                "MERGE INTO {0} t USING s ON t.id = s.id "
                "WHEN MATCHED AND s.name IS NULL THEN DELETE WHEN MATCHED AND t.name <> s.name THEN UPDATE SET * "
                "WHEN NOT MATCHED BY TARGET AND name IS NOT NULL THEN INSERT (name, t.id) VALUES (upper(name), id) "
                "WHEN NOT MATCHED BY SOURCE AND id = 4 THEN UPDATE SET name = (SELECT max(name) FROM s)"),
            Lines{"4,2,1,1"});
  EXPECT_EQ(read_rows(), (Lines{"1,x", "3,c", "4,y", "5,e", "6,Y"}));
  EXPECT_EQ(read_metrics({"numSourceRows", "numTargetRowsCopied", "numTargetRowsNotMatchedBySourceUpdated",
                          "numOutputRows", "numTargetFilesRemoved", "numTargetFilesAdded"}),
            "5,2,1,5,1,1");
}

TEST_F(RowCommandTest, NamesTheKeysThatMatchTwice) {
  create_table("id INT, v INT", "VALUES (1, 0), (2, 0)");
  const std::string merge = "MERGE INTO {0} t USING (VALUES (2, 1), (2, 2), (2, 3), (1, 1)) s(id, v) ON t.id = s.id";
  EXPECT_TRUE(fails_with(merge + kUpsertClauses,
                         {"DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE", "Keys: 2 (3 matches)."}));
  EXPECT_TRUE(contains_all(run("EXPLAIN JOINS " + merge + kUpsertClauses).at(0), {"1:m"}));
  EXPECT_TRUE(contains_all(run("EXPLAIN " + merge + " WHEN NOT MATCHED THEN INSERT *").at(0), {"Anti"}));
  EXPECT_EQ(count_versions(), 2);
  EXPECT_EQ(run(merge + " WHEN MATCHED THEN DELETE"), Lines{"2,0,2,0"});
}

TEST_F(RowCommandTest, RejectsInvalidStatements) {
  create_table("id INT, s STRUCT<a: INT, b: INT>, list ARRAY<STRUCT<a: INT>>", "VALUES (1, NULL, NULL)");
  const std::string merge = "MERGE INTO {0} t USING (SELECT 1 AS k) source ON id = k ";
  const std::pair<std::string, std::string> cases[] = {
      {merge, "MERGE_WITHOUT_WHEN"},
      {merge + "WHEN MATCHED THEN DELETE WHEN MATCHED THEN DELETE", "NON_LAST_MATCHED_CLAUSE_OMIT_CONDITION"},
      {merge + "WHEN NOT MATCHED THEN INSERT (id) VALUES (1, 2)", "MERGE_INSERT_VALUE_COUNT_MISMATCH"},
      {merge + "WHEN NOT MATCHED THEN INSERT (id) VALUES (t.id)", "DELTA_MERGE_UNRESOLVED_EXPRESSION"},
      {merge + "WHEN NOT MATCHED BY SOURCE THEN UPDATE SET id = k", "DELTA_MERGE_UNRESOLVED_EXPRESSION"},
      {merge + "WHEN MATCHED THEN UPDATE SET *", "DELTA_MERGE_UNRESOLVED_EXPRESSION"},
      {merge + "WHEN NOT MATCHED THEN INSERT (id, id) VALUES (1, 2)", "DELTA_DUPLICATE_COLUMNS_ON_INSERT"},
      {merge + "WHEN NOT MATCHED THEN INSERT (s.a) VALUES (1)", "DELTA_UNSUPPORTED_NESTED_FIELD_IN_OPERATION"},
      {merge + "AND rand() < 2 WHEN MATCHED THEN DELETE", "DELTA_NON_DETERMINISTIC_FUNCTION_NOT_SUPPORTED"},
      {merge + "WHEN MATCHED AND max(k) = 1 THEN DELETE", "DELTA_AGGREGATION_NOT_SUPPORTED"},
      {"UPDATE {0} SET s = NULL, s.a = 1", "DELTA_CONFLICT_SET_COLUMN"},
      {"UPDATE {0} SET s = named_struct('a', 1)", "DELTA_UPDATE_SCHEMA_MISMATCH_EXPRESSION"},
      {"UPDATE {0} SET list.a = 1", "DELTA_UNSUPPORTED_NESTED_FIELD_IN_UPDATE"},
      {"UPDATE {0} SET id = 3000000000", "DELTA_CAST_OVERFLOW_IN_TABLE_WRITE"},
      {"UPDATE {0} SET id = 'one'", "CAST_INVALID_INPUT"},
      {"UPDATE {0} SET missing = 1", "UNRESOLVED_COLUMN"},
      {"DELETE FROM {0} t(a, b, c)", "COLUMN_ALIASES_NOT_ALLOWED"},
  };
  for (const auto& [sql, condition] : cases) EXPECT_TRUE(fails_with(sql, {condition})) << sql;
  EXPECT_EQ(count_versions(), 2);
}

TEST_F(RowCommandTest, ChangesOnlyAWholeDeltaTable) {
  create_table("id INT, code CHAR(3)", "VALUES (1, 'a'), (2, 'b')");
  run("CREATE TEMP VIEW whole AS SELECT * FROM {0}");
  run("CREATE TEMP VIEW part AS SELECT * FROM {0} WHERE id = 1");
  run("CREATE TEMP VIEW shifted AS SELECT id + 1 AS id, code FROM {0}");
  EXPECT_EQ(run("UPDATE whole SET id = whole.id + 10 WHERE code = 'b'"), Lines{"1"});
  EXPECT_EQ(read_rows(), (Lines{"1,a  ", "12,b  "}));
  EXPECT_TRUE(fails_with("DELETE FROM part", {"DELTA_UNSUPPORTED_SOURCE"}));
  EXPECT_TRUE(fails_with("DELETE FROM shifted", {"DELTA_UNSUPPORTED_SOURCE"}));
  spark.range(1).write().parquet(directory.get_path("plain"));
  EXPECT_TRUE(
      fails_with("DELETE FROM parquet.`" + directory.get_path("plain") + "`", {"UNSUPPORTED_FEATURE.TABLE_OPERATION"}));
  run("ALTER TABLE {0} SET TBLPROPERTIES (delta.appendOnly = true)");
  EXPECT_TRUE(fails_with("DELETE FROM {0}", {"DELTA_CANNOT_MODIFY_APPEND_ONLY"}));
}

TEST_F(RowCommandTest, AssignsNestedFieldsAndCastsByName) {
  create_table("id INT, s STRUCT<a: INT, t: STRUCT<b: STRING, c: INT>>", "VALUES (1, (1, ('x', 2))), (2, NULL)");
  run("UPDATE {0} SET s.t.c = '7'");
  EXPECT_EQ(read_rows(), (Lines{"1,{1, {x, 7}}", "2,{null, {null, 7}}"}));
  run("UPDATE {0} SET s.t = named_struct('c', 8L, 'b', 9) WHERE id = 1");
  EXPECT_EQ(read_rows().at(0), "1,{1, {9, 8}}");
}

TEST_F(RowCommandTest, EvolvesTheSchemaByTheAssignedFields) {
  create_table("id INT, s STRUCT<a: INT, b: INT>, old INT", "VALUES (1, (1, 2), 5), (2, (3, 4), 6)");
  run("CREATE TEMP VIEW source AS SELECT id, named_struct('a', 9, 'c', 8) AS s, 'new' AS x, 7 AS y "
      "FROM VALUES (1), (3) AS ids(id)");
  const std::string merge = "MERGE WITH SCHEMA EVOLUTION INTO {0} t USING source ON t.id = source.id";
  run(merge + " WHEN MATCHED THEN UPDATE SET y = source.y");
  EXPECT_EQ(read_rows(), (Lines{"1,{1, 2},5,7", "2,{3, 4},6,NULL"}));
  run(merge + kUpsertClauses);
  EXPECT_EQ(read_rows(), (Lines{"1,{9, 2, 8},5,7,new", "2,{3, 4, null},6,NULL,NULL", "3,{9, null, 8},NULL,7,new"}));
}

TEST_F(RowCommandTest, ComputesGeneratedIdentityAndDefaultValues) {
  create_table(
      "twice INT GENERATED ALWAYS AS (v * 2), n BIGINT GENERATED ALWAYS AS IDENTITY, id INT, v INT, d INT DEFAULT 4",
      "(id, v, d) VALUES (1, 1, 0)",
      "TBLPROPERTIES (delta.feature.allowColumnDefaults = 'supported', delta.enableChangeDataFeed = true)");
  run("MERGE INTO {0} t USING (VALUES (1, 5), (2, 6)) s(id, v) ON t.id = s.id "
      "WHEN MATCHED THEN UPDATE SET v = s.v, d = DEFAULT WHEN NOT MATCHED THEN INSERT (id, v) VALUES (id, v)");
  EXPECT_EQ(read_rows(), (Lines{"10,1,1,5,4", "12,2,2,6,4"}));
  run("ALTER TABLE {0} ADD CONSTRAINT positive CHECK (v > 0)");
  EXPECT_TRUE(fails_with("UPDATE {0} SET v = 0", {"DELTA_VIOLATE_CONSTRAINT_WITH_VALUES"}));
  EXPECT_TRUE(fails_with("UPDATE {0} SET twice = 1", {"DELTA_VIOLATE_CONSTRAINT_WITH_VALUES"}));
  EXPECT_TRUE(fails_with("UPDATE {0} SET n = 1", {"DELTA_IDENTITY_COLUMNS_UPDATE_NOT_SUPPORTED"}));
}

TEST_F(RowCommandTest, EvaluatesRandomValuesOnce) {
  create_table("id BIGINT, v DOUBLE", "SELECT id, 2 FROM range(200)",
               "TBLPROPERTIES (delta.enableChangeDataFeed = true)");
  run("MERGE INTO {0} t USING (SELECT id FROM range(400) WHERE rand() < 0.5) s ON t.id = s.id "
      "WHEN MATCHED THEN UPDATE SET v = rand() WHEN NOT MATCHED THEN INSERT (id, v) VALUES (id, rand())");
  run("UPDATE {0} SET v = rand() WHERE v = 2 AND rand() < 0.5");
  EXPECT_EQ(run("SELECT count(*) = count(DISTINCT id), count_if(id < 200) FROM {0}"), Lines{"true,200"});
  const DataFrame changes =
      spark.read().format("delta").option("readChangeFeed", true).option("startingVersion", 2).load(path);
  EXPECT_EQ(sort_lines(collect_lines(changes.filter("_change_type <> 'update_preimage'").select("id", "v"))),
            sort_lines(run("SELECT * FROM {0} WHERE v < 2")));
}

TEST_F(RowCommandTest, DeletesPartitionsWithoutReadingThem) {
  create_table("id INT, day DATE", "VALUES (1, DATE'2020-01-01'), (2, DATE'2021-01-01'), (3, NULL)",
               "PARTITIONED BY (day)");
  std::filesystem::remove_all(path + "/day=2020-01-01");
  EXPECT_EQ(run("DELETE FROM {0} WHERE year(day) < 2021"), Lines{"1"});
  EXPECT_EQ(run("DELETE FROM {0} WHERE id > 3"), Lines{"0"});
  EXPECT_EQ(read_rows(), (Lines{"2,2021-01-01", "3,NULL"}));
  EXPECT_EQ(count_versions(), 3);
}

TEST_F(RowCommandTest, SkipsFilesThatHaveNoSourceKey) {
  create_table("id STRING, v INT", "VALUES ('m', 0), ('n', 0)");
  const std::string middle_file = run("SELECT _metadata.file_name FROM {0}").at(0);
  run("INSERT INTO {0} VALUES ('a', 0), ('b', 0)");
  std::filesystem::remove(path + "/" + middle_file);
  EXPECT_EQ(
      run(std::string("MERGE INTO {0} t USING (VALUES ('a', 1), ('z', 1)) s(id, v) ON t.id = s.id") + kUpsertClauses),
      Lines{"2,1,0,1"});
}

TEST_F(RowCommandTest, WritesDeletionVectorsInPlaceOfFiles) {
  create_table("id BIGINT", "SELECT id FROM range(10)", "TBLPROPERTIES (delta.enableDeletionVectors = true)");
  const std::vector<std::string> names{"numCopiedRows", "numRemovedFiles", "numDeletionVectorsAdded",
                                       "numDeletionVectorsUpdated", "numDeletionVectorsRemoved"};
  run("DELETE FROM {0} WHERE id = 9");
  EXPECT_EQ(read_metrics(names), "0,0,1,0,0");
  run("UPDATE {0} SET id = -id WHERE id > 6");
  EXPECT_EQ(read_metrics(names), "0,0,1,1,1");
  EXPECT_EQ(run("SELECT count(*), min(id), max(id) FROM {0}"), Lines{"9,-8,6"});
  run("DELETE FROM {0} WHERE id >= 0");
  EXPECT_EQ(read_metrics(names), "0,1,0,0,1");
}

TEST_F(RowCommandTest, RejectsTheSecondOfTwoConcurrentUpdatesOfOneFile) {
  create_table("id INT, v INT", "VALUES (1, 0), (2, 0)");
  register_concurrent_commit("UPDATE {0} SET v = 2 WHERE id = 2");
  EXPECT_TRUE(fails_with("UPDATE {0} SET v = interrupt(v) + 1 WHERE id = 1", {"DELTA_CONCURRENT_"}));
  run("ALTER TABLE {0} SET TBLPROPERTIES (delta.enableDeletionVectors = true)");
  register_concurrent_commit("DELETE FROM {0} WHERE id = 2");
  EXPECT_TRUE(fails_with("UPDATE {0} SET v = interrupt(v) + 1 WHERE id = 1", {"DELTA_CONCURRENT_"}));
  EXPECT_EQ(read_rows(), Lines{"1,0"});
}

TEST_F(RowCommandTest, CommitsConcurrentChangesToOtherPartitions) {
  create_table("id INT, v INT, p INT", "VALUES (1, 0, 1), (1, 0, 2)", "PARTITIONED BY (p)");
  const std::string merge = "MERGE INTO {0} t USING (VALUES (1)) s(id) ON t.id = s.id ";
  const std::string clause = " WHEN MATCHED THEN UPDATE SET v = interrupt(v) + 1";
  register_concurrent_commit("UPDATE {0} SET v = v + 10 WHERE p = 2");
  run(merge + "AND t.p = 1" + clause);
  EXPECT_EQ(read_rows(), (Lines{"1,1,1", "1,10,2"}));
  register_concurrent_commit("UPDATE {0} SET v = v + 10 WHERE p = 2");
  EXPECT_TRUE(fails_with(merge + clause, {"DELTA_CONCURRENT_APPEND"}));
}

TEST_F(RowCommandTest, SeesTheVariablesOfAScript) {
  create_table("id INT", "VALUES (1), (2)");
  run("BEGIN DECLARE removed INT DEFAULT 2; DELETE FROM {0} WHERE id = removed; END");
  EXPECT_EQ(read_rows(), Lines{"1"});
}

TEST_F(RowCommandTest, MergesADataFrame) {
  create_table("id BIGINT, v BIGINT", "VALUES (0, 0), (1, 0), (9, 0)");
  run("CREATE TEMP VIEW target AS SELECT * FROM {0}");
  const DataFrame source = spark.range(3).withColumn("v", lit(5));
  source.mergeInto("target", col("target.id") == source["id"])
      .whenMatched(source["id"] == lit(0))
      .remove()
      .whenMatched()
      .update({{"v", source["v"] + lit(1)}})
      .whenNotMatched()
      .insertAll()
      .whenNotMatchedBySource()
      .update({{"v", lit(-1)}})
      .merge();
  EXPECT_EQ(read_rows(), (Lines{"1,6", "2,5", "9,-1"}));
}

}  // namespace
}  // namespace tenon::test
