#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>

#include "functions/sketches/sketch_bytes.hpp"
#include "vector/buffer.hpp"

namespace tenon {

/// A hashed key: a rank in the high 6 bits, and 26 bits of which the low ones are a register's index. It is never 0.
using Coupon = std::uint32_t;
inline constexpr int kCouponIndexBitCount = 26;
inline constexpr Coupon kCouponIndexMask = (1U << kCouponIndexBitCount) - 1;

inline Coupon make_coupon(std::uint64_t index_hash, std::uint64_t rank_hash) {
  constexpr int kMaxRank = 63;
  const auto rank = static_cast<Coupon>(std::min(std::countl_zero(rank_hash) + 1, kMaxRank));
  return rank << kCouponIndexBitCount | (static_cast<Coupon>(index_hash) & kCouponIndexMask);
}

/// The HLL sketch of Apache DataSketches. It starts as a list of coupons, becomes a hash set of them, and ends as
/// 2^precision registers of one byte.
class HllSketch {
 public:
  static constexpr int kMinPrecision = 4;
  static constexpr int kMaxPrecision = 21;
  static constexpr int kDefaultPrecision = 12;

  explicit HllSketch(int precision) : precision_(precision) {}
  /// Reads the compact and updatable forms, with registers of 4, 6 or 8 bits.
  static HllSketch deserialize(SketchReader reader);
  /// Appends the updatable form, with registers of 8 bits.
  void serialize(std::string& bytes) const;

  int precision() const { return precision_; }
  bool empty() const { return coupon_count_ == 0 && !is_dense(); }
  std::size_t get_byte_count() const { return registers_.size() + coupons_.size() * sizeof(Coupon); }
  double estimate() const;

  void insert(Coupon coupon) {
    if (!is_dense()) return insert_sparse(coupon);
    std::uint8_t& rank = registers_[coupon & (registers_.size() - 1)];
    if (coupon >> kCouponIndexBitCount > rank) raise_rank(rank, coupon >> kCouponIndexBitCount);
  }
  /// The precision drops to that of `other`, if that is lower and has registers.
  void merge(const HllSketch& other);

 private:
  /// What the estimate needs to know of the registers.
  struct Statistics {
    /// The sums of 2^-rank, for ranks below 32 and for the others.
    double inverse_sums[2] = {0, 0};
    std::int32_t min_rank_count = 0;
    std::uint8_t min_rank = 0;
  };

  bool is_dense() const { return !registers_.empty(); }
  void insert_sparse(Coupon coupon);
  void insert_all(std::span<const Coupon> coupons);
  Coupon& find_slot(Coupon coupon);
  void allocate_registers();
  void raise_rank(std::uint8_t& rank, std::uint32_t new_rank);
  void reduce_precision(int precision);
  void merge_registers(const HllSketch& other);
  Statistics get_statistics() const;
  void read_coupon_table(SketchReader& reader, std::size_t slot_count, std::uint32_t coupon_count);
  void read_registers(SketchReader& reader, int width_code, std::optional<std::size_t> exception_slot_count);

  int precision_;
  std::uint32_t coupon_count_ = 0;
  TrackedVector<Coupon> coupons_;
  TrackedVector<std::uint8_t> registers_;
  /// The historic inverse probability estimate. It is updated with each register, and is invalid once `is_merged_`.
  double running_estimate_ = 0;
  Statistics statistics_;
  bool is_merged_ = false;
  bool has_stale_statistics_ = false;
};

}  // namespace tenon
