#include <fmt/format.h>

#include <array>
#include <chrono>
#include <fstream>

#include "connectors/delta/log/deletion_vector_file.hpp"
#include "connectors/delta/log/paths.hpp"
#include "connectors/delta/log/snapshot.hpp"
#include "support/delta_fixture.hpp"

namespace tenon::test {
namespace {

class DeltaLogReading : public DeltaFixture {
 protected:
  /// Creates a table whose version n has the ids from 1 to n.
  void create_versions(int last_version, delta::StringMap properties = {}) {
    create_table("id int", {}, std::move(properties));
    for (int id = 1; id <= last_version; ++id) commit({.adds = {write_data_file(fmt::format("SELECT {} AS id", id))}});
  }

  /// Writes a classic checkpoint with the actions of the commits up to `version`, none of which removes a file.
  void write_checkpoint(int version) {
    std::string lines;
    for (int i = 0; i <= version; ++i) lines += read_file(get_log_path(i));
    spark.read()
        .schema(StructType::fromDDL("add struct<path string>, txn struct<appId string, version long>, metaData "
                                    "struct<schemaString string>, protocol struct<minReaderVersion int, "
                                    "minWriterVersion int, readerFeatures array<string>>"))
        .json(directory.write_file("actions.json", lines))
        .write()
        .file(directory.get_path("checkpoint.parquet"));
    std::filesystem::rename(directory.get_path("checkpoint.parquet"), get_log_path(version, "checkpoint.parquet"));
  }

  void set_commit_time(int version, int seconds) const {
    const std::chrono::sys_seconds time{std::chrono::seconds(seconds)};
    std::filesystem::last_write_time(get_log_path(version), std::chrono::file_clock::from_sys(time));
  }

  std::string get_load_error(const std::map<std::string, std::string>& options = {}) const {
    return get_error_message([&] { collect_lines(load(options)); });
  }
};

TEST(DeltaActions, RoundTripThroughJson) {
  const std::string lines =
      R"({"commitInfo":{"inCommitTimestamp":5,"operation":"WRITE","operationParameters":{"mode":"\"é\""}}}
{"protocol":{"minReaderVersion":1,"minWriterVersion":7,"writerFeatures":[]}}
{"metaData":{"id":"a","format":{"provider":"parquet","options":{}},"schemaString":"{}","partitionColumns":["p"],"configuration":{}}}
{"txn":{"appId":"","version":3,"lastUpdated":4}}
{"domainMetadata":{"domain":"d","configuration":"","removed":true}}
{"remove":{"path":"a","dataChange":false,"extendedFileMetadata":false,"partitionValues":{},"baseRowId":1}}
{"add":{"path":"b","partitionValues":{"p":null},"size":1,"modificationTime":2,"dataChange":true,"stats":"{}","tags":{"k":"v"},"deletionVector":{"storageType":"u","pathOrInlineDv":"x","offset":1,"sizeInBytes":2,"cardinality":3},"baseRowId":4,"defaultRowCommitVersion":5,"clusteringProvider":"liquid"}}
{"cdc":{"path":"c","partitionValues":{},"size":1,"dataChange":false}}
)";
  EXPECT_EQ(delta::format_actions(delta::parse_actions(lines + R"({"unknown":{"a":1}})", "f")), lines);
  EXPECT_TRUE(contains_all(get_error_message([] { delta::parse_actions("\n{\"add\":{\"size\":1}}", "f.json"); }),
                           {"f.json", "line 2", "`path`"}));
}

TEST(DeltaPaths, AreUriEncoded) {
  EXPECT_EQ(delta::encode_path("p=a%3Ab c+é/x:#.parquet"), "p=a%253Ab%20c+é/x%3A%23.parquet");
  EXPECT_EQ(delta::resolve_path("/t", "p=a%253Ab%20c+/x"), "/t/p=a%3Ab c+/x");
  EXPECT_EQ(delta::resolve_path("/t", "file:/u/a%20b"), "/u/a b");
  EXPECT_EQ(delta::resolve_path("s3://b/t", "/u/x"), "s3://b/u/x");
  EXPECT_EQ(delta::resolve_path("s3://b/t", "s3a://c/x"), "s3://c/x");
}

