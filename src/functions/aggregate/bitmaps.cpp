#include <algorithm>
#include <bit>
#include <cstdlib>
#include <functional>

#include "functions/aggregate/object_accumulator.hpp"
#include "functions/register_functions.hpp"

// Bitmaps of a fixed size, which count distinct integers exactly. Each integer has a bucket, and a bit in its bitmap.
namespace tenon {
namespace {

constexpr std::size_t kBitmapByteCount = 4096;
constexpr std::int64_t kBitmapBitCount = 8 * kBitmapByteCount;

/// Takes bit positions or bitmaps.
struct BitmapAggregate {
  struct State {
    std::size_t get_byte_count() const { return bytes.size(); }

    /// Empty until the first value arrives.
    TrackedVector<char> bytes;
  };

  static State create_state() { return {}; }
  std::span<char> get_bitmap(State& state) const {
    state.bytes.resize(kBitmapByteCount, is_intersection ? '\xFF' : '\0');
    return state.bytes;
  }

  void update(State& state, std::int64_t position) const {
    if (position < 0 || position >= kBitmapBitCount) {
      throw_error("INVALID_BITMAP_POSITION",
                  "The bit position must be from 0 to {}, but is {}. Use `bitmap_bit_position`.", kBitmapBitCount - 1,
                  position);
    }
    char& byte = get_bitmap(state)[position / 8];
    byte = static_cast<char>(byte | 1 << position % 8);
  }
  /// A shorter input counts as padded with zeros, and a longer one is truncated.
  void update(State& state, std::string_view input) const {
    const std::span<char> bitmap = get_bitmap(state);
    if (is_intersection) {
      std::fill(std::ranges::transform(bitmap, input, bitmap.begin(), std::bit_and<char>()).out, bitmap.end(), '\0');
    } else {
      std::ranges::transform(bitmap, input, bitmap.begin(), std::bit_or<char>());
    }
  }
  static void write_state(const State& state, std::string& bytes) { bytes.assign_range(state.bytes); }
  void merge(State& state, std::string_view bytes) const {
    if (!bytes.empty()) update(state, bytes);
  }
  void append_result(State& state, VectorBuilder& out) const { out.append_string(std::string_view(get_bitmap(state))); }

  bool is_intersection = false;
};

AggregateFunction bind_construct(CallSite& site) {
  site.coerce(0, LongType);
  return make_object_aggregate<std::int64_t>(site, BinaryType, BitmapAggregate{});
}

void require_bitmap(const CallSite& site) {
  if (site.type(0) != TypeId::Binary) site.throw_type_mismatch(0, "BINARY");
}

AggregateFunction bind_combine(CallSite& site) {
  require_bitmap(site);
  return make_object_aggregate<Bytes>(site, BinaryType, BitmapAggregate{site.name == "bitmap_and_agg"});
}

std::int64_t count_bits(std::string_view bytes) {
  std::int64_t count = 0;
  for (; bytes.size() >= sizeof(std::uint64_t); bytes.remove_prefix(sizeof(std::uint64_t)))
    count += std::popcount(load<std::uint64_t>(bytes.data()));
  for (const char byte : bytes) count += std::popcount(static_cast<std::uint8_t>(byte));
  return count;
}

}  // namespace

void register_bitmap_functions(FunctionRegistry& registry) {
  registry.add_scalar("bitmap_bucket_number", [](std::int64_t value) {
    return value > 0 ? 1 + (value - 1) / kBitmapBitCount : value / kBitmapBitCount;
  });
  registry.add_scalar("bitmap_bit_position", [](std::int64_t value) {
    return value > 0 ? (value - 1) % kBitmapBitCount : std::abs(value % kBitmapBitCount);
  });
  registry.add("bitmap_count", 1, [](CallSite& site) {
    require_bitmap(site);
    return site.make_expr(LongType, make_row_kernel<Bytes>(LongType, count_bits, false));
  });
  registry.add_aggregate("bitmap_construct_agg", 1, bind_construct);
  registry.add_aggregate("bitmap_and_agg bitmap_or_agg", 1, bind_combine);
}

}  // namespace tenon
