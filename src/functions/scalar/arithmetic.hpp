#pragma once

#include "functions/registry.hpp"

namespace tenon {

enum class Arithmetic : std::uint8_t { Add, Subtract, Multiply, Divide, IntegralDivide, Remainder, PositiveRemainder };

/// How an overflow or a division by zero is handled. Ansi throws, and Try returns NULL.
enum class EvalMode : std::uint8_t {
  Ansi,
  /// With ANSI off: integers wrap around, and everything else is NULL.
  Legacy,
  Try,
};

[[noreturn]] void throw_overflow(std::string_view type_name);
/// Throws if `eval_mode` is Ansi, and otherwise returns nullopt.
std::nullopt_t handle_division_by_zero(Arithmetic operation, EvalMode eval_mode);

ExprPtr bind_decimal_arithmetic(CallSite& site, Arithmetic operation, EvalMode eval_mode);
/// Binds a binary operation of which at least one operand is a date, a timestamp or an interval.
ExprPtr bind_time_arithmetic(CallSite& site, Arithmetic operation, EvalMode eval_mode);
/// Adds `sign` times `interval` to `instant`. Months and days are added to the local time in `zone`, and microseconds
/// to the instant.
std::int64_t shift_instant(std::int64_t instant, const Interval& interval, int sign, const TimeZone& zone);
/// Converts `local_micros` in `zone` to an instant. An ambiguous local time uses `preferred_offset` if that offset is
/// valid for it.
std::int64_t resolve_local_time(std::int64_t local_micros, std::int64_t preferred_offset, const TimeZone& zone);
/// Returns the calendar, year-month or day-time interval at `row`.
Interval get_interval(const Vector& vector, std::size_t row);
/// Binds an operation on two operands of one type whose physical type is an integer or a float.
ExprPtr bind_primitive_arithmetic(CallSite& site, Arithmetic operation, EvalMode eval_mode,
                                  const DataType& result_type);

/// If one operand is a decimal and the other an integer literal, casts the literal to the narrowest decimal that holds
/// it.
void narrow_integer_literal_operand(CallSite& site);

}  // namespace tenon
