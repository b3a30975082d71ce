#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "functions/sketches/frequent_items.hpp"
#include "functions/sketches/hll_sketch.hpp"
#include "functions/sketches/kll_sketch.hpp"
#include "functions/sketches/theta_sketch.hpp"
#include "support/support.hpp"

// Compares sketches that are built in parts, serialized and merged with exact answers.
namespace tenon::test {
namespace {

constexpr int kPartCount = 7;

SketchReader make_reader(std::string_view bytes) { return {bytes, "INVALID_SKETCH", "test"}; }

template <class Sketch, class... Options>
std::string serialize_sketch(const Sketch& sketch, const Options&... options) {
  std::string bytes;
  sketch.serialize(bytes, options...);
  return bytes;
}

TEST(Sketches, HllEstimatesAreWithinFourStandardErrors) {
  constexpr int kPrecision = 10;
  std::mt19937_64 random(1);
  for (const int key_count : {0, 5, 90, 700, 2'500, 40'000}) {
    std::vector<HllSketch> parts(kPartCount, HllSketch(kPrecision));
    for (int i = 0; i < key_count; ++i) {
      const std::uint64_t index_hash = random();
      const Coupon coupon = make_coupon(index_hash, random());
      parts[i % kPartCount].insert(coupon);
      parts[random() % kPartCount].insert(coupon);
    }
    HllSketch merged(kPrecision);
    for (const HllSketch& part : parts) merged.merge(HllSketch::deserialize(make_reader(serialize_sketch(part))));
    EXPECT_NEAR(merged.estimate(), key_count, 4 * 1.04 * key_count / std::sqrt(1 << kPrecision));
  }
}

TEST(Sketches, TupleUnionKeepsTheLeastHashesWithTheirSums) {
  constexpr int kLogEntryCount = 5;
  constexpr SummaryOperation kSum{.type = SummaryType::Integer};
  std::mt19937_64 random(2);
  for (const std::size_t key_count : {1, 32, 33, 61, 3'000}) {
    std::vector<std::uint64_t> hashes(key_count);
    std::ranges::generate(hashes, [&] { return random() >> 1; });
    std::vector<ThetaUnion> parts(kPartCount, ThetaUnion(kLogEntryCount, kSum));
    std::map<std::uint64_t, double> sums;
    for (std::size_t i = 0; i < 3 * key_count; ++i) {
      const ThetaEntry entry{.hash = hashes[i % key_count], .summary = {.value = static_cast<double>(random() % 100)}};
      sums[entry.hash] += entry.summary.value;
      if (ThetaUnion& part = parts[random() % kPartCount]; part.accepts(entry.hash)) part.insert(entry);
    }
    ThetaUnion merged(kLogEntryCount, kSum);
    for (const ThetaUnion& part : parts)
      merged.merge(ThetaSketch::deserialize(serialize_sketch(part.get_result(), kSum.type), kSum.type, "test"));
    const ThetaSketch result = merged.get_result();
    ASSERT_EQ(result.entries.size(), std::min<std::size_t>(key_count, 1 << kLogEntryCount));
    auto expected = sums.begin();
    for (const ThetaEntry& entry : result.entries) {
      EXPECT_EQ(entry.hash, expected->first);
      EXPECT_EQ(entry.summary.value, expected->second);
      ++expected;
    }
    EXPECT_EQ(result.theta, expected == sums.end() ? ThetaSketch::kMaxTheta : expected->first);
  }
}

TEST(Sketches, KllRanksAreWithinTheErrorBound) {
  constexpr std::int64_t kCount = 60'000;
  constexpr double kMaxRankError = 0.0165;
  // Each stride gives a permutation: ascending, descending or scattered.
  for (const std::int64_t stride : {std::int64_t{1}, kCount - 1, std::int64_t{7'919}}) {
    std::vector<KllSketch> parts(kPartCount, KllSketch(KllSketch::kDefaultK));
    for (std::int64_t i = 0; i < kCount; ++i) parts[i * kPartCount / kCount].insert(i * stride % kCount);
    KllSketch merged(KllSketch::kDefaultK);
    for (const KllSketch& part : parts)
      merged.merge(KllSketch::deserialize(make_reader(serialize_sketch(part, TypeId::Long)), TypeId::Long));
    const auto items = merged.rank_items();
    EXPECT_EQ(items.front().item, 0);
    EXPECT_EQ(items.back().rank, kCount);
    for (const auto& [item, rank] : items) ASSERT_LE(std::abs(rank - item - 1), kMaxRankError * kCount) << stride;
  }
}

TEST(Sketches, FrequentItemsBoundTheirCounts) {
  constexpr int kCount = 20'000;
  constexpr int kSlotCount = 128;
  const ItemCodec codec(StringType);
  std::mt19937_64 random(3);
  std::vector<FrequentItems> parts;
  parts.reserve(kPartCount);
  for (int i = 0; i < kPartCount; ++i) parts.emplace_back(kSlotCount * 3 / 4);
  std::map<std::string, std::int64_t, std::less<>> counts;
  for (int i = 0; i < kCount; ++i) {
    const std::string item = fmt::format("the item number {}", kCount / (1 + random() % kCount) + (i % 2) * i);
    ++counts[item];
    parts[i % kPartCount].insert(StringView(item), codec.hash_item(item));
  }
  FrequentItems merged(kSlotCount * 3 / 4);
  for (const FrequentItems& part : parts)
    merged.merge(FrequentItems::deserialize(make_reader(serialize_sketch(part, codec)), codec));
  const auto estimates = merged.find_top_items(3);
  ASSERT_EQ(estimates.size(), 3U);
  EXPECT_EQ(estimates[0].item->view(), "the item number 1");
  for (const auto& [item, estimate] : estimates) {
    const std::int64_t count = counts.find(item->view())->second;
    EXPECT_GE(estimate, count);
    EXPECT_LE(estimate, count + 3.5 * kCount / kSlotCount);
  }
}

class SketchFunctions : public SessionTest {};

TEST_F(SketchFunctions, CorruptBytesGiveAnAnswerOrTheSketchError) {
  struct Family {
    std::string_view build;
    std::string_view read;
  };
  constexpr Family kFamilies[] = {
      {"hll_sketch_agg(id % 3)", "hll_sketch_estimate(hll_union(s, s))"},
      {"hll_sketch_agg(id % 20)", "hll_sketch_estimate(hll_union(s, s))"},
      {"hll_sketch_agg(id, 5)", "hll_sketch_estimate(hll_union(s, s))"},
      {"theta_sketch_agg(id, 4)", "theta_sketch_estimate(theta_union(s, theta_intersection(s, s)))"},
      {"tuple_sketch_agg_integer(id, 1, 4)", "tuple_sketch_summary_integer(tuple_union_integer(s, s))"},
      {"kll_sketch_agg_float(float(id), 8)", "kll_sketch_get_quantile_float(kll_sketch_merge_float(s, s), 0.5)"},
      {"approx_top_k_accumulate(string(id % 5)).sketch", "approx_top_k_estimate(struct(s, 9, '', 'item string'))"},
  };
  constexpr std::size_t kMutatedByteCount = 44;
  std::mt19937 random(4);
  for (const auto& [build, read] : kFamilies) {
    const std::string hex = run_query(fmt::format("SELECT hex({}) FROM range(100)", build))[0];
    const auto get_message = [&](const std::string& input) {
      return get_query_error(fmt::format("SELECT {} FROM VALUES (X'{}') t(s)", read, input));
    };
    EXPECT_EQ(get_message(hex), "no error");
    for (std::size_t offset = 0; offset < std::min(hex.size(), 2 * kMutatedByteCount); offset += 2) {
      for (const std::string& input :
           {hex.substr(0, offset), std::string(hex).replace(offset, 2, fmt::format("{:02X}", random() % 256))}) {
        const std::string message = get_message(input);
        EXPECT_TRUE(message == "no error" || message.contains("_INVALID_INPUT_SKETCH_BUFFER")) << message;
      }
    }
    EXPECT_TRUE(contains_all(get_message(hex.substr(0, 18)), {"truncated"}));
  }
}

}  // namespace
}  // namespace tenon::test