TEST(DeltaDeletionVectors, DecodeTheProtocolsDescriptors) {
  EXPECT_EQ(delta::get_deletion_vector_path("/t", {.path_or_inline_data = "ab^-aqEH.-t@S}K{vb[*k^"}),
            "/t/ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin");
  const delta::DeletionVectorDescriptor descriptor{
      'i', "wi5b=000010000siXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L", {}, 40, 6};
  const DeletionVector rows = delta::read_deletion_vectors("/t", std::array{&descriptor}, {})[0];
  for (const int row : {3, 4, 7, 11, 18, 29}) EXPECT_TRUE(rows.contains(row)) << row;
}

TEST_F(DeltaLogReading, EveryCorruptByteOfADeletionVectorIsAnError) {
  create_table("id long");
  const delta::AddFile file = delete_rows(write_data_file("SELECT * FROM range(5)"), {1, 3});
  commit({.adds = {file}});
  const std::string path = delta::get_deletion_vector_path(table_path, file.deletion_vector.value()).value();
  const std::string content = read_file(path);
  for (std::size_t i = 1; i < content.size(); ++i) {
    std::ofstream(path) << content.substr(0, i) << static_cast<char>(~content[i]) << content.substr(i + 1);
    EXPECT_TRUE(contains_all(get_load_error(), {"DELTA_DELETION_VECTOR", path})) << i;
  }
}

TEST_F(DeltaLogReading, DataFrameSeesLaterCommitsUnlessItTravelsInTime) {
  create_versions(1);
  const DataFrame latest = load();
  const DataFrame first = load({{"versionAsOf", "1"}});
  EXPECT_EQ(latest.count(), 1);
  commit({.adds = {write_data_file("SELECT 2 AS id")}});
  EXPECT_EQ(collect_lines(latest), (Lines{"1", "2"}));
  EXPECT_EQ(collect_lines(first), Lines{"1"});
  metadata.schema_string = delta::format_schema(StructType::fromDDL("id int, added int"));
  commit({.metadata = metadata, .adds = {write_data_file("SELECT 3 AS id, 4 AS added")}});
  EXPECT_EQ(collect_lines(latest), (Lines{"1", "2", "3"}));
  metadata.schema_string = delta::format_schema(StructType::fromDDL("added int"));
  commit({.metadata = metadata});
  EXPECT_TRUE(contains_all(get_error_message([&] { latest.count(); }), {"DELTA_SCHEMA_CHANGE_SINCE_ANALYSIS"}));
}

TEST_F(DeltaLogReading, CacheDoesNotOutliveTheTable) {
  for (int id = 0; id < 3; ++id) {
    std::filesystem::remove_all(table_path);
    create_versions(0);
    commit({.adds = {write_data_file(fmt::format("SELECT {} AS id", id))}});
    for (const int version : {0, 1}) set_commit_time(version, 1);
    EXPECT_EQ(collect_lines(load()), Lines{std::to_string(id)});
  }
}

TEST_F(DeltaLogReading, CorruptLogNamesTheFile) {
  create_versions(3);
  EXPECT_EQ(load().count(), 3);
  const std::string content = read_file(get_log_path(2));
  for (const std::string& corrupt : {content.substr(0, 20), std::string(), std::string("[1]"), std::string(9, '\0')}) {
    std::ofstream(get_log_path(2)) << corrupt;
    EXPECT_TRUE(contains_all(get_load_error(), {"corrupt", get_log_path(2)}));
  }
  std::filesystem::remove(get_log_path(2));
  EXPECT_TRUE(contains_all(get_load_error(), {"DELTA_VERSIONS_NOT_CONTIGUOUS", get_log_path(2)}));
  EXPECT_EQ(load({{"versionAsOf", "1"}}).count(), 1);
}

