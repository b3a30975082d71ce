#include "analyzer/time_windows.hpp"

#include "casts/coercion.hpp"
#include "common/calendar.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "functions/cast_expressions.hpp"
#include "functions/functions.hpp"
#include "functions/scalar/arithmetic.hpp"
#include "functions/scalar/time_windows.hpp"
#include "sql/sql.hpp"
#include "types/field_metadata.hpp"
#include "vector/text/parse.hpp"

namespace tenon {
namespace {

/// In microseconds.
struct WindowSpec {
  std::int64_t duration;
  std::int64_t slide;
  std::int64_t offset;
};

void check_argument_count(std::string_view function, std::size_t count, std::size_t min_count, std::size_t max_count) {
  if (count < min_count || count > max_count)
    throw_error("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "The function `{}` does not take {} arguments.", function, count);
}

Interval parse_duration_text(std::string_view text) {
  if (const auto parsed = parse_interval_units(text)) return parsed->value;
  // An interval literal, such as INTERVAL '1:30' HOUR TO MINUTE.
  if (to_ascii_lower(trim_whitespace(text)).starts_with("interval")) {
    const ast::ExprPtr expr = sql::parse_expression(text);
    if (const auto* literal = expr->as<ast::Literal>(); literal && is_interval(literal->value.type))
      return get_interval(literal->value, 0);
  }
  throw_error("CANNOT_PARSE_INTERVAL", "'{}' is not a duration such as '10 minutes'.", truncate_for_message(text));
}

std::int64_t parse_duration(const ResolvedExpr& duration) {
  const Expr& value = *duration.value;
  const bool is_micros = value.type == TypeId::Integer || value.type == TypeId::Long;
  if (!value.is_literal() || value.value.is_null(0) || (!is_micros && value.type != TypeId::String)) {
    throw_error("_LEGACY_ERROR_TEMP_1207",
                "A duration of `window` must be a literal string such as '10 minutes', or an integer, not {}.",
                duration.label);
  }
  if (is_micros) return static_cast<std::int64_t>(value.value.get_integer(0));
  const Interval interval = parse_duration_text(value.value.get_string(0));
  if (interval.months != 0) {
    throw_error("_LEGACY_ERROR_TEMP_3231", "The duration '{}' of `window` has months, whose length varies. Use days.",
                duration.label);
  }
  const int128 micros = int128{interval.days} * kMicrosPerDay + interval.micros;
  if (micros != static_cast<std::int64_t>(micros)) throw_overflow("INTERVAL");
  return static_cast<std::int64_t>(micros);
}

WindowSpec parse_window_spec(std::span<const ResolvedExpr> durations) {
  const WindowSpec spec{.duration = parse_duration(durations[0]),
                        .slide = parse_duration(durations[std::min(durations.size() - 1, 1UZ)]),
                        .offset = durations.size() > 2 ? parse_duration(durations[2]) : 0};
  if (spec.duration <= 0 || spec.slide <= 0) {
    throw_error("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
                "`window_duration` and `slide_duration` must be positive, but are {} and {} microseconds.",
                spec.duration, spec.slide);
  }
  if (spec.slide > spec.duration) {
    throw_error("DATATYPE_MISMATCH.PARAMETER_CONSTRAINT_VIOLATION",
                "`slide_duration` ({}) must be <= `window_duration` ({}), in microseconds.", spec.slide, spec.duration);
  }
  if (spec.offset >= spec.slide || spec.offset <= -spec.slide) {
    throw_error("DATATYPE_MISMATCH.PARAMETER_CONSTRAINT_VIOLATION",
                "The magnitude of `start_time` ({}) must be < `slide_duration` ({}), in microseconds.", spec.offset,
                spec.slide);
  }
  return spec;
}

std::string remove_window_keys(const std::string& metadata) {
  return remove_metadata_key(remove_metadata_key(metadata, kTimeWindowKey), kSessionWindowKey);
}

/// Returns the last microsecond of each window of a column.
ExprPtr make_window_time(const ResolvedExpr& window, const Settings& settings) {
  const DataType& type = window.value->type;
  if (type != TypeId::Struct)
    throw_error("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "`window_time` takes a window, not \"{}\".", type.sql());
  const bool is_marked =
      has_metadata_key(window.metadata, kTimeWindowKey) || has_metadata_key(window.metadata, kSessionWindowKey);
  if (!is_marked || type.fields().size() != 2 || !is_timestamp(type.child(1))) {
    throw_error("_LEGACY_ERROR_TEMP_3101", "{} is not a column that `window` or `session_window` has computed.",
                window.label);
  }
  return bind_call(kWindowTimeFunction, {make_field_access(window.value, 1)}, settings);
}

class TimeWindowBinder {
 public:
  TimeWindowBinder(const std::string& function, const Settings& settings) : function_(function), settings_(settings) {}

  TimeWindowColumn bind(const std::vector<ResolvedExpr>& args) && {
    if (function_ == "window_time") {
      check_argument_count(function_, args.size(), 1, 1);
      const ExprPtr time = add_column("window_time(" + args[0].label + ")", make_window_time(args[0], settings_));
      return finish(with_nullability(time, true), remove_window_keys(args[0].metadata));
    }
    const bool is_session = function_ == "session_window";
    check_argument_count(function_, args.size(), 2, is_session ? 2 : 4);
    const ExprPtr time = coerce_time(args[0]);
    const ExprPtr window =
        is_session ? add_session(time, args[1].value) : add_window(time, parse_window_spec(std::span(args).subspan(1)));
    const bool keeps_metadata =
        args[0].origin && (is_timestamp(args[0].value->type) || args[0].value->type == TypeId::Struct);
    return finish(window, set_metadata_flag(keeps_metadata ? remove_window_keys(args[0].metadata) : "",
                                            is_session ? kSessionWindowKey : kTimeWindowKey));
  }

 private:
  ExprPtr call(std::string_view name, Exprs args) const { return bind_call(name, std::move(args), settings_); }

  TimeWindowColumn finish(const ExprPtr& column, std::string metadata) {
    return {.name = make_named_column(column->name, column, "", std::move(metadata)), .nodes = std::move(nodes_)};
  }

  ExprPtr add_column(std::string name, const ExprPtr& value) {
    ExprPtr column = make_column(std::move(name), value->type, value->nullable);
    nodes_.push_back({plan::Project{{{column, value}}}});
    return column;
  }

  /// Returns a column of timestamps, and drops the rows in which it is NULL.
  ExprPtr coerce_time(const ResolvedExpr& time) {
    ExprPtr value = time.value->type == TypeId::Struct ? make_window_time(time, settings_) : time.value;
    if (!is_timestamp(value->type)) {
      if (!can_cast_implicitly(value->type, TimestampType)) {
        throw_error("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE",
                    "The first argument of `{}` must be a timestamp or a window, not \"{}\".", function_,
                    value->type.sql());
      }
      value = make_implicit_cast(value, TimestampType, settings_);
    }
    if (!value->is_column()) value = add_column("time", value);
    if (value->nullable) nodes_.push_back({plan::Filter{{call("isnotnull", {value})}}});
    return with_nullability(value, false);
  }

  ExprPtr add_window(const ExprPtr& time, const WindowSpec& spec) {
    const ExprPtr slide = make_long_literal(spec.slide);
    const ExprPtr offset = make_long_literal(spec.offset);
    ExprPtr index = add_column("window_index", call(kWindowIndexFunction, {time, slide, offset}));
    const bool is_sliding = spec.slide < spec.duration;
    if (is_sliding) index = add_overlapping_windows(time, index, spec);
    const ExprPtr epoch = make_literal(Vector::make_scalar(time->type, std::int64_t{0}));
    const ExprPtr bounds = call(kWindowBoundsFunction, {index, slide, offset, make_long_literal(spec.duration), epoch});
    return with_nullability(add_column(function_, bounds), is_sliding);
  }

  /// Repeats each row for each window that contains `time`, latest first. Returns the index of that window.
  ExprPtr add_overlapping_windows(const ExprPtr& time, const ExprPtr& last_index, const WindowSpec& spec) {
    // The first window that contains the time follows the last one that ends at or before it.
    const ExprPtr ended_index =
        call(kWindowIndexFunction, {time, make_long_literal(spec.slide),
                                    call("+", {make_long_literal(spec.offset), make_long_literal(spec.duration)})});
    const ExprPtr first_index = call("+", {ended_index, make_long_literal(1)});
    const ExprPtr indices = call("sequence", {last_index, first_index, make_long_literal(-1)});
    ExprPtr index = make_column("window_index", LongType, false);
    nodes_.push_back({plan::Generate{indices, {make_column("pos", IntegerType, false), index}}});
    return index;
  }

  /// Returns the interval from `time` to its end of `gap`, and drops the rows in which it is empty.
  ExprPtr add_session(const ExprPtr& time, const ExprPtr& gap) {
    if (gap->type != TypeId::String && gap->type != TypeId::CalendarInterval && gap->type != TypeId::Null) {
      throw_error(
          "_LEGACY_ERROR_TEMP_1040",
          "The gap of `session_window` must be a string such as '5 minutes' or a calendar interval, not \"{}\".",
          gap->type.sql());
    }
    const ExprPtr interval = make_explicit_cast(gap, TypeId::CalendarInterval, settings_, /*is_try=*/true);
    const ExprPtr end = add_column("session_end", call("+", {time, interval}));
    nodes_.push_back({plan::Filter{{call(">", {end, time})}}});
    return add_column(function_,
                      make_struct(DataType::structOf({{"start", time->type}, {"end", time->type}}), {time, end}));
  }

  const std::string& function_;
  const Settings& settings_;
  PendingNodes nodes_;
};

}  // namespace

TimeWindowColumn bind_time_window(const std::string& function, const std::vector<ResolvedExpr>& args,
                                  const Settings& settings) {
  return TimeWindowBinder(function, settings).bind(args);
}

}  // namespace tenon
