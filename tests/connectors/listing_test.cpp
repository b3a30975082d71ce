#include <filesystem>

#include "connectors/directory/table_formats.hpp"
#include "filesystem/glob.hpp"
#include "support/support.hpp"

namespace tenon::test {
namespace {

using namespace std::string_literals;

class FileListing : public SessionTest {
 protected:
  Lines read_text(const std::string& path) const {
    return sort_lines(collect_lines(spark.read().text(directory.get_path(path))));
  }
  /// Reads `path` with the command's defaults.
  Lines read_file(const std::string& path) const {
    return sort_lines(collect_lines(spark.read().file(directory.get_path(path))));
  }
  void write_parquet(const std::string& path, const std::string& sql) const {
    spark.sql(sql).write().file(directory.get_path(path));
  }
};

TEST(Glob, HasHadoopSyntax) {
  EXPECT_TRUE(GlobMatcher("*.{csv,t{x,s}t}").matches("a.b.txt"));
  EXPECT_TRUE(GlobMatcher("?[!a-c]\\*").matches("éd*"));
  EXPECT_FALSE(GlobMatcher("?[^a-c]*").matches("ébd"));
  EXPECT_FALSE(GlobMatcher("*a*a*a*a*a*a*a*a*a*a*a*a*b").matches(std::string(200, 'a')));
  EXPECT_FALSE(GlobMatcher("*.{csv").is_well_formed());
}

TEST_F(FileListing, TableFormatsAreRejected) {
  for (const char* marker : {"_delta_log/0.json", "metadata/v1.metadata.json", ".hoodie/hoodie.properties"}) {
    std::filesystem::remove_all(directory.get_path("lake"));
    directory.write_file("lake/t/p=1/a.txt", "1\n");
    directory.write_file("lake/t/"s + marker, "2\n");
    for (const char* path : {"lake/t", "lake/t/p=1", "lake/t/*/*.txt"})
      EXPECT_TRUE(contains_all(get_error_message([&] { read_text(path); }), {"TABLE_FORMAT"})) << marker << " " << path;
    EXPECT_TRUE(contains_all(get_error_message([&] { read_file("lake/t/p=1"); }), {"TABLE_FORMAT"}));
    EXPECT_TRUE(contains_all(get_error_message([&] { check_writable_path(directory.get_path("lake/t/p=2"), {}); }),
                             {"TABLE_FORMAT"}));
    EXPECT_EQ(read_text("lake/t/p=1/a.txt"), Lines{"1"});
    EXPECT_EQ(read_text("lake/t/" + std::filesystem::path(marker).parent_path().string()), Lines{"2"});
  }
}

TEST_F(FileListing, MetadataDirectoryAloneIsNotIceberg) {
  directory.write_file("t/a.txt", "1\n");
  directory.write_file("t/metadata/notes.json", "{}");
  EXPECT_EQ(read_text("t"), Lines{"1"});
}

TEST_F(FileListing, StreamingSinkLogSelectsCommittedFiles) {
  for (const char* name : {"a", "b", "uncommitted"}) directory.write_file("t/"s + name + ".txt", name);
  directory.write_file("t/_spark_metadata/0", "v1\n{\"path\":\"file:///t/expired.txt\"}");
  directory.write_file("t/_spark_metadata/9.compact", "v1\n{\"path\":\"file:///t/a.txt\"}");
  directory.write_file("t/_spark_metadata/10", "v1\n{\"path\":\"file:///t/b.txt\"}");
  EXPECT_EQ(read_text("t"), (Lines{"a", "b"}));
}

TEST_F(FileListing, CommandDefaultsReadEveryFileAndKeepPartitionText) {
  directory.write_file("t/zip=01234/a.txt", "a\n");
  directory.write_file("t/zip=5/2024/b.txt", "b\n");
  EXPECT_EQ(read_file("t"), (Lines{"a,01234", "b,5"}));
  directory.write_file("t/c.txt", "c\n");
  EXPECT_TRUE(contains_all(get_error_message([&] { read_file("t"); }), {"CONFLICTING_PARTITION_COLUMN_NAMES"}));
}

TEST_F(FileListing, EmptyOrTruncatedCompressedFileIsAnError) {
  directory.write_file("empty/a.txt.gz", "");
  EXPECT_TRUE(contains_all(get_error_message([&] { read_file("empty"); }), {"a.txt.gz", "empty"}));
  EXPECT_EQ(read_text("empty"), Lines{});
  for (const std::string name : {"a.txt.gz", "a.txt.zst", "a.txt.bz2", "a.txt.deflate", "a.txt.snappy", "a.txt.lz4"}) {
    spark.sql("SELECT string(id) FROM range(50000)").write().file(directory.get_path(name));
    EXPECT_EQ(spark.read().text(directory.get_path(name)).count(), 50000) << name;
    std::filesystem::resize_file(directory.get_path(name), std::filesystem::file_size(directory.get_path(name)) - 3);
    EXPECT_TRUE(contains_all(get_error_message([&] { read_text(name); }), {"FAILED_READ_FILE", name}));
  }
}

TEST_F(FileListing, CommandDefaultsNeverRoundAnInteger) {
  std::filesystem::create_directory(directory.get_path("t"));
  write_parquet("t/a.parquet", "SELECT 1.5D AS id");
  write_parquet("t/b.parquet", "SELECT 7L AS id");
  EXPECT_EQ(read_file("t"), (Lines{"1.5", "7.0"}));
  write_parquet("t/c.parquet", "SELECT 9007199254740993L AS id");
  EXPECT_TRUE(contains_all(get_error_message([&] { read_file("t"); }), {"CANNOT_MERGE_SCHEMAS", "c.parquet"}));
  directory.write_file("a.json", "{\"id\":1.5}\n{\"id\":9007199254740993}\n");
  EXPECT_EQ(read_file("a.json"), (Lines{"1.5", "9007199254740993"}));
}

TEST_F(FileListing, ParquetValueThatDoesNotFitIsAnError) {
  write_parquet("a.parquet", "SELECT 300 AS id");
  const DataFrame bytes = spark.read().schema("id tinyint").parquet(directory.get_path("a.parquet"));
  EXPECT_TRUE(
      contains_all(get_error_message([&] { collect_lines(bytes); }), {"PARQUET_COLUMN_DATA_TYPE_MISMATCH", "300"}));
}

TEST_F(FileListing, CommandDefaultsRejectTextAfterJsonRecord) {
  directory.write_file("a.json", "{\"id\":1}\n{\"id\":2}{\"id\":3}\n");
  EXPECT_TRUE(contains_all(get_error_message([&] { read_file("a.json"); }), {"a.json", "line 2"}));
}

TEST_F(FileListing, LineSeparatorIsFoundAcrossSplits) {
  std::string text;
  Lines expected;
  for (int i = 0; i < 2000; ++i) {
    expected.push_back("|" + std::to_string(i));
    text += expected.back() + "||";
  }
  const std::string path = directory.write_file("a.txt", text);
  EXPECT_EQ(collect_lines(make_session(2, 2).read().option("lineSep", "||").text(path)), expected);
}

}  // namespace
}  // namespace tenon::test