TEST_F(DeltaLogReading, MissingOrEmptyDataFileIsAnError) {
  create_versions(2);
  directory.write_file("table/1.parquet", "");
  EXPECT_TRUE(contains_all(get_load_error(), {"FAILED_READ_FILE", "1.parquet"}));
  std::filesystem::remove(table_path + "/1.parquet");
  EXPECT_TRUE(contains_all(get_load_error(), {"FILE_NOT_EXIST", "1.parquet"}));
}

TEST_F(DeltaLogReading, CheckpointsNeedNoValidPointer) {
  create_versions(2);
  commit({.transactions = {{.app_id = "job", .version = 7}}});
  write_checkpoint(3);
  commit({.adds = {write_data_file("SELECT 3 AS id")}});
  // A corrupt checkpoint is skipped while the earlier files exist, and so is an incomplete one.
  std::ofstream(get_log_path(4, "checkpoint.parquet")) << "PAR1";
  std::ofstream(get_log_path(4, "checkpoint.0000000001.0000000002.parquet")) << "PAR1";
  for (const int version : {0, 1, 2}) std::filesystem::remove(get_log_path(version));
  for (const char* pointer : {"", R"({"version":1})", R"({"version":99})"}) {
    directory.write_file("table/_delta_log/_last_checkpoint", pointer);
    EXPECT_EQ(collect_lines(load()), (Lines{"1", "2", "3"}));
  }
  EXPECT_EQ(delta::load_snapshot(table_path, {})->get_transactions().at("job").version, 7);
  EXPECT_TRUE(contains_all(get_load_error({{"versionAsOf", "2"}}), {"DELTA_VERSION_NOT_FOUND"}));
  for (const char* suffix : {"json", "checkpoint.parquet"}) std::filesystem::remove(get_log_path(3, suffix));
  // No snapshot is cached for the new path.
  std::filesystem::rename(table_path, table_path + "2");
  table_path += "2";
  EXPECT_TRUE(contains_all(get_load_error(), {get_log_path(4, "checkpoint.parquet")}));
}

TEST_F(DeltaLogReading, CompactionReplacesCommitsAndIsAppliedInOrder) {
  create_versions(2);
  const auto format_action = [](std::string_view kind, std::string_view path) {
    return fmt::format("{{\"{}\":{{\"path\":\"{}\"}}}}\n", kind, path);
  };
  std::ofstream(get_log_path(1, fmt::format("{:020}.compacted.json", 2)))
      << format_action("remove", "0.parquet") << format_action("add", "gone") << format_action("remove", "gone")
      << read_file(get_log_path(1)) << read_file(get_log_path(2));
  std::filesystem::remove(get_log_path(1));
  EXPECT_EQ(collect_lines(load()), (Lines{"1", "2"}));
}

TEST_F(DeltaLogReading, UnknownReaderFeaturesAreRefusedByName) {
  create_versions(1);
  commit({.protocol = delta::Protocol{3, 7, {}, {"futureWriting"}}});
  EXPECT_EQ(load().count(), 1);
  commit({.protocol = delta::Protocol{3, 7, {"futureReading", "catalogManaged"}, {}}});
  EXPECT_TRUE(contains_all(get_load_error(), {"DELTA_UNSUPPORTED_FEATURES_FOR_READ", "futureReading, catalogManaged"}));
  commit({.protocol = delta::Protocol{4, 7}});
  EXPECT_TRUE(contains_all(get_load_error(), {"DELTA_INVALID_PROTOCOL_VERSION"}));
}

