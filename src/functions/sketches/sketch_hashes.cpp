#include "functions/sketches/sketch_hashes.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "functions/scalar/sort_keys.hpp"
#include "functions/sketches/hll_sketch.hpp"
#include "functions/sketches/register_sketches.hpp"
#include "functions/sketches/sketch_bytes.hpp"

namespace tenon {
namespace {

constexpr std::string_view kCouponFunction = "(hll_coupon)";
constexpr std::string_view kThetaHashFunction = "(theta_hash)";

struct Hash128 {
  std::uint64_t low;
  std::uint64_t high;
};

/// MurmurHash3_x64_128, with the default seed of DataSketches.
[[gnu::always_inline]] inline Hash128 hash_bytes(std::string_view bytes) {
  constexpr std::uint64_t kSeed = 9001;
  constexpr std::uint64_t kFirstFactor = 0x87C37B91114253D5;
  constexpr std::uint64_t kSecondFactor = 0x4CF5AD432745937F;
  using Block = std::array<std::uint64_t, 2>;
  const auto mix_low = [](const Block& block) { return std::rotl(block[0] * kFirstFactor, 31) * kSecondFactor; };
  const auto mix_high = [](const Block& block) { return std::rotl(block[1] * kSecondFactor, 33) * kFirstFactor; };
  const std::size_t byte_count = bytes.size();
  std::uint64_t low = kSeed;
  std::uint64_t high = kSeed;
  for (; bytes.size() >= sizeof(Block); bytes.remove_prefix(sizeof(Block))) {
    const auto block = load<Block>(bytes.data());
    low = (std::rotl(low ^ mix_low(block), 27) + high) * 5 + 0x52DCE729;
    high = (std::rotl(high ^ mix_high(block), 31) + low) * 5 + 0x38495AB5;
  }
  Block tail{};
  std::memcpy(tail.data(), bytes.data(), bytes.size());
  low ^= mix_low(tail) ^ byte_count;
  high ^= mix_high(tail) ^ byte_count;
  low += high;
  high = mix_murmur3(high + low);
  low = mix_murmur3(low) + high;
  return {.low = low, .high = high + low};
}

/// Returns the bytes of an array of INT or BIGINT, in the scratch string. A NULL element counts as 0.
std::string_view get_array_bytes(const Vector& arrays, std::size_t row) {
  const Vector& elements = arrays.child(0);
  const std::size_t byte_width = get_byte_width(elements.type);
  const IndexRange range = arrays.at<IndexRange>(row);
  std::string& bytes = get_scratch_string();
  for (RowIndex i = range.offset; i < range.end(); ++i) {
    const auto value = std::array{elements.is_null(i) ? 0 : elements.get_integer(i)};
    bytes.append(view_as_bytes(value).substr(0, byte_width));
  }
  return bytes;
}

/// `keys` is BIGINT, DOUBLE, a string or an array. `convert` reduces a Hash128 to a value of `type`.
template <class Convert>
Vector hash_keys(const DataType& type, const Vector& keys, Convert convert) {
  const Vector flat = flatten(keys);
  const auto hash_word = [convert](auto word) { return convert(hash_bytes(view_as_bytes(std::array{word}))); };
  if (flat.type == TypeId::Long) return map_all<std::int64_t>(type, flat, hash_word);
  if (flat.type == TypeId::Double) {
    return map_all<double>(type, flat, [hash_word](double value) {
      return hash_word(std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value + 0.0);
    });
  }
  const bool is_array = flat.type == TypeId::Array;
  RowOutput output(type, flat.size, flat.validity);
  for (std::size_t row = 0; row < flat.size; ++row) {
    if (flat.is_null(row)) continue;
    const std::string_view bytes = is_array ? get_array_bytes(flat, row) : flat.data<StringView>()[row].view();
    output.set(row, bytes.empty() ? std::nullopt : std::optional(convert(hash_bytes(bytes))));
  }
  return output.finish();
}

template <class Convert>
Binder make_hash_binder(TypeId type, Convert convert) {
  return [=](CallSite& site) {
    if (is_numeric(site.type(0))) site.coerce(0, is_floating(site.type(0)) ? DoubleType : LongType);
    const auto evaluate_batch = [=](Vectors args, std::size_t) { return hash_keys(type, args[0], convert); };
    return site.make_expr(type, {.eager = evaluate_batch, .fallible = false}, true);
  };
}

void replace_key(CallSite& site, std::string_view hash_function) {
  site.args[0] = site.call(hash_function, {make_collation_key(site.args[0], site.settings)});
}

}  // namespace

void replace_key_with_coupon(CallSite& site) { replace_key(site, kCouponFunction); }

void replace_key_with_theta_hash(CallSite& site) { replace_key(site, kThetaHashFunction); }

void register_sketch_hash_functions(FunctionRegistry& registry) {
  registry.add(kCouponFunction, 1,
               make_hash_binder(TypeId::Integer, [](Hash128 hash) { return make_coupon(hash.low, hash.high); }));
  registry.add(kThetaHashFunction, 1, make_hash_binder(TypeId::Long, [](Hash128 hash) { return hash.low >> 1; }));
}

}  // namespace tenon
