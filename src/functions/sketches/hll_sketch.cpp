#include "functions/sketches/hll_sketch.hpp"

#include <cstring>
#include <utility>

#include "functions/sketches/hll_estimators.hpp"

namespace tenon {
namespace {

constexpr std::size_t kListSlotCount = 8;
constexpr std::size_t kMinSetSlotCount = 32;
/// A set has at most one slot for this many registers.
constexpr std::size_t kRegistersPerSlot = 8;
constexpr std::uint8_t kRankMask = 63;
constexpr std::uint32_t kMinHighRank = 32;

constexpr std::uint8_t kHllVersion = 1;
constexpr std::uint8_t kHllFamily = 7;
constexpr std::uint8_t kHllEmptyFlag = 4;
constexpr std::uint8_t kHllCompactFlag = 8;
constexpr std::uint8_t kMergedFlag = 16;
constexpr std::uint8_t kStaleFlag = 32;

enum Mode : std::uint8_t { kListMode, kSetMode, kDenseMode };
/// For each mode, the size of its preamble in 4-byte words.
constexpr std::uint8_t kPreambleSizes[] = {2, 3, 10};
enum WidthCode : std::uint8_t { kFourBits, kSixBits, kEightBits };

struct HllHeader {
  std::uint8_t preamble_size;
  std::uint8_t version = kHllVersion;
  std::uint8_t family = kHllFamily;
  std::uint8_t precision;
  std::uint8_t log_slot_count;
  std::uint8_t flags;
  /// The coupon count of a list, or the minimum rank of the registers.
  std::uint8_t count_or_rank;
  /// The mode in the low two bits, and then the width code.
  std::uint8_t mode_and_width;
};

bool is_overloaded(std::size_t coupon_count, std::size_t slot_count) { return 4 * coupon_count > 3 * slot_count; }

/// `rank` is at most 63.
double get_inverse_power(std::uint32_t rank) { return 1 / static_cast<double>(std::uint64_t{1} << rank); }

void unpack_six_bit_ranks(std::string_view bytes, std::span<std::uint8_t> registers) {
  for (std::size_t i = 0; i < registers.size(); ++i)
    registers[i] = load<std::uint16_t>(&bytes[6 * i / 8]) >> (6 * i % 8) & kRankMask;
}

void unpack_four_bit_ranks(std::string_view bytes, std::uint8_t min_rank, std::span<std::uint8_t> registers) {
  for (std::size_t i = 0; i < registers.size(); ++i)
    registers[i] = (min_rank + (load<std::uint8_t>(&bytes[i / 2]) >> (4 * (i % 2)) & 0xF)) & kRankMask;
}

}  // namespace

Coupon& HllSketch::find_slot(Coupon coupon) {
  const bool is_list = coupons_.size() == kListSlotCount;
  const std::size_t stride = is_list ? 1 : (coupon & kCouponIndexMask) >> std::countr_zero(coupons_.size()) | 1;
  for (std::size_t index = is_list ? 0 : coupon;; index += stride) {
    Coupon& slot = coupons_[index & (coupons_.size() - 1)];
    if (slot == 0 || slot == coupon) return slot;
  }
}

void HllSketch::insert_sparse(Coupon coupon) {
  if (coupons_.empty()) coupons_.resize(kListSlotCount);
  Coupon& slot = find_slot(coupon);
  if (slot == coupon) return;
  slot = coupon;
  ++coupon_count_;
  const bool is_list = coupons_.size() == kListSlotCount;
  if (is_list ? coupon_count_ < kListSlotCount : !is_overloaded(coupon_count_, coupons_.size())) return;

  const std::size_t slot_count = std::max(kMinSetSlotCount, 2 * coupons_.size());
  const TrackedVector<Coupon> coupons = std::exchange(coupons_, TrackedVector<Coupon>());
  const std::uint32_t coupon_count = std::exchange(coupon_count_, 0);
  if (slot_count * kRegistersPerSlot <= std::size_t{1} << precision_) {
    coupons_.resize(slot_count);
    insert_all(coupons);
  } else {
    allocate_registers();
    insert_all(coupons);
    running_estimate_ = estimate_from_coupons(coupon_count);
  }
}

void HllSketch::insert_all(std::span<const Coupon> coupons) {
  for (const Coupon coupon : coupons) {
    if (coupon != 0) insert(coupon);
  }
}

void HllSketch::allocate_registers() {
  const std::int32_t register_count = 1 << precision_;
  registers_.resize(register_count);
  statistics_ = {.inverse_sums = {static_cast<double>(register_count), 0}, .min_rank_count = register_count};
}

void HllSketch::raise_rank(std::uint8_t& rank, std::uint32_t new_rank) {
  auto& sums = statistics_.inverse_sums;
  running_estimate_ += static_cast<double>(registers_.size()) / (sums[0] + sums[1]);
  sums[rank / kMinHighRank] -= get_inverse_power(rank);
  sums[new_rank / kMinHighRank] += get_inverse_power(new_rank);
  if (rank == 0) --statistics_.min_rank_count;
  rank = static_cast<std::uint8_t>(new_rank);
}

void HllSketch::reduce_precision(int precision) {
  if (precision >= precision_) return;
  HllSketch folded(precision);
  folded.allocate_registers();
  for (Coupon index = 0; index < registers_.size(); ++index)
    folded.insert(Coupon{registers_[index]} << kCouponIndexBitCount | index);
  folded.running_estimate_ = running_estimate_;
  folded.is_merged_ = is_merged_;
  *this = std::move(folded);
}

void HllSketch::merge_registers(const HllSketch& other) {
  reduce_precision(other.precision_);
  for (std::size_t offset = 0; offset < other.registers_.size(); offset += registers_.size()) {
    const std::uint8_t* source = other.registers_.data() + offset;
    std::ranges::transform(registers_, std::span(source, registers_.size()), registers_.begin(), std::ranges::max);
  }
  running_estimate_ = 0;
  is_merged_ = true;
  has_stale_statistics_ = true;
}

void HllSketch::merge(const HllSketch& other) {
  if (!other.is_dense()) return insert_all(other.coupons_);
  if (is_dense()) return merge_registers(other);
  const HllSketch sparse = std::exchange(*this, other);
  reduce_precision(sparse.precision_);
  insert_all(sparse.coupons_);
}

HllSketch::Statistics HllSketch::get_statistics() const {
  if (!has_stale_statistics_) return statistics_;
  std::int32_t counts[kRankMask + 1] = {};
  for (const std::uint8_t rank : registers_) ++counts[rank];
  Statistics statistics;
  for (std::uint32_t rank = 0; rank <= kRankMask; ++rank) {
    statistics.inverse_sums[rank / kMinHighRank] += counts[rank] * get_inverse_power(rank);
    if (statistics.min_rank_count > 0) continue;
    statistics.min_rank = static_cast<std::uint8_t>(rank);
    statistics.min_rank_count = counts[rank];
  }
  return statistics;
}

double HllSketch::estimate() const {
  if (!is_dense()) return estimate_from_coupons(coupon_count_);
  if (!is_merged_) return running_estimate_;
  const Statistics statistics = get_statistics();
  return estimate_from_registers(precision_, statistics.inverse_sums[0] + statistics.inverse_sums[1],
                                 statistics.min_rank == 0 ? statistics.min_rank_count : 0);
}

void HllSketch::serialize(std::string& bytes) const {
  const std::size_t slot_count = std::max(coupons_.size(), kListSlotCount);
  const Mode sparse_mode = slot_count == kListSlotCount ? kListMode : kSetMode;
  const Mode mode = is_dense() ? kDenseMode : sparse_mode;
  HllHeader header{.preamble_size = kPreambleSizes[mode],
                   .precision = static_cast<std::uint8_t>(precision_),
                   .mode_and_width = static_cast<std::uint8_t>(mode | kEightBits << 2)};
  if (is_dense()) {
    const Statistics statistics = get_statistics();
    header.flags = is_merged_ ? kMergedFlag : 0;
    header.count_or_rank = statistics.min_rank;
    append_little_endian(bytes, header, running_estimate_, statistics.inverse_sums[0], statistics.inverse_sums[1],
                         statistics.min_rank_count, /*exception count*/ std::int32_t{0});
    bytes.append(view_as_bytes(registers_));
    return;
  }
  header.log_slot_count = static_cast<std::uint8_t>(std::countr_zero(slot_count));
  header.flags = empty() ? kHllEmptyFlag : 0;
  header.count_or_rank = static_cast<std::uint8_t>(mode == kListMode ? coupon_count_ : 0);
  append_little_endian(bytes, header);
  if (mode == kSetMode) append_little_endian(bytes, coupon_count_);
  bytes.append(view_as_bytes(coupons_));
  bytes.append((slot_count - coupons_.size()) * sizeof(Coupon), '\0');
}

void HllSketch::read_coupon_table(SketchReader& reader, std::size_t slot_count, std::uint32_t coupon_count) {
  reader.check(slot_count >= kMinSetSlotCount && slot_count * kRegistersPerSlot <= std::size_t{1} << precision_,
               "its table size does not suit its precision");
  const std::string_view table = reader.read_bytes(slot_count * sizeof(Coupon));
  coupons_.resize(slot_count);
  std::memcpy(coupons_.data(), table.data(), table.size());
  coupon_count_ = static_cast<std::uint32_t>(slot_count - std::ranges::count(coupons_, 0U));
  reader.check(coupon_count_ == coupon_count && !is_overloaded(coupon_count, slot_count), "its coupon count is wrong");
}

/// Registers of four bits are followed by coupons for those that do not fit: a table of `exception_slot_count`, or
/// else only the coupons.
void HllSketch::read_registers(SketchReader& reader, int width_code, std::optional<std::size_t> exception_slot_count) {
  const std::size_t register_count = std::size_t{1} << precision_;
  running_estimate_ = reader.read<double>();
  for (double& sum : statistics_.inverse_sums) sum = reader.read<double>();
  statistics_.min_rank_count = reader.read<std::int32_t>();
  reader.check(std::cmp_less_equal(static_cast<std::uint32_t>(statistics_.min_rank_count), register_count),
               "it counts more registers than it has");
  const auto exception_count = reader.read<std::uint32_t>();
  reader.check_remaining(register_count / 2);
  registers_.resize(register_count);
  if (width_code == kEightBits) {
    std::ranges::transform(reader.read_bytes(register_count), registers_.begin(),
                           [](char rank) { return static_cast<std::uint8_t>(rank & kRankMask); });
  } else if (width_code == kSixBits) {
    unpack_six_bit_ranks(reader.read_bytes(register_count * 6 / 8 + 1), registers_);
  } else {
    unpack_four_bit_ranks(reader.read_bytes(register_count / 2), statistics_.min_rank, registers_);
    for (std::size_t i = 0; exception_count > 0 && i < exception_slot_count.value_or(exception_count); ++i) {
      if (const auto coupon = reader.read<Coupon>())
        registers_[coupon & (register_count - 1)] = coupon >> kCouponIndexBitCount;
    }
  }
}

HllSketch HllSketch::deserialize(SketchReader reader) {
  const auto header = reader.read<HllHeader>();
  const int mode = header.mode_and_width & 3;
  const int width_code = header.mode_and_width >> 2 & 3;
  reader.check(header.family == kHllFamily && header.version == kHllVersion, "it is not an HLL sketch");
  reader.check(mode <= kDenseMode && width_code <= kEightBits && header.preamble_size == kPreambleSizes[mode] &&
                   header.precision >= kMinPrecision && header.precision <= kMaxPrecision &&
                   header.log_slot_count <= kMaxPrecision,
               "its header is invalid");
  const bool is_compact = (header.flags & kHllCompactFlag) != 0;
  const std::size_t slot_count = std::size_t{1} << header.log_slot_count;
  HllSketch sketch(header.precision);
  if (mode == kDenseMode) {
    sketch.is_merged_ = (header.flags & kMergedFlag) != 0;
    sketch.has_stale_statistics_ = (header.flags & kStaleFlag) != 0;
    sketch.statistics_.min_rank = header.count_or_rank;
    sketch.read_registers(reader, width_code, is_compact ? std::nullopt : std::optional(slot_count));
    return sketch;
  }
  const std::uint32_t coupon_count = mode == kListMode ? header.count_or_rank : reader.read<std::uint32_t>();
  if (mode == kSetMode && !is_compact) {
    sketch.read_coupon_table(reader, slot_count, coupon_count);
    return sketch;
  }
  for (std::uint32_t i = 0; i < coupon_count; ++i) sketch.insert(reader.read<Coupon>());
  return sketch;
}

}  // namespace tenon
