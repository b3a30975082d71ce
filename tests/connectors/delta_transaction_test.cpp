#include <fmt/format.h>

#include <random>
#include <thread>

#include "commands/session_query_runner.hpp"
#include "connectors/delta/log/log_listing.hpp"
#include "connectors/delta/write/row_preparation.hpp"
#include "connectors/delta/write/row_replacement.hpp"
#include "sql/sql.hpp"
#include "support/faulty_file_system.hpp"
#include "support/support.hpp"

namespace tenon::test {
namespace {

class DeltaTransaction : public SessionTest {
 protected:
  /// `$t` is the table.
  Lines run(std::string sql) const {
    const std::string name = "delta.`" + path + "`";
    for (std::size_t index = sql.find("$t"); index != std::string::npos; index = sql.find("$t"))
      sql.replace(index, 2, name);
    return sort_lines(run_query(sql));
  }

  void create_partitioned_table(const std::string& properties = "'k' = 'v'") const {
    run("CREATE TABLE $t USING delta PARTITIONED BY (p) TBLPROPERTIES (" + properties +
        ") AS SELECT * FROM VALUES (1, 1), (2, 2) v(x, p)");
  }

  delta::SnapshotPtr load() const { return delta::load_snapshot(path, runner.get_settings()); }

  std::unique_ptr<delta::Transaction> begin(const delta::TransactionOptions& options = {}) const {
    return std::make_unique<delta::Transaction>(load(), runner, options);
  }

  static void append(delta::Transaction& transaction, const std::vector<std::string>& columns) {
    ast::Select select;
    for (const std::string& column : columns) select.items.push_back(sql::parse_expression(column));
    transaction.write_files(
        delta::prepare_rows(transaction, ast::make_relation(select, {ast::make_relation(ast::Values{})})));
  }

  static void remove_rows(delta::Transaction& transaction, const std::string& condition) {
    delta::remove_matching_rows(transaction, sql::parse_expression(condition), /*data_change=*/true);
  }

  static std::string try_commit(delta::Transaction& transaction) {
    return get_error_message([&] { transaction.commit({.name = "WRITE"}); });
  }

  std::size_t count_data_files() const {
    std::size_t count = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path))
      count += entry.path().filename().native().starts_with("part-") ? 1 : 0;
    return count;
  }

  std::string write_statistics(const std::string& query, const std::string& properties = "'k' = 'v'") const {
    run("CREATE OR REPLACE TABLE $t USING delta TBLPROPERTIES (" + properties + ") AS " + query);
    return load()->get_files(runner.get_settings()).at(0)->stats;
  }

  SessionQueryRunner runner{*spark.state()};
  std::string path = directory.get_path("table");
};

TEST_F(DeltaTransaction, ConflictsFollowWhatWasRead) {
  struct Case {
    std::string removal;
    std::string concurrent_statement;
    std::string expected;
  };
  const std::vector<Case> cases{
      {"", "INSERT OVERWRITE $t VALUES (3, 1)", "no error"},
      {"p = 1", "INSERT INTO $t VALUES (3, 2)", "no error"},
      {"p = 1 AND x > 0", "INSERT OVERWRITE $t PARTITION (p = 2) VALUES (3)", "no error"},
      {"p = 1", "INSERT INTO $t VALUES (3, 1)", "DELTA_CONCURRENT_APPEND.WITH_PARTITION_HINT"},
      {"x = 1 OR p = 1", "INSERT INTO $t VALUES (3, 2)", "DELTA_CONCURRENT_APPEND"},
      {"p = 1", "TRUNCATE TABLE $t", "DELTA_CONCURRENT_DELETE_READ"},
      {"", "ALTER TABLE $t ADD COLUMN y INT", "DELTA_METADATA_CHANGED"},
  };
  for (const auto& [removal, concurrent_statement, expected] : cases) {
    SCOPED_TRACE(fmt::format("{} against {}", removal, concurrent_statement));
    std::filesystem::remove_all(path);
    create_partitioned_table();
    std::unique_ptr<delta::Transaction> transaction = begin();
    if (!removal.empty()) remove_rows(*transaction, removal);
    run(concurrent_statement);
    const std::size_t file_count = count_data_files();
    append(*transaction, {"9 AS x", "1 AS p"});
    EXPECT_TRUE(contains_all(try_commit(*transaction), {expected}));
    transaction.reset();
    const bool is_committed = expected == "no error";
    EXPECT_EQ(run("SELECT count(*) FROM $t WHERE x = 9"), Lines{is_committed ? "1" : "0"});
    EXPECT_EQ(count_data_files(), file_count + (is_committed ? 1 : 0));
  }
}

