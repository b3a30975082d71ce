#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>

#include "support/support.hpp"

namespace tenon::test {
namespace {

constexpr std::string_view kEmptyMetadata{"\1\0\0", 3};

/// One JSON value with its fields in random order, and as to_json writes it.
struct RandomJson {
  std::string input;
  std::string expected;
};

RandomJson generate_json(std::mt19937& random, int depth) {
  // A few containers need wider counts, ids and offsets.
  const std::size_t size = depth == 1 && random() % 8 == 0 ? 300 : random() % 5;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, RandomJson> fields;
  std::string scalar;
  switch (random() % (depth > 0 ? 8 : 4)) {
    case 0: scalar = std::to_string(static_cast<std::int32_t>(random()) >> random() % 32); break;
    case 1: scalar = fmt::format("{}.{}5", random() % 1000, random()); break;
    case 2: scalar = fmt::format(R"("{}\n")", std::string(random() % 80, 'x')); break;
    case 3: scalar = random() % 2 == 0 ? "null" : "true"; break;
    case 4:
    case 5:
      for (std::size_t i = 0; i < size; ++i) {
        const RandomJson element = generate_json(random, depth - 1);
        inputs.push_back(element.input);
        outputs.push_back(element.expected);
      }
      return {fmt::format("[ {} ]", fmt::join(inputs, " , ")), fmt::format("[{}]", fmt::join(outputs, ","))};
    default:
      while (fields.size() < size)
        fields[fmt::format("{}{}", random() % 2 == 0 ? "k" : "long_prefix_", random() % 400)] =
            generate_json(random, depth - 1);
      for (const auto& [key, value] : fields) {
        inputs.push_back(fmt::format(R"("{}": {})", key, value.input));
        outputs.push_back(fmt::format(R"("{}":{})", key, value.expected));
      }
      std::ranges::shuffle(inputs, random);
      return {fmt::format("{{{}}}", fmt::join(inputs, ",")), fmt::format("{{{}}}", fmt::join(outputs, ","))};
  }
  return {scalar, scalar};
}

using Variants = SessionTest;

TEST_F(Variants, RandomJsonSurvivesParsingSpillingAndParquet) {
  std::mt19937 random(1);
  std::vector<std::string> inputs;
  Lines expected;
  while (inputs.size() < 300) {
    const RandomJson json = generate_json(random, 3);
    inputs.push_back(json.input);
    expected.push_back(json.expected);
  }
  const SparkSession session = make_session(2, 16);
  session.conf().set("spark.tenon.memoryLimit", "256k");
  const DataFrame parsed =
      session.createDataset(inputs).toDF("text").orderBy("text").selectExpr("parse_json(text) AS v");
  parsed.selectExpr("v", "md5(to_json(v)) AS key").orderBy("key").write().parquet(directory.get_path("t"));
  EXPECT_EQ(sort_lines(collect_lines(spark.read().parquet(directory.get_path("t")).select(to_json("v")))),
            sort_lines(expected));
}

TEST_F(Variants, CorruptBytesAreReadOnlyIfTheyAreValid) {
  std::mt19937 random(2);
  std::vector<VariantVal> variants;
  while (variants.size() < 400) {
    const VariantVal original = VariantVal::parseJson(generate_json(random, 2).input);
    std::string value(original.getValue());
    std::string metadata(original.getMetadata());
    std::string& bytes = random() % 4 == 0 ? metadata : value;
    bytes[random() % std::min<std::size_t>(bytes.size(), 16)] = static_cast<char>(random());
    if (random() % 4 == 0) bytes.resize(random() % bytes.size());
    variants.emplace_back(value, metadata);
  }
  const Lines is_valid = collect_lines(spark.createDataset(variants).toDF("v").select(is_valid_variant("v")));
  for (std::size_t i = 0; i < variants.size(); ++i) {
    const std::string error = get_error_message([&] { variants[i].toJson(); });
    EXPECT_EQ(is_valid[i] == "true", error == "no error") << error;
    EXPECT_TRUE(error == "no error" || error.contains("MALFORMED_VARIANT") || error.contains("UNKNOWN_PRIMITIVE_TYPE"))
        << error;
  }
}

TEST_F(Variants, ElementsThatShareBytesAreMalformed) {
  // Both elements of each array start at offset 0, so the text would double at each level.
  std::string value(1, '\0');
  for (int depth = 0; depth < 40; ++depth) value.insert(0, std::string{3, 2, 0, 0, static_cast<char>(value.size())});
  EXPECT_TRUE(
      contains_all(get_error_message([&] { VariantVal(value, kEmptyMetadata).toJson(); }), {"MALFORMED_VARIANT"}));
}

TEST_F(Variants, DeepNestingIsAnError) {
  constexpr std::uint32_t kDepth = 300'000;
  // An array of one element, with offsets of four bytes.
  constexpr std::string_view kHeader{"\x0F\1\0\0\0\0", 6};
  std::string value;
  for (std::uint32_t depth = kDepth; depth > 0; --depth) {
    const std::uint32_t data_size = (depth - 1) * (kHeader.size() + sizeof(data_size)) + 1;
    value.append(kHeader).append(reinterpret_cast<const char*>(&data_size), sizeof(data_size));
  }
  value += '\0';
  EXPECT_TRUE(contains_all(get_error_message([&] { VariantVal(value, kEmptyMetadata).toJson(); }), {"nested"}));
}

TEST_F(Variants, SizeIsLimited) {
  EXPECT_TRUE(contains_all(get_query_error("SELECT try_variant_set(parse_json('[]'), '$[2000000000]', 1)"),
                           {"VARIANT_SIZE_LIMIT"}));
}

TEST_F(Variants, LambdasTakeAndReturnThem) {
  const auto wrap = udf([](const VariantVal& value) { return VariantVal::parseJson("[" + value.toJson() + "]"); });
  const Row row = spark.range(1).select(wrap(parse_json(lit(R"({"a": 1})")))).collect().at(0);
  EXPECT_EQ(row.getAs<VariantVal>(0).toJson(), R"([{"a":1}])");
}

}  // namespace
}  // namespace tenon::test