TEST_F(DeltaLogReading, TimeTravelUsesIncreasingFileTimes) {
  create_versions(3);
  for (const auto& [version, seconds] : {std::pair(0, 10), {1, 20}, {2, 15}, {3, 30}})
    set_commit_time(version, seconds);
  const auto count_at = [&](const std::string& time) {
    return load({{"timestampAsOf", "1970-01-01 " + time}}).count();
  };
  EXPECT_EQ(count_at("00:00:19.999"), 0);
  EXPECT_EQ(count_at("00:00:20"), 1);
  EXPECT_EQ(count_at("00:00:20.001"), 2);
  EXPECT_EQ(count_at("00:00:30"), 3);
  EXPECT_TRUE(contains_all(get_error_message([&] { count_at("00:00:09"); }), {"EARLIER_THAN_COMMIT_RETENTION"}));
  EXPECT_TRUE(contains_all(get_error_message([&] { count_at("00:00:31"); }), {"GREATER_THAN_COMMIT"}));
  EXPECT_EQ(spark.read().format("delta").load(table_path + "@v2").count(), 2);
  EXPECT_EQ(spark.read().format("delta").load(table_path + "@19700101000020000").count(), 1);
  EXPECT_TRUE(contains_all(get_load_error({{"versionAsOf", "4"}}), {"DELTA_VERSION_NOT_FOUND", "[0, 3]"}));
}

TEST_F(DeltaLogReading, TimeTravelPrefersInCommitTimestamps) {
  create_versions(1);
  metadata.configuration = {{"delta.enableInCommitTimestamps", "true"},
                            {"delta.inCommitTimestampEnablementVersion", "2"}};
  for (const int seconds : {30, 40}) {
    commit({.commit_info = delta::CommitInfo{.in_commit_timestamp = seconds * 1000},
            .metadata = metadata,
            .adds = {write_data_file("SELECT 0 AS id")}});
  }
  for (const int version : {0, 1}) set_commit_time(version, 10 * (version + 1));
  EXPECT_EQ(load({{"timestampAsOf", "1970-01-01 00:00:29"}}).count(), 1);
  EXPECT_EQ(load({{"timestampAsOf", "1970-01-01 00:00:39"}}).count(), 2);
}

TEST_F(DeltaLogReading, ChangeFeedComparesDeletionVectors) {
  create_table("id long", {}, {{"delta.enableChangeDataFeed", "true"}});
  const delta::AddFile file = write_data_file("SELECT * FROM range(4)");
  const delta::AddFile second = delete_rows(file, {0, 1});
  const delta::AddFile third = delete_rows(file, {1, 2});
  commit({.adds = {file}});
  commit({.adds = {second}, .removes = {delta::make_remove_file(file, 0, true)}});
  commit({.adds = {third}, .removes = {delta::make_remove_file(second, 0, true)}});
  commit({.removes = {delta::make_remove_file(third, 0, true)}});
  const auto query_changes = [&](const std::string& range, const std::string& rest = "") {
    return sort_lines(run_query(fmt::format(
        "SELECT _commit_version, _change_type, id FROM table_changes_by_path('{}', {}) {}", table_path, range, rest)));
  };
  EXPECT_EQ(query_changes("2"),
            (Lines{"2,delete,0", "2,delete,1", "3,delete,2", "3,insert,0", "4,delete,0", "4,delete,3"}));
  EXPECT_EQ(query_changes("2, 3", "WHERE _change_type = 'insert'"), Lines{"3,insert,0"});
  EXPECT_TRUE(contains_all(get_error_message([&] { query_changes("3, 2"); }), {"DELTA_INVALID_CDC_RANGE"}));
  EXPECT_TRUE(contains_all(get_error_message([&] { query_changes("5"); }), {"START_VERSION_AFTER_LATEST"}));
  metadata.configuration.clear();
  commit({.metadata = metadata});
  EXPECT_TRUE(contains_all(get_error_message([&] { query_changes("4"); }), {"DELTA_MISSING_CHANGE_DATA"}));
}

}  // namespace
}  // namespace tenon::test
