#include "functions/register_functions.hpp"
#include "functions/registry.hpp"
#include "vector/compare.hpp"
#include "vector/text/format.hpp"

// The scalar parts of the window function counter_diff. A sample is a struct of a counter and an optional start time,
// and is NULL where the counter is.
namespace tenon {
namespace {

enum SampleField : std::uint8_t { kCounterField, kStartTimeField };

ExprPtr bind_sample(CallSite& site) {
  site.name = "counter_diff";
  if (site.args.empty() || site.args.size() > 2)
    throw_error("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "`counter_diff` takes 1 or 2 arguments, not {}.",
                site.args.size());
  if (site.type(0) == TypeId::Null) site.coerce(0, DoubleType);
  if (!is_numeric(site.type(0))) site.throw_type_mismatch(0, "NUMERIC");
  if (site.args.size() == 1) site.args.push_back(make_null_literal());
  if (site.type(1) != TypeId::TimestampNtz) site.require_type(1, TypeId::Timestamp);
  return site.call("nvl2", {site.args[0], make_struct({"counter", "start_time"}, site.args), make_null_literal()});
}

/// Returns whether the counter was restarted between the two samples.
bool has_restarted(const Vector& times, RowIndex row, const Vector& previous_times, RowIndex previous_row,
                   const TimeZone& zone) {
  if (times.is_null(row) || previous_times.is_null(previous_row)) return false;
  const int order = compare_values(times, row, previous_times, previous_row);
  if (order < 0) {
    throw_error("COUNTER_DIFF_START_TIME_DECREASED", "The start time of `counter_diff` decreases from {} to {}.",
                format_value(previous_times, previous_row, zone), format_value(times, row, zone));
  }
  return order > 0;
}

/// `args` are the current and previous samples.
void append_difference(Vectors args, std::size_t row, const TimeZone& zone, VectorBuilder& out) {
  if (args[0].is_null(row)) return out.append_null();
  const RowIndex current_row = args[0].get_child_range(row).offset;
  const Vector& counters = args[0].child(kCounterField);
  visit_number(counters.type, [&]<class T>(T zero) {
    const T current = counters.at<T>(current_row);
    if (current < zero) {
      throw_error("COUNTER_DIFF_NEGATIVE_COUNTER_VALUE",
                  "The counter of `counter_diff` must not be negative, but is {}.",
                  format_value(counters, current_row));
    }
    if (args[1].is_null(row)) return out.append_null();
    const RowIndex previous_row = args[1].get_child_range(row).offset;
    const T previous = args[1].child(kCounterField).at<T>(previous_row);
    const bool is_reset =
        has_restarted(args[0].child(kStartTimeField), current_row, args[1].child(kStartTimeField), previous_row, zone);
    // A negative `previous` is an error in its own row.
    if (is_reset || is_less(current, previous) || previous < zero) return out.append_null();
    out.append(static_cast<T>(current - previous));
  });
}

ExprPtr bind_counter_difference(CallSite& site) {
  const DataType type = site.type(0).child(kCounterField);
  const auto body = [zone = site.settings.time_zone](Vectors args, std::size_t row, VectorBuilder& out) {
    append_difference(args, row, zone, out);
  };
  return site.make_row_builder_expr(type, body, /*propagates_nulls=*/false);
}

}  // namespace

void register_counter_diff_functions(FunctionRegistry& registry) {
  registry.add("(counter_sample)", {0, Arity::kUnbounded}, bind_sample);
  registry.add("(counter_diff)", 2, bind_counter_difference);
}

}  // namespace tenon
