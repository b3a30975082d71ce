#include "casts/checked_map.hpp"
#include "casts/coercion.hpp"
#include "casts/invariant_divisor.hpp"
#include "functions/scalar/arithmetic.hpp"
#include "types/decimal.hpp"

namespace tenon {
namespace {

/// Returns the precision and scale of Spark's result type, before the adjustment to 38 digits.
std::pair<int, int> get_exact_precision_and_scale(const DataType& left, const DataType& right, Arithmetic operation) {
  const int left_integer_digits = left.precision() - left.scale();
  const int right_integer_digits = right.precision() - right.scale();
  const int scale = std::max(left.scale(), right.scale());
  switch (operation) {
    case Arithmetic::Add:
    case Arithmetic::Subtract: return {std::max(left_integer_digits, right_integer_digits) + scale + 1, scale};
    case Arithmetic::Multiply: return {left.precision() + right.precision() + 1, left.scale() + right.scale()};
    case Arithmetic::Divide: {
      const int quotient_scale = std::max(6, left.scale() + right.precision() + 1);
      return {left_integer_digits + right.scale() + quotient_scale, quotient_scale};
    }
    case Arithmetic::IntegralDivide: return {DataType::kMaxPrecision, 0};
    default: return {std::max(1, std::min(left_integer_digits, right_integer_digits) + scale), scale};
  }
}

/// Fits the exact `precision` and `scale` of a result into 38 digits.
DataType get_result_type(int precision, int scale, Arithmetic operation, const Settings& settings) {
  constexpr int kMaxPrecision = DataType::kMaxPrecision;
  if (precision <= kMaxPrecision || settings.get_bool("spark.sql.decimalOperations.allowPrecisionLoss"))
    return make_adjusted_decimal(precision, scale);
  if (operation != Arithmetic::Divide) return make_bounded_decimal(precision, scale);
  // The integer part and the fraction each give up half of the excess.
  const int fraction_digits = std::min(scale, kMaxPrecision);
  const int excess = std::min(precision - scale, kMaxPrecision) + fraction_digits - kMaxPrecision;
  return DataType::decimal(kMaxPrecision, excess > 0 ? fraction_digits - (excess / 2 + 1) : fraction_digits);
}

std::optional<int128> apply_decimal_operation(ScaledDecimal left, ScaledDecimal right, Arithmetic operation,
                                              int scale) {
  switch (operation) {
    case Arithmetic::Add: return add_decimals(left, right, scale);
    case Arithmetic::Subtract: return add_decimals(left, {-right.value, right.scale}, scale);
    case Arithmetic::Multiply: return multiply_decimals(left, right, scale);
    case Arithmetic::Divide: return divide_decimals(left, right, scale);
    case Arithmetic::IntegralDivide: return divide_decimals_integral(left, right);
    default: break;
  }
  const auto remainder = compute_decimal_remainder(left, right, scale);
  if (operation == Arithmetic::Remainder || !remainder || *remainder >= 0) return remainder;
  const auto shifted = add_decimals({*remainder, scale}, right, scale);
  return shifted ? compute_decimal_remainder({*shifted, scale}, right, scale) : std::nullopt;
}

/// Requires that `type` holds every result, and that both operands have its physical type.
template <class T>
Kernel make_unchecked_kernel(const DataType& type, Arithmetic operation) {
  using Bits = std::conditional_t<sizeof(T) == sizeof(uint128), uint128, std::uint64_t>;
  const auto evaluate_batch = [=](Vectors args, std::size_t row_count) {
    if (operation == Arithmetic::Add) return map_all<Bits>(type, args, row_count, std::plus<Bits>());
    if (operation == Arithmetic::Subtract) return map_all<Bits>(type, args, row_count, std::minus<Bits>());
    return map_all<Bits>(type, args, row_count, std::multiplies<Bits>());
  };
  return {.eager = evaluate_batch, .fallible = false};
}

/// One operation on decimals of any precision.
struct DecimalOperation {
  /// Computes each row exactly, in up to 256 bits, and reports overflow and division by zero.
  Vector evaluate_checked(Vectors args, std::size_t row_count) const {
    const auto widen = [](const Vector& operand) {
      if (operand.type.precision() > kMaxNarrowPrecision) return operand;
      return map_all<std::int64_t>(DataType::decimal(DataType::kMaxPrecision, operand.type.scale()), flatten(operand),
                                   [](std::int64_t value) { return int128{value}; });
    };
    return visit_decimal(type, [&]<class T>(T) {
      return map_rows<int128, int128>(
          type, std::array{widen(args[0]), widen(args[1])}, row_count,
          [&](int128 left, int128 right) { return std::optional<T>(compute_checked(left, right)); });
    });
  }