TEST_F(DeltaTransaction, ARearrangementConflictsOnlyWithTheRemovalOfItsFiles) {
  create_partitioned_table();
  const auto first = begin();
  const auto second = begin();
  for (delta::Transaction* transaction : {first.get(), second.get()}) {
    transaction->record_read_condition(nullptr);
    transaction->remove_file(*load()->get_files(runner.get_settings())[0], /*data_change=*/false);
  }
  run("INSERT INTO $t VALUES (3, 1)");
  EXPECT_EQ(try_commit(*first), "no error");
  EXPECT_TRUE(contains_all(try_commit(*second), {"DELTA_CONCURRENT_DELETE_DELETE"}));
}

TEST_F(DeltaTransaction, OneApplicationVersionIsCommittedOnce) {
  create_partitioned_table();
  const delta::TransactionOptions options{.write_options = Options({{"txnAppId", "job"}, {"txnVersion", "1"}})};
  const auto first = begin(options);
  const auto second = begin(options);
  ASSERT_TRUE(first->begin_idempotent_write() && second->begin_idempotent_write());
  EXPECT_EQ(try_commit(*first), "no error");
  EXPECT_TRUE(contains_all(try_commit(*second), {"DELTA_CONCURRENT_TRANSACTION"}));
  EXPECT_FALSE(begin(options)->begin_idempotent_write());
}

TEST_F(DeltaTransaction, OnlyOneOfTwoCreationsSucceeds) {
  delta::Transaction transaction(std::filesystem::path(path), runner);
  transaction.define_table({.schema_string = delta::format_schema(StructType::fromDDL("y INT"))});
  create_partitioned_table();
  EXPECT_TRUE(contains_all(try_commit(transaction), {"DELTA_PROTOCOL_CHANGED"}));
}

TEST_F(DeltaTransaction, ConcurrentIdentityValuesAreNeverRepeated) {
  run("CREATE TABLE $t (id BIGINT GENERATED BY DEFAULT AS IDENTITY, x INT) USING delta");
  const auto generating = begin();
  const auto providing = begin();
  append(*generating, {"1 AS x"});
  append(*providing, {"100L AS id", "2 AS x"});
  run("INSERT INTO $t (x) VALUES (3)");
  EXPECT_TRUE(contains_all(try_commit(*generating), {"DELTA_METADATA_CHANGED"}));
  EXPECT_EQ(try_commit(*providing), "no error");
  EXPECT_EQ(run("SELECT * FROM $t"), (Lines{"1,3", "100,2"}));
}

TEST_F(DeltaTransaction, ConcurrentAppendsLoseNoRowsAndShareNoRowIdsOrTimestamps) {
  constexpr int kWriterCount = 4;
  constexpr int kAppendCount = 4;
  create_partitioned_table("'delta.enableRowTracking' = 'true', 'delta.enableInCommitTimestamps' = 'true'");
  std::vector<std::jthread> writers;
  for (int writer = 0; writer < kWriterCount; ++writer) {
    writers.emplace_back([&] {
      for (int i = 0; i < kAppendCount; ++i) EXPECT_NO_THROW(run("INSERT INTO $t VALUES (0, 0)"));
    });
  }
  writers.clear();
  EXPECT_EQ(run("SELECT count(*) FROM $t WHERE x = 0"), Lines{std::to_string(kWriterCount * kAppendCount)});
  std::int64_t next_row_id = 0;
  std::int64_t last_timestamp = 0;
  for (const delta::Actions& commit : delta::read_commits(path, 0, load()->get_version(), runner.get_settings())) {
    for (const delta::AddFile& file : commit.adds) EXPECT_EQ(file.base_row_id, next_row_id++);
    const std::int64_t timestamp = commit.commit_info.value().in_commit_timestamp.value();
    EXPECT_GT(timestamp, std::exchange(last_timestamp, timestamp));
  }
}

