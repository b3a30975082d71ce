#include "common/calendar.hpp"
#include "common/errors.hpp"
#include "functions/register_functions.hpp"
#include "functions/registry.hpp"
#include "functions/scalar/arithmetic.hpp"
#include "functions/scalar/collections.hpp"
#include "runtime/query_context.hpp"
#include "vector/text/format.hpp"

namespace tenon {
namespace {

[[noreturn]] void throw_invalid_step(Vectors args, std::size_t row) {
  throw_error("INVALID_PARAMETER_VALUE.STEP", "Illegal sequence boundaries: {} to {} by {}.",
              format_value(args[0], row), format_value(args[1], row), format_value(args[2], row));
}

/// Element i is start + i * step, so that a day of the month that one short month clamps is restored in the next.
ExprPtr bind_sequence(CallSite& site) {
  const bool has_step = site.args.size() == 3;
  const DataType type = has_step && is_integral(site.type(2)) ? site.unify() : site.unify({0, 1});
  if (is_integral(type) ? has_step && !is_integral(site.type(2))
                        : !is_datetime(type) || (has_step && !is_interval(site.type(2)))) {
    site.throw_invalid_arguments(
        "SEQUENCE_WRONG_INPUT_TYPES",
        "integer bounds need an integer step, and date or timestamp bounds need an interval step");
  }
  if (!has_step) {
    const auto make_unit_step = [&](std::int32_t sign) {
      return is_integral(type) ? site.cast(make_int_literal(sign), type)
                               : make_literal(Vector::make_scalar(TypeId::CalendarInterval, Interval{0, sign}));
    };
    site.args.push_back(site.call("if", {site.call("<=", site.args), make_unit_step(1), make_unit_step(-1)}));
  }
  const TimeZone zone = type == TypeId::Timestamp ? site.settings.time_zone : TimeZone();
  return site.make_row_builder_expr(DataType::array(type, false), [=](Vectors args, std::size_t row,
                                                                      VectorBuilder& out) {
    const std::int64_t scale = type == TypeId::Date ? kMicrosPerDay : 1;
    const int128 start = args[0].get_integer(row) * scale;
    const int128 stop = args[1].get_integer(row) * scale;
    const Interval step = is_integral(type) ? Interval{.micros = static_cast<std::int64_t>(args[2].get_integer(row))}
                                            : get_interval(args[2], row);
    const int128 stride = (int128{step.months} * 28 + step.days) * kMicrosPerDay + step.micros;
    if (start != stop && (stride == 0 || (stride > 0) != (stop > start))) throw_invalid_step(args, row);
    const int128 max_element_count = start == stop ? 1 : (stop - start) / stride + 1;
    check_collection_size(max_element_count, "sequence");
    // A zone transition can add one element.
    for (std::int64_t i = 0; i < max_element_count + (step.days != 0); ++i) {
      check_cancelled();
      const int128 value = is_integral(type)
                               ? start + i * stride
                               : shift_instant(static_cast<std::int64_t>(start),
                                               {static_cast<std::int32_t>(step.months * i),
                                                static_cast<std::int32_t>(step.days * i), step.micros * i},
                                               1, zone);
      if (stride > 0 ? value > stop : value < stop) break;
      out.child(0).append_integer(floor_div(static_cast<std::int64_t>(value), scale));
    }
    out.finish_nested_value();
  });
}

}  // namespace

void register_sequence_functions(FunctionRegistry& registry) { registry.add("sequence", {2, 3}, bind_sequence); }

}  // namespace tenon