  std::optional<int128> compute_checked(int128 left, int128 right) const {
    if (operation >= Arithmetic::Divide && right == 0) return handle_division_by_zero(operation, eval_mode);
    const auto result = apply_decimal_operation({left, left_scale}, {right, right_scale}, operation, type.scale());
    if (result && fits_precision(*result, type.precision())) return result;
    if (eval_mode != EvalMode::Ansi) return std::nullopt;
    throw_error("NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION",
                "The result cannot be represented as {}. Use a try_ function to get NULL instead.", type.sql());
  }

  /// For a wide result. `compute` takes two 64-bit operands, and returns at most 38 digits with the scale
  /// `exact_scale`.
  template <class Left, class Right, class Compute>
  std::optional<Vector> try_evaluate_narrow(Vectors args, std::size_t row_count, int exact_scale,
                                            Compute compute) const {
    const auto map_rounded = [&](auto round) {
      return try_map_all<int128, Left, Right>(type, args, row_count, [=](int128& result, Left left, Right right) {
        result = round(compute(static_cast<std::int64_t>(left), static_cast<std::int64_t>(right)));
        return fits_int64(left) && fits_int64(right);
      });
    };
    const int digit_count = exact_scale - type.scale();
    if (digit_count == 0) return map_rounded([](int128 value) { return value; });
    if (digit_count > DataType::kMaxPrecision) return std::nullopt;
    return map_rounded([reducer = ScaleReducer(digit_count, ScaleReducer::Rounding::HalfUp)](int128 value) {
      return reducer.reduce(value);
    });
  }

  template <class Left, class Right>
  std::optional<Vector> try_add(Vectors args, std::size_t row_count) const {
    const int scale = std::max(left_scale, right_scale);
    if (std::abs(left_scale - right_scale) > kMaxNarrowPrecision) return std::nullopt;
    const auto add = [left_factor = static_cast<std::int64_t>(kPowersOfTen[scale - left_scale]),
                      right_factor = static_cast<std::int64_t>(kPowersOfTen[scale - right_scale]) *
                                     (operation == Arithmetic::Add ? 1 : -1)](std::int64_t left, std::int64_t right) {
      return int128{left} * left_factor + int128{right} * right_factor;
    };
    return try_evaluate_narrow<Left, Right>(args, row_count, scale, add);
  }