TEST_F(DeltaTransaction, AFaultAtAnyCallLeavesTheOldOrTheNewRows) {
  create_partitioned_table("'delta.checkpointInterval' = '1000'");
  int value = 100;
  for (const Capability capability : {Capability::Full, Capability::ObjectStore}) {
    for (const Fault fault : {Fault::FailBefore, Fault::FailAfter, Fault::Crash}) {
      for (std::size_t index = 0;; ++index) {
        SCOPED_TRACE(fmt::format("capability {}, fault {}, call {}", int(capability), int(fault), index));
        const auto file_system = std::make_shared<FaultyFileSystem>(capability, fault, index);
        const Lines old_rows = run("SELECT x FROM $t");
        const std::size_t old_file_count = count_data_files();
        const std::string error = get_error_message([&] {
          const auto transaction = begin({.file_system = file_system});
          remove_rows(*transaction, "p = 1");
          append(*transaction, {fmt::format("{} AS x", ++value), "1 AS p"});
          transaction->commit({.name = "WRITE"});
        });
        const Lines rows = run("SELECT x FROM $t");
        const bool is_committed = rows != old_rows;
        if (is_committed) {
          EXPECT_EQ(rows, (Lines{std::to_string(value), "2"}));
        }
        if (fault != Fault::Crash) {
          EXPECT_EQ(is_committed, error == "no error" || error.contains("is visible")) << error;
        }
        if (fault == Fault::FailAfter) {
          EXPECT_EQ(count_data_files(), old_file_count + (is_committed ? 1 : 0));
        }
        if (!file_system->has_injected_fault()) break;
      }
    }
  }
}

TEST_F(DeltaTransaction, DataAndCommitAreSyncedBeforeTheCommitIsVisible) {
  create_partitioned_table();
  const auto file_system = std::make_shared<FaultyFileSystem>(Capability::Full);
  const auto transaction = begin({.file_system = file_system});
  append(*transaction, {"3 AS x", "3 AS p"});
  transaction->commit({.name = "WRITE"});
  Lines synced;
  for (const FaultyFileSystem::Call& call : file_system->get_calls()) {
    if (call.operation.starts_with("rename")) break;
    const std::filesystem::path name = call.path.filename();
    if (call.operation == "sync") synced.push_back(name.has_extension() ? name.extension() : name);
  }
  EXPECT_EQ(sort_lines(synced), (Lines{".parquet", ".tmp", "p=3", "table"}));
}

TEST_F(DeltaTransaction, AFailedCreationLeavesNothing) {
  EXPECT_THROW(run("CREATE TABLE $t USING delta PARTITIONED BY (p) AS SELECT 1 / (id - 5) AS x, id AS p FROM range(9)"),
               Error);
  EXPECT_EQ(directory.list_files(), Lines{});
}

TEST_F(DeltaTransaction, AnUnknownWriterFeatureIsRefusedByName) {
  create_partitioned_table();
  directory.write_file(
      "table/_delta_log/00000000000000000001.json",
      R"({"protocol":{"minReaderVersion":1,"minWriterVersion":7,"writerFeatures":["icebergCompatV2"]}})");
  EXPECT_TRUE(contains_all(get_error_message([&] { run("INSERT INTO $t VALUES (3, 3)"); }),
                           {"DELTA_UNSUPPORTED_FEATURES_FOR_WRITE", "icebergCompatV2"}));
  EXPECT_EQ(run("SELECT x FROM $t"), (Lines{"1", "2"}));
}

TEST_F(DeltaTransaction, StatisticsBoundEveryValue) {
  EXPECT_EQ(write_statistics("SELECT * FROM VALUES ('aaaé', 'ab'), ('béèz', '\U0010FFFF\U0010FFFF\U0010FFFFa') v(s, t)",
                             "'delta.dataSkippingStringPrefixLength' = '3'"),
            R"({"numRecords":2,"minValues":{"s":"aaa","t":"ab"},"maxValues":{"s":"béé"},"nullCount":{"s":0,"t":0}})");
  EXPECT_EQ(write_statistics("SELECT TIMESTAMP'1969-12-31 23:59:59.999001' t, TIMESTAMP'9999-12-31 23:59:59.9999' u"),
            R"({"numRecords":1,"minValues":{"t":"1969-12-31T23:59:59.999Z","u":"9999-12-31T23:59:59.999Z"},)"
            R"("maxValues":{"t":"1970-01-01T00:00:00.000Z"},"nullCount":{"t":0,"u":0}})");
  EXPECT_EQ(write_statistics("SELECT * FROM VALUES (1D, 1F), (double('NaN'), float('Infinity')) v(d, f)"),
            R"({"numRecords":2,"minValues":{"f":1.0},"nullCount":{"d":0,"f":0}})");
}

