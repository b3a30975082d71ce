#include <bit>
#include "common/errors.hpp"
#include "functions/register_functions.hpp"
#include "functions/registry.hpp"

namespace tenon {
namespace {

const DataType& require_integral(CallSite& site, std::size_t index) {
  if (site.type(index) == TypeId::Null) site.coerce(index, IntegerType);
  if (!is_integral(site.type(index))) site.throw_type_mismatch(index, "INTEGRAL");
  return site.type(index);
}

template <class Operation>
ExprPtr bind_bitwise(CallSite& site) {
  site.unify();
  const DataType type = require_integral(site, 0);
  site.coerce(1, type);
  const auto evaluate_batch = [type](Vectors args, std::size_t row_count) {
    return visit_integer(type, [&]<class T>(T) {
      return map_all<T>(type, args, row_count, [](T a, T b) { return static_cast<T>(Operation()(a, b)); });
    });
  };
  return site.make_expr(type, {.eager = evaluate_batch, .fallible = false});
}

ExprPtr bind_complement(CallSite& site) {
  const DataType type = require_integral(site, 0);
  return site.call("^", {site.args[0], site.cast(make_int_literal(-1), type)});
}

ExprPtr bind_bit_count(CallSite& site) {
  if (site.type(0) != TypeId::Boolean) require_integral(site, 0);
  site.args[0] = site.cast(site.args[0], LongType);
  return site.make_expr(IntegerType, make_row_kernel<std::uint64_t>(
                                         IntegerType, [](std::uint64_t value) { return std::popcount(value); }, false));
}

ExprPtr bind_bit_get(CallSite& site) {
  const auto bit_count = static_cast<std::int32_t>(8 * get_byte_width(require_integral(site, 0)));
  site.coerce(0, LongType);
  site.coerce(1, IntegerType);
  return site.make_expr(
      ByteType,
      make_row_kernel<std::int64_t, std::int32_t>(ByteType, [bit_count](std::int64_t value, std::int32_t position) {
        if (position < 0 || position >= bit_count)
          throw_error("INVALID_PARAMETER_VALUE.BIT_POSITION_RANGE", "The bit position {} is outside the range 0 to {}.",
                      position, bit_count - 1);
        return static_cast<std::int8_t>((value >> position) & 1);
      }));
}

/// As in Java, the shift distance is masked to the bit width of T.
template <class T>
void add_shift_functions(FunctionRegistry& registry) {
  using Bits = std::make_unsigned_t<T>;
  static constexpr std::int32_t kMask = 8 * sizeof(T) - 1;
  const auto shift_left = [](T value, std::int32_t distance) {
    return static_cast<T>(static_cast<Bits>(value) << (distance & kMask));
  };
  const auto shift_right = [](T value, std::int32_t distance) { return value >> (distance & kMask); };
  const auto shift_right_unsigned = [](T value, std::int32_t distance) {
    return static_cast<T>(static_cast<Bits>(value) >> (distance & kMask));
  };
  registry.add_scalar("shiftleft", shift_left);
  registry.add_scalar("shiftright", shift_right);
  registry.add_scalar("shiftrightunsigned", shift_right_unsigned);
  registry.add_scalar("<<", shift_left).set_label_format("({} << {})");
  registry.add_scalar(">>", shift_right).set_label_format("({} >> {})");
  registry.add_scalar(">>>", shift_right_unsigned).set_label_format("({} >>> {})");
}

}  // namespace

void register_bitwise_functions(FunctionRegistry& registry) {
  registry.add("&", 2, bind_bitwise<std::bit_and<>>).set_label_format("({} & {})");
  registry.add("|", 2, bind_bitwise<std::bit_or<>>).set_label_format("({} | {})");
  registry.add("^", 2, bind_bitwise<std::bit_xor<>>).set_label_format("({} ^ {})");
  registry.add("~", 1, bind_complement).set_label_format("~{}");
  registry.add("bit_count", 1, bind_bit_count);
  registry.add("bit_get getbit", 2, bind_bit_get);
  add_shift_functions<std::int32_t>(registry);
  add_shift_functions<std::int64_t>(registry);
}

}  // namespace tenon