  /// Succeeds if each dividend, scaled for the quotient, has at most 38 digits.
  template <class Out, class Left, class Right>
  std::optional<Vector> try_divide(Vectors args, std::size_t row_count) const {
    const int shift = type.scale() + right_scale - left_scale;
    if (shift < 0 || shift > DataType::kMaxPrecision) return std::nullopt;
    const auto divide = [factor = static_cast<uint128>(kPowersOfTen[shift]),
                         left_limit = static_cast<uint128>(kPowersOfTen[DataType::kMaxPrecision - shift]),
                         result_limit = static_cast<uint128>(kPowersOfTen[type.precision()])](Out& result, Left left,
                                                                                              Right right) {
      const uint128 divisor = get_magnitude(right == 0 ? 1 : right);
      const uint128 dividend = get_magnitude(left) * factor + divisor / 2;
      const uint128 quotient = (dividend | divisor) >> 64 == 0
                                   ? static_cast<std::uint64_t>(dividend) / static_cast<std::uint64_t>(divisor)
                                   : dividend / divisor;
      result = static_cast<Out>(apply_sign(quotient, (left < 0) != (right < 0)));
      return right != 0 && get_magnitude(left) < left_limit && quotient < result_limit;
    };
    // Up to `narrow_limit`, a positive dividend with half of the divisor fits in 64 bits, and the quotient fits the
    // type.
    const int128 max_dividend = std::min<int128>(INT64_MAX, kPowersOfTen[type.precision()] - 1);
    const auto narrow_limit = static_cast<std::int64_t>(max_dividend / kPowersOfTen[shift]);
    const auto divide_narrow = [divide, narrow_limit, factor = static_cast<std::uint64_t>(kPowersOfTen[shift])](
                                   Out& result, Left left, Right right) {
      if (left < 0 || left > narrow_limit || right <= 0 || !fits_int64(right)) return divide(result, left, right);
      const auto divisor = static_cast<std::uint64_t>(right);
      result = static_cast<Out>((static_cast<std::uint64_t>(left) * factor + divisor / 2) / divisor);
      return true;
    };
    return try_map_all<Out, Left, Right>(type, args, row_count, divide_narrow);
  }

  template <class Left, class Right>
  std::optional<Vector> try_evaluate_fast(Vectors args, std::size_t row_count) const {
    switch (operation) {
      case Arithmetic::Add:
      case Arithmetic::Subtract: return try_add<Left, Right>(args, row_count);
      case Arithmetic::Multiply:
        return try_evaluate_narrow<Left, Right>(
            args, row_count, left_scale + right_scale,
            [](std::int64_t left, std::int64_t right) { return int128{left} * right; });
      case Arithmetic::Divide:
        return visit_decimal(type, [&]<class Out>(Out) { return try_divide<Out, Left, Right>(args, row_count); });
      default: return std::nullopt;
    }
  }

  Vector operator()(Vectors args, std::size_t row_count) const {
    std::optional<Vector> result = visit_decimal(args[0].type, [&]<class Left>(Left) {
      return visit_decimal(args[1].type,
                           [&]<class Right>(Right) { return try_evaluate_fast<Left, Right>(args, row_count); });
    });
    return result ? *std::move(result) : evaluate_checked(args, row_count);
  }

  Arithmetic operation;
  EvalMode eval_mode;
  DataType type;
  int left_scale;
  int right_scale;
};

}  // namespace

ExprPtr bind_decimal_arithmetic(CallSite& site, Arithmetic operation, EvalMode eval_mode) {
  narrow_integer_literal_operand(site);
  const DataType left = to_decimal_type(site.type(0));
  const DataType right = to_decimal_type(site.type(1));
  const auto [precision, scale] = get_exact_precision_and_scale(left, right, operation);
  const DataType type = get_result_type(precision, scale, operation, site.settings);
  const bool is_multiply = operation == Arithmetic::Multiply;
  const bool is_exact = precision <= DataType::kMaxPrecision && operation <= Arithmetic::Multiply;
  // A wide product is cheaper from narrow operands.
  if (is_exact && (!is_multiply || precision <= kMaxNarrowPrecision)) {
    site.coerce(0, DataType::decimal(precision, is_multiply ? left.scale() : scale));
    site.coerce(1, DataType::decimal(precision, is_multiply ? right.scale() : scale));
    return site.make_expr(
        type, visit_decimal(type, [&]<class T>(T) { return make_unchecked_kernel<T>(type, operation); }), true);
  }
  site.coerce(0, left);
  site.coerce(1, right);
  const DecimalOperation evaluate_batch{operation, eval_mode, type, left.scale(), right.scale()};
  const ExprPtr result =
      site.make_expr(type, {.eager = evaluate_batch, .fallible = !is_exact && eval_mode == EvalMode::Ansi}, true);
  return operation == Arithmetic::IntegralDivide ? site.cast(result, LongType) : result;
}

}  // namespace tenon
