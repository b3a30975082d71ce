#include "functions/scalar/time_windows.hpp"

#include <algorithm>

#include "common/calendar.hpp"
#include "functions/aggregate/state_accumulator.hpp"
#include "functions/register_functions.hpp"

namespace tenon {
namespace {

std::int64_t get_micros(CallSite& site, std::size_t index) {
  return site.get_constant(index, LongType).at<std::int64_t>(0);
}

/// Returns `base + index * step`, which wraps around for the arbitrary value of a NULL row.
std::int64_t advance_time(std::int64_t base, std::int64_t index, std::int64_t step) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(base) +
                                   static_cast<std::uint64_t>(index) * static_cast<std::uint64_t>(step));
}

ExprPtr bind_window_index(CallSite& site) {
  const auto get_index = [slide = get_micros(site, 1), offset = get_micros(site, 2)](std::int64_t time) {
    return floor_div(advance_time(time, -1, offset), slide);
  };
  return site.make_expr(LongType, make_vector_kernel<std::int64_t>(LongType, get_index));
}

ExprPtr bind_window_bounds(CallSite& site) {
  const DataType type = DataType::structOf({{"start", site.type(4)}, {"end", site.type(4)}});
  const auto evaluate_batch = [type, slide = get_micros(site, 1), offset = get_micros(site, 2),
                               duration = get_micros(site, 3)](Vectors args, std::size_t row_count) {
    const Vector indices = flatten(args[0]);
    const auto compute_bounds = [&](std::int64_t base) {
      return map_all<std::int64_t>(type.child(0), indices,
                                   [=](std::int64_t index) { return advance_time(base, index, slide); });
    };
    Vector windows = Vector::make_nested(type, row_count, {},
                                         {compute_bounds(offset), compute_bounds(advance_time(offset, 1, duration))});
    windows.validity = indices.validity;
    return windows;
  };
  return site.make_expr(type, {.eager = evaluate_batch, .fallible = false});
}

ExprPtr bind_window_time(CallSite& site) {
  const auto get_previous_microsecond = [](std::int64_t end) { return advance_time(end, -1, 1); };
  return site.make_expr(site.type(0), make_vector_kernel<std::int64_t>(site.type(0), get_previous_microsecond));
}

/// The last session of a range of intervals that are sorted by start.
struct LastSession {
  void update(std::int64_t interval_start, std::int64_t interval_end) { merge({interval_start, interval_end}); }

  /// `other` is that of an adjacent range, on either side.
  void merge(const LastSession& other) {
    const auto [earlier, later] = std::minmax(
        {*this, other}, [](const LastSession& left, const LastSession& right) { return left.start < right.start; });
    start = later.start <= earlier.end ? earlier.start : later.start;
    end = std::max(earlier.end, later.end);
  }

  std::int64_t start = INT64_MIN;
  std::int64_t end = INT64_MIN;
};

AggregateFunction bind_session_start(CallSite& site) {
  return make_state_aggregate<LastSession, std::int64_t, std::int64_t>(
      site, site.type(0), [](const LastSession& session, VectorBuilder& out) { out.append(session.start); });
}

/// The analyzer replaces the calls that are allowed before it binds them.
[[noreturn]] ExprPtr reject_call(CallSite& site) {
  throw_error("UNSUPPORTED_EXPR_FOR_OPERATOR", "`{}` is allowed only in a select list, GROUP BY, WHERE or ORDER BY.",
              site.name);
}

}  // namespace

void register_time_window_functions(FunctionRegistry& registry) {
  registry.add("window session_window window_time", {0, Arity::kUnbounded}, reject_call);
  registry.add(kWindowIndexFunction, 3, bind_window_index);
  registry.add(kWindowBoundsFunction, 5, bind_window_bounds);
  registry.add(kWindowTimeFunction, 1, bind_window_time);
  registry.add_aggregate(kSessionStartFunction, 2, bind_session_start);
}

}  // namespace tenon
