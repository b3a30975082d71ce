#include "analyzer/window_frames.hpp"

#include <algorithm>

#include "analyzer/resolver.hpp"
#include "common/errors.hpp"
#include "functions/cast_expressions.hpp"
#include "functions/evaluate.hpp"
#include "functions/functions.hpp"

namespace tenon {
namespace {

using Bound = ast::FrameBound::Kind;

/// Returns null for a bound that has no offset.
ExprPtr resolve_offset(const ast::FrameBound& bound, const QueryScope& context) {
  return bound.offset ? resolve_standalone(bound.offset, "a window frame", context).value : nullptr;
}

/// Returns the signed distance from the current row.
ExprPtr apply_direction(const ExprPtr& offset, Bound kind, const Settings& settings) {
  return kind == Bound::Preceding ? bind_call("-x", {offset}, settings) : offset;
}

void check_range_order(const std::vector<SortKey>& order) {
  if (order.size() != 1)
    throw_error("DATATYPE_MISMATCH.RANGE_FRAME_MULTI_ORDER",
                "A RANGE frame with an offset needs exactly one ORDER BY key.");
  const DataType& type = order[0].value->type;
  if (!is_numeric(type) && !is_datetime(type) && !is_interval(type)) {
    throw_error("DATATYPE_MISMATCH.RANGE_FRAME_INVALID_TYPE",
                "A RANGE frame with an offset cannot be ordered by \"{}\".", type.sql());
  }
}

/// Spark casts an offset to the type of a numeric key. One that does not fit, which Spark refuses, keeps its type.
ExprPtr cast_to_key_type(const ExprPtr& offset, const DataType& key_type, const Settings& settings) {
  if (!is_numeric(key_type) || !is_constant(offset) || (!is_numeric(offset->type) && offset->type != TypeId::String))
    return offset;
  const Vector value = evaluate_constant(make_explicit_cast(offset, key_type, settings, true));
  return value.is_null(0) ? offset : make_literal(value);
}

plan::FrameBound make_range_bound(const ExprPtr& offset, Bound kind, const SortKey& order, const Settings& settings) {
  const ExprPtr& key = order.value;
  const bool subtracts = (kind == Bound::Preceding) == order.ascending;
  // The bound of a key near the limit of its type must not overflow.
  if (key->type == TypeId::Decimal && has_same_structure(key->type, offset->type) &&
      key->type.precision() == DataType::kMaxPrecision) {
    const ExprPtr addend = subtracts ? bind_call("-x", {offset}, settings) : offset;
    return {.kind = plan::FrameBound::Kind::Offset,
            .value = bind_call("(add_unbounded)", {key, addend}, settings),
            .key = key};
  }
  const DataType wide_type = key->type == TypeId::Long ? DataType::decimal(20, 0) : LongType;
  const ExprPtr wide_key = is_integral(key->type) ? make_implicit_cast(key, wide_type, settings) : key;
  const ExprPtr value = bind_call(subtracts ? "-" : "+", {wide_key, offset}, settings);
  return {
      .kind = plan::FrameBound::Kind::Offset, .value = value, .key = make_implicit_cast(key, value->type, settings)};
}

plan::FrameBound make_bound(const ExprPtr& offset, Bound kind, bool by_rows, const std::vector<SortKey>& order,
                            const Settings& settings) {
  if (!offset)
    return {kind == Bound::CurrentRow ? plan::FrameBound::Kind::CurrentRow : plan::FrameBound::Kind::Unbounded};
  if (!by_rows) return make_range_bound(offset, kind, order[0], settings);
  const std::int64_t row_count = get_constant_row_count(offset, "A frame's bound", false);
  return {.kind = plan::FrameBound::Kind::Offset, .row_offset = kind == Bound::Preceding ? -row_count : row_count};
}

/// Like Spark, compares the bounds only if both are offsets. Other frames that start after they end are empty.
bool starts_after_end(const ast::Frame& frame, const ExprPtr& start, const ExprPtr& end, const Settings& settings) {
  if (frame.start.kind == Bound::UnboundedFollowing || frame.end.kind == Bound::UnboundedPreceding) return true;
  if (!start || !end || !is_constant(start) || !is_constant(end) || start->type.id() != end->type.id() ||
      (!is_numeric(start->type) && !is_ansi_interval(start->type)))
    return false;
  const Exprs distances{apply_direction(start, frame.start.kind, settings),
                        apply_direction(end, frame.end.kind, settings)};
  return is_true_literal(make_literal(evaluate_constant(bind_call(">", distances, settings))));
}

}  // namespace

std::int64_t get_constant_row_count(const ExprPtr& value, std::string_view description, bool must_be_positive) {
  constexpr std::int64_t kMaxRowCount = std::int64_t{1} << 40;
  const Vector number =
      is_constant(value) && is_integral(value->type) ? evaluate_constant(value) : Vector::make_null(LongType, 1);
  if (number.is_null(0) || (must_be_positive && number.get_integer(0) < 1)) {
    throw_error("DATATYPE_MISMATCH.NON_FOLDABLE_INPUT", "{} must be a constant{} integer, not {}.", description,
                must_be_positive ? ", positive" : "", to_string(value));
  }
  return static_cast<std::int64_t>(std::clamp<int128>(number.get_integer(0), -kMaxRowCount, kMaxRowCount));
}

void resolve_window_frame(const ast::Frame& frame, const std::vector<SortKey>& order, const QueryScope& context,
                          plan::WindowCall& call) {
  const Settings& settings = context.settings;
  ExprPtr start = resolve_offset(frame.start, context);
  ExprPtr end = resolve_offset(frame.end, context);
  for (ExprPtr* offset : {&start, &end}) {
    if (frame.is_row_frame || !*offset) continue;
    check_range_order(order);
    *offset = cast_to_key_type(*offset, order[0].value->type, settings);
  }
  if (starts_after_end(frame, start, end, settings))
    throw_error("DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_WRONG_COMPARISON",
                "A window frame cannot start after it ends.");
  call.is_row_frame = frame.is_row_frame;
  call.start = make_bound(start, frame.start.kind, frame.is_row_frame, order, settings);
  call.end = make_bound(end, frame.end.kind, frame.is_row_frame, order, settings);
}

}  // namespace tenon