TEST_F(DeltaTransaction, PropertiesSelectTheColumnsWithStatistics) {
  const std::string query = "SELECT array(1) l, named_struct('a', 1, 'b', named_struct('c', 2)) s, 3 z";
  EXPECT_EQ(write_statistics(query, "'delta.dataSkippingNumIndexedCols' = '2'"),
            R"({"numRecords":1,"minValues":{"s":{"a":1}},"maxValues":{"s":{"a":1}},"nullCount":{"s":{"a":0}}})");
  EXPECT_EQ(write_statistics(query, "'delta.dataSkippingStatsColumns' = 'Z, s.`b`'"),
            R"({"numRecords":1,"minValues":{"s":{"b":{"c":2}},"z":3},"maxValues":{"s":{"b":{"c":2}},"z":3},)"
            R"("nullCount":{"s":{"b":{"c":0}},"z":0}})");
}

TEST_F(DeltaTransaction, FilesEndAtTheTargetSizeAndHaveTheirOwnBounds) {
  spark = make_session(/*thread_count=*/3, /*batch_rows=*/2);
  spark.conf().set("spark.tenon.table.targetFileSize", "2k");
  run("CREATE TABLE $t USING delta AS SELECT id, repeat(string(id), 100) s FROM range(1000)");
  std::int64_t next_id = 0;
  const delta::SnapshotPtr snapshot = load();
  for (const delta::AddFile& file : delta::read_commit(path, 0, runner.get_settings()).value().adds) {
    const std::int64_t row_count = std::stoll(file.stats.substr(file.stats.find(':') + 1));
    EXPECT_TRUE(contains_all(file.stats, {fmt::format(R"("minValues":{{"id":{},)", next_id),
                                          fmt::format(R"("maxValues":{{"id":{},)", next_id + row_count - 1)}));
    next_id += row_count;
  }
  EXPECT_GT(count_data_files(), 4);
  EXPECT_EQ(run("SELECT count(*), sum(id), sum(length(s)) FROM $t"), Lines{"1000,499500,289000"});
}

TEST_F(DeltaTransaction, PartitionValuesSurviveEscaping) {
  const std::string values =
      "VALUES ('a%20b'), ('a b'), ('x=/?#+'), ('__HIVE_DEFAULT_PARTITION__'), (NULL), ('é\n') v(p)";
  run("CREATE TABLE $t USING delta PARTITIONED BY (p) AS SELECT 1 x, p FROM " + values);
  EXPECT_EQ(run("SELECT p FROM $t"), run("SELECT p FROM " + values));
}

TEST_F(DeltaTransaction, RandomOverwritesAgreeWithAModel) {
  std::mt19937 random(7);
  const auto draw = [&](unsigned limit) { return static_cast<int>(random() % limit); };
  run("CREATE TABLE $t (x INT, p INT) USING delta PARTITIONED BY (p) TBLPROPERTIES ('delta.enableChangeDataFeed' = "
      "'true', "
      "'delta.columnMapping.mode' = 'name')");
  std::vector<std::pair<int, int>> model;
  for (int step = 0; step < 24; ++step) {
    const int kind = draw(4);
    const int bound = draw(8);
    const int partition = draw(3);
    const std::pair<int, int> first{bound + draw(3), partition};
    const std::pair<int, int> second{bound + draw(3), kind == 2 ? partition : draw(3)};
    const std::string statements[] = {"INTO $t", fmt::format("INTO $t REPLACE WHERE x >= {}", bound),
                                      fmt::format("INTO $t REPLACE WHERE p = {}", partition), "OVERWRITE $t"};
    spark.conf().set("spark.sql.sources.partitionOverwriteMode", "dynamic");
    run(fmt::format("INSERT {} VALUES ({}, {}), ({}, {})", statements[kind], first.first, first.second, second.first,
                    second.second));
    std::erase_if(model, [&](const std::pair<int, int>& row) {
      if (kind == 1) return row.first >= bound;
      return kind > 1 && (row.second == first.second || row.second == second.second);
    });
    model.insert(model.end(), {first, second});
    Lines expected;
    for (const auto& [x, p] : model) expected.push_back(fmt::format("{},{}", x, p));
    ASSERT_EQ(run("SELECT * FROM $t"), sort_lines(expected)) << "step " << step;
  }
  spark.read()
      .format("delta")
      .option("readChangeFeed", true)
      .option("startingVersion", 0)
      .load(path)
      .createOrReplaceTempView("changes");
  EXPECT_EQ(run("SELECT x, p FROM changes WHERE _change_type = 'insert' EXCEPT ALL SELECT x, p FROM changes WHERE "
                "_change_type = 'delete'"),
            run("SELECT * FROM $t"));
}

}  // namespace
}  // namespace tenon::test
