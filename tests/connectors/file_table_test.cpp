#include <fmt/format.h>

#include <random>
#include <thread>

#include "connectors/table_change.hpp"
#include "support/support.hpp"
#include "types/field_metadata.hpp"
#include "types/string_types.hpp"

namespace tenon::test {
namespace {

class FileTableTest : public SessionTest {
 protected:
  Lines read_sorted(const std::string& sql) const { return sort_lines(run_query(sql)); }

  /// Creates the external table `t` over directories that were written before.
  void register_existing_files() const {
    spark.sql("SELECT id, id % 2 AS p FROM range(4)").write().partitionBy("p").parquet(directory.get_path("t"));
    spark.sql(fmt::format("CREATE TABLE t USING parquet LOCATION '{}'", directory.get_path("t")));
  }
};

TEST_F(FileTableTest, ExistingDirectoriesBecomePartitionsByRepair) {
  register_existing_files();
  EXPECT_EQ(run_query("TABLE t"), Lines{});
  spark.sql("MSCK REPAIR TABLE t");
  EXPECT_EQ(read_sorted("TABLE t"), (Lines{"0,0", "1,1", "2,0", "3,1"}));
  spark.sql("ALTER TABLE t DROP PARTITION (p = 0)");
  EXPECT_EQ(read_sorted("TABLE t"), (Lines{"1,1", "3,1"}));
  EXPECT_FALSE(directory.list_files("t/p=0").empty());
  std::filesystem::remove_all(directory.get_path("t/p=1"));
  spark.sql("MSCK REPAIR TABLE t SYNC PARTITIONS");
  EXPECT_EQ(run_query("SHOW PARTITIONS t"), Lines{"p=0"});
  EXPECT_TRUE(contains_all(get_query_error("TRUNCATE TABLE t"), {"CANNOT_TRUNCATE_EXTERNAL_TABLE"}));
}

TEST_F(FileTableTest, PartitionWithItsOwnLocationTakesOnlyStaticInserts) {
  spark.sql("CREATE TABLE t (id INT, p INT) USING json PARTITIONED BY (p)");
  spark.sql(fmt::format("ALTER TABLE t ADD PARTITION (p = 1) LOCATION '{}'", directory.get_path("other")));
  spark.sql("INSERT INTO t PARTITION (p = 1) VALUES (7)");
  EXPECT_TRUE(contains_all(get_query_error("INSERT INTO t VALUES (8, 1), (9, 2)"), {"p=1", "PARTITION clause"}));
  EXPECT_EQ(run_query("TABLE t"), Lines{"7,1"});
  spark.sql("ALTER TABLE t DROP PARTITION (p = 1)");
  EXPECT_EQ(collect_lines(spark.read().json(directory.get_path("other"))), Lines{"7"});
}

TEST_F(FileTableTest, RenamedExternalPartitionDoesNotShareItsDirectory) {
  register_existing_files();
  spark.sql("MSCK REPAIR TABLE t");
  spark.sql("ALTER TABLE t PARTITION (p = 0) RENAME TO PARTITION (p = 5)");
  EXPECT_TRUE(contains_all(get_query_error("INSERT INTO t VALUES (9, 0)"), {"another partition"}));
  EXPECT_EQ(read_sorted("TABLE t"), (Lines{"0,5", "1,1", "2,5", "3,1"}));
}

TEST_F(FileTableTest, FailedOverwriteKeepsRowsAndPartitions) {
  spark.sql("CREATE TABLE t USING parquet PARTITIONED BY (p) AS SELECT 1Y AS id, 1 AS p");
  EXPECT_TRUE(contains_all(get_query_error("INSERT OVERWRITE t SELECT id, id % 3 FROM range(200)"),
                           {"CAST_OVERFLOW_IN_TABLE_INSERT", "`id`"}));
  EXPECT_EQ(run_query("SHOW PARTITIONS t"), Lines{"p=1"});
  spark.sql("INSERT OVERWRITE t SELECT id + 1, p + 1 FROM t");
  EXPECT_EQ(run_query("TABLE t"), Lines{"2,2"});
}

TEST_F(FileTableTest, CreateAsSelectKeepsTheFilesAtItsLocation) {
  directory.write_file("notes.txt", "notes");
  EXPECT_TRUE(
      contains_all(get_query_error(fmt::format("CREATE TABLE t LOCATION '{}' AS SELECT 1 AS id", directory.get_path())),
                   {"non-empty directory"}));
  EXPECT_EQ(directory.list_files(), Lines{"notes.txt"});
}

TEST_F(FileTableTest, DataFrameSeesPartitionsThatAreInsertedLater) {
  spark.sql("SELECT 1 AS p, 2 AS id").write().partitionBy("p").saveAsTable("t");
  const DataFrame table = spark.table("t");
  spark.sql("SELECT 3, 4").write().insertInto("t");
  EXPECT_EQ(sort_lines(collect_lines(table)), (Lines{"2,1", "3,4"}));
}

TEST_F(FileTableTest, WriteToTakesPartitionTransforms) {
  spark.range(8).writeTo("t").usingFormat("json").partitionedBy({partitioning::bucket(lit(2), "id")}).create();
  EXPECT_EQ(read_sorted("SELECT DISTINCT regexp_extract(input_file_name(), '_([0-9]+).c000.json') FROM t"),
            (Lines{"00000", "00001"}));
  EXPECT_TRUE(contains_all(get_error_message([&] { spark.range(1).select(partitioning::days("id")); }),
                           {"PARTITION_TRANSFORM_EXPRESSION_NOT_IN_PARTITIONED_BY"}));
}

TEST_F(FileTableTest, ConcurrentInsertsKeepEveryPartition) {
  constexpr int kWriterCount = 4;
  spark.sql("CREATE TABLE t (id INT, p INT) USING parquet PARTITIONED BY (p)");
  {
    std::vector<std::jthread> writers;
    for (int i = 0; i < kWriterCount; ++i)
      writers.emplace_back([&, i] { spark.sql(fmt::format("INSERT INTO t VALUES ({0}, {0}), ({0}, -1)", i)); });
  }
  EXPECT_EQ(run_query("SELECT count(*), count(DISTINCT p) FROM t"), Lines{"8,5"});
}

TEST_F(FileTableTest, RandomStatementsAgreeWithAModel) {
  constexpr int kStatementCount = 60;
  std::mt19937 random(1);
  const auto pick = [&](unsigned count) { return static_cast<int>(random() % count); };
  std::map<std::pair<int, int>, std::vector<int>> model;
  spark.sql("CREATE TABLE t (id INT, a INT, b INT) USING parquet PARTITIONED BY (a, b)");
  for (int id = 0; id < kStatementCount; ++id) {
    const int a = pick(3);
    const int b = pick(3);
    const int action = pick(6);
    const auto has_first_value = [&](const auto& entry) { return entry.first.first == a; };
    spark.conf().set("spark.sql.sources.partitionOverwriteMode", action == 0 ? "dynamic" : "static");
    if (action == 0) model.erase({a, b});
    if (action == 1 || action == 2) std::erase_if(model, has_first_value);
    if (action == 2) {
      spark.sql(fmt::format("ALTER TABLE t DROP IF EXISTS PARTITION (a = {})", a));
    } else {
      spark.sql(fmt::format("INSERT {} t PARTITION (a = {}, b) VALUES ({}, {})", action < 2 ? "OVERWRITE" : "INTO", a,
                            id, b));
      model[{a, b}].push_back(id);
    }
    Lines expected_rows;
    Lines expected_partitions;
    for (const auto& [key, ids] : model) {
      expected_partitions.push_back(fmt::format("a={}/b={}", key.first, key.second));
      for (const int row_id : ids) expected_rows.push_back(fmt::format("{},{},{}", row_id, key.first, key.second));
    }
    ASSERT_EQ(read_sorted("TABLE t"), sort_lines(expected_rows)) << "after statement " << id;
    ASSERT_EQ(run_query("SHOW PARTITIONS t"), expected_partitions) << "after statement " << id;
  }
}

TEST(TableChange, EditsNestedFieldsAndKeepsTheirDeclaredTypes) {
  TableDefinition definition{
      .schema = move_string_constraints_to_metadata(StructType::fromDDL("id INT, a ARRAY<STRUCT<x: CHAR(2), y: INT>>")),
      .clustering_columns = {{"id"}}};
  const std::vector<TableChange> changes{
      {table_change::AddColumn{
          .parent = {"A", "element"}, .field = {"z", DataType::fromDDL("VARCHAR(3)")}, .position = FieldPosition{}}},
      {table_change::AlterColumn{.path = {"a", "element", "z"}, .position = FieldPosition{"X"}}},
      {table_change::DropColumn{.path = {"a", "element", "y"}}},
      {table_change::RenameColumn{.path = {"ID"}, .new_name = "key"}}};
  for (const TableChange& change : changes) apply_table_change(definition, change, Settings());
  EXPECT_EQ(definition.schema.simpleString(), "struct<key:int,a:array<struct<x:string,z:string>>>");
  EXPECT_EQ(find_metadata_string(definition.schema.fields[1].metadata, kDeclaredTypeKey),
            "array<struct<x:char(2),z:varchar(3)>>");
  EXPECT_EQ(definition.clustering_columns, std::vector<FieldPath>{{"key"}});
  const TableChange drop_element{table_change::DropColumn{.path = {"a", "element"}}};
  EXPECT_TRUE(contains_all(get_error_message([&] { apply_table_change(definition, drop_element, Settings()); }),
                           {"not a struct"}));
}

}  // namespace
}  // namespace tenon::test
