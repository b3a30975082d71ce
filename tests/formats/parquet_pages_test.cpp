#include <arrow/api.h>
#include <arrow/io/file.h>
#include <arrow/util/compression.h>
#include <gtest/gtest.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>
#include <rapidcheck/gtest.h>

#include "catalog/scan_request.hpp"
#include "common/string_view.hpp"
#include "connectors/directory/directory_connector.hpp"
#include "formats/parquet/rle.hpp"
#include "formats/parquet/snappy.hpp"
#include "formats/parquet/snappy_encoder.hpp"
#include "support/random_tables.hpp"
#include "support/support.hpp"

namespace tenon::test {
namespace {

std::string decompress(std::string bytes) {
  const std::size_t size = bytes.size();
  // What follows a page may look like the copy that completes its last value.
  while (bytes.size() < size + kPadding) bytes += {static_cast<char>(size % 4 * 4 + 1), '\x08'};
  return std::string(decompress_snappy(std::string_view(bytes).substr(0, size), 0).bytes);
}

RC_GTEST_PROP(Snappy, DecodesReferenceOutputAndHandlesCorruptInput,
              (const std::vector<std::string>& words, const std::vector<std::uint8_t>& choices)) {
  std::string text;
  for (const std::uint8_t choice : choices)
    text +=
        words.empty() || choice > 230 ? std::string(choice % 100, 'x') : words[choice % words.size()].substr(0, choice);
  RandomGenerator generator(generate_seed());
  const std::uint64_t min_step = generator.next_index(2);
  const std::uint64_t max_step = generator.choose({1, 2, 9, 70'000});
  for (std::uint64_t remaining_count = generator.next_index(3000), id = generator.next_index(1 << 30);
       remaining_count > 0; --remaining_count)
    text.append(reinterpret_cast<const char*>(&(id += generator.next_index(max_step) + min_step)), sizeof(id));
  text.resize(text.size() - std::min(text.size(), generator.next_index(8)));
  const auto codec = arrow::util::Codec::Create(arrow::Compression::SNAPPY).ValueOrDie();
  std::string compressed(2 * text.size() + 64, '\0');
  compressed.resize(static_cast<std::size_t>(
      codec
          ->Compress(std::ssize(text), reinterpret_cast<const std::uint8_t*>(text.data()), std::ssize(compressed),
                     reinterpret_cast<std::uint8_t*>(compressed.data()))
          .ValueOrDie()));
  RC_ASSERT(decompress(compressed) == text);

  compressed[*rc::gen::inRange<std::size_t>(0, compressed.size())] = *rc::gen::arbitrary<char>();
  const std::string error_message = get_error_message([&] { decompress(compressed); });
  RC_ASSERT(error_message == "no error" || error_message.find("corrupt") != std::string::npos);
}

RC_GTEST_PROP(Snappy, ReferenceDecoderReadsAdjacentValueEncoding, ()) {
  RandomGenerator generator(generate_seed());
  const std::size_t width = generator.choose({0U, 0U, 4U, 8U});
  const std::size_t first_value = generator.next_index(9);
  std::string page(first_value, '\1');
  std::string value(width, '\0');
  for (std::size_t count = generator.next_index(200); count > 0; --count) {
    if (width == 0 && generator.one_in(3)) value.resize(generator.one_in(40) ? 70'000 : generator.next_index(150), 'a');
    for (std::size_t change_count = generator.next_index(3); change_count > 0 && !value.empty(); --change_count)
      value[generator.next_index(value.size())] = static_cast<char>(generator.next_index(256));
    const auto size = static_cast<std::uint32_t>(value.size());
    page.append(reinterpret_cast<const char*>(&size), width == 0 ? sizeof(size) : 0).append(value);
  }
  const Buffer padded(page.size());
  const PaddedBytes compressed =
      compress_snappy_adjacent({padded.as<char>(), std::ranges::copy(page, padded.as<char>()).out}, first_value, width);
  std::string decoded(page.size(), '\0');
  const auto codec = arrow::util::Codec::Create(arrow::Compression::SNAPPY).ValueOrDie();
  RC_ASSERT(codec
                ->Decompress(std::ssize(compressed.bytes), compressed.buffer.as<std::uint8_t>(), std::ssize(decoded),
                             reinterpret_cast<std::uint8_t*>(decoded.data()))
                .ok());
  RC_ASSERT(decoded == page);
}

RC_GTEST_PROP(Rle, RoundTripsAtEveryBitWidth, ()) {
  RandomGenerator generator(generate_seed());
  const int bit_width = 1 + static_cast<int>(generator.next_index(32));
  std::vector<std::uint32_t> values;
  for (std::size_t run_count = generator.next_index(900); run_count > 0; --run_count)
    values.insert(values.end(), generator.one_in(30) ? generator.next_index(150) : 1,
                  static_cast<std::uint32_t>(generator.next_index(std::size_t{1} << bit_width)));
  std::string bytes(get_max_rle_size(values.size(), bit_width) + kPadding, '\0');
  const char* end = encode_rle<std::uint32_t>(values, bit_width, bytes.data());
  std::vector<std::uint32_t> decoded(values.size());
  RleDecoder({bytes.data(), end}, bit_width).decode(decoded);
  RC_ASSERT(decoded == values);
}

class ParquetPages : public SessionTest {
 protected:
  std::shared_ptr<arrow::Table> to_arrow_table(const DataFrame& rows) const {
    rows.write().file(directory.get_path("ours.parquet"));
    const auto file = arrow::io::ReadableFile::Open(directory.get_path("ours.parquet")).ValueOrDie();
    return parquet::arrow::OpenFile(file, arrow::default_memory_pool()).ValueOrDie()->ReadTable().ValueOrDie();
  }
};

TEST_F(ParquetPages, ArraysSpanPagesAndBatches) {
  const DataFrame rows = spark.sql(R"(
      SELECT id,
        transform(positions, i -> if(hash(id, i) % 4 = 0, NULL, concat('element number ', hash(id, i) % 300))) AS texts,
        transform(positions, i -> id + i) AS numbers,
        transform(positions, i -> if(id < 500, NULL, hash(i, id) > 0)) AS flags,
        array(CAST(id AS DECIMAL(20, 2))) AS amounts
      FROM (SELECT id, CASE pmod(hash(id), 9) WHEN 0 THEN NULL WHEN 1 THEN array()
                         ELSE sequence(1, if(id % 400 = 7, 900, pmod(hash(id, 1), 5) + 1)) END AS positions
            FROM range(2000)))");
  const auto table = to_arrow_table(rows);
  for (const auto version : {parquet::ParquetDataPageVersion::V1, parquet::ParquetDataPageVersion::V2}) {
    const std::string path = directory.get_path("small_pages.parquet");
    // With no page index, a version 1 page may end inside an array.
    const auto properties = parquet::WriterProperties::Builder()
                                .data_pagesize(200)
                                ->write_batch_size(37)
                                ->dictionary_pagesize_limit(4000)
                                ->disable_write_page_index()
                                ->data_page_version(version)
                                ->build();
    ASSERT_TRUE(parquet::arrow::WriteTable(*table, arrow::default_memory_pool(),
                                           arrow::io::FileOutputStream::Open(path).ValueOrDie(), 1500, properties)
                    .ok());
    for (const char* condition : {"true", "id % 97 = 7", "id > 1900"}) {
      const Lines expected = collect_lines(rows.filter(condition));
      for (const int batch_rows : {3, 4096})
        EXPECT_EQ(collect_lines(make_session(3, batch_rows).read().parquet(path).filter(condition)), expected)
            << condition;
    }
  }
}

TEST_F(ParquetPages, LargePagesOfSeveralColumnsLoadInParallel) {
  const DataFrame rows =
      spark.sql("SELECT id, sha2(string(id), 256) AS a, sha1(string(id)) AS b, xxhash64(id) AS c FROM range(20000)");
  const std::string path = directory.get_path("large_pages.parquet");
  ASSERT_TRUE(parquet::arrow::WriteTable(*to_arrow_table(rows), arrow::default_memory_pool(),
                                         arrow::io::FileOutputStream::Open(path).ValueOrDie())
                  .ok());
  const std::string condition = "id IN (42, 19000)";
  EXPECT_EQ(collect_lines(make_session(4).read().parquet(path).filter(condition)),
            collect_lines(rows.filter(condition)));
}

TEST_F(ParquetPages, LargeRowGroupIsSplitForEveryPageVersionAndCodec) {
  const DataFrame rows = spark.sql(
      "SELECT id, if(id % 7 = 0, NULL, id % 50) AS few, if(id % 3 = 0, NULL, concat('order number ', id)) AS text FROM "
      "range(30000)");
  const auto table = to_arrow_table(rows);
  const Lines expected = collect_lines(rows);

  for (const auto version : {parquet::ParquetDataPageVersion::V1, parquet::ParquetDataPageVersion::V2}) {
    for (const auto codec : {arrow::Compression::SNAPPY, arrow::Compression::ZSTD}) {
      const std::string path = directory.get_path("one_group.parquet");
      const auto properties = parquet::WriterProperties::Builder()
                                  .data_pagesize(3000)
                                  ->write_batch_size(100)
                                  ->dictionary_pagesize_limit(20'000)
                                  ->data_page_version(version)
                                  ->compression(codec)
                                  ->enable_page_checksum()
                                  ->build();
      ASSERT_TRUE(parquet::arrow::WriteTable(*table, arrow::default_memory_pool(),
                                             arrow::io::FileOutputStream::Open(path).ValueOrDie(), 1 << 20, properties)
                      .ok());
      const DataFrame reloaded = make_session(3, 11).read().parquet(path);
      EXPECT_EQ(collect_lines(reloaded), expected);
      Settings settings;
      settings.batch_rows = 11;
      EXPECT_GT(open_files({"parquet", {path}}, settings)->scan({{0}, {}, settings}).morsel_count, 10);
    }
  }
}

TEST_F(ParquetPages, SubfieldPruningPreservesResults) {
  const auto write_struct_file = [&](const char* name, const std::string& fields) {
    spark.sql("SELECT id, if(id % 5 = 0, NULL, named_struct(" + fields + ")) AS s FROM range(100000)")
        .write()
        .file(directory.get_path(name));
  };
  write_struct_file("a.parquet",
                    "'x', id, 'tags', array(id), 'in', if(id % 3 = 0, NULL, named_struct('p', string(id), 'q', -id))");
  write_struct_file("b.parquet", "'in', named_struct('q', id), 'y', 2 * id");
  const SparkSession unoptimized = make_session();
  unoptimized.conf().set("spark.tenon.optimizer.enabled", false);
  const std::string views = "WITH t AS (SELECT * FROM '" + directory.get_path("*.parquet") +
                            "'), few AS (SELECT * FROM t JOIN (SELECT id FROM t WHERE id * id = 49) USING (id)) ";
  for (const char* sql :
       {"SELECT sum(s.x), count(s.y) FROM t", "SELECT max(s.in.p), sum(s.in.q) FROM t WHERE s.tags[0] > 5",
        "SELECT count(s.in), count(s.in.p) FROM t", "SELECT s, s.y FROM t WHERE s.x = 7",
        "SELECT s.x FROM few UNION ALL SELECT s.in.q FROM few"})
    EXPECT_EQ(sort_lines(run_query(views + sql)), sort_lines(collect_lines(unoptimized.sql(views + sql)))) << sql;
  EXPECT_EQ(run_query(views + "SELECT count(s.x), count(s.y) FROM t"), Lines{"80000,80000"});
}

TEST_F(ParquetPages, CachedFooterIsInvalidatedWhenFileChanges) {
  const SparkSession small_batch_session = make_session(2, 16);
  const std::string path = directory.get_path("many_groups.parquet");
  for (const int first : {0, 0, 1000000}) {
    small_batch_session.range(first, first + 300000)
        .selectExpr({"id", "hash(id) AS a", "hash(id, 1) AS b"})
        .write()
        .file(path);
    ASSERT_GT(std::filesystem::file_size(path), 2 << 20);
    EXPECT_EQ(run_query("SELECT count(*), min(id) FROM '" + path + "' WHERE id >= 299990"),
              Lines{first == 0 ? "10,299990" : "300000,1000000"});
  }
}

}  // namespace
}  // namespace tenon::test
