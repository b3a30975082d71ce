#include "functions/cast_expressions.hpp"

#include "casts/cast_kernel.hpp"
#include "common/errors.hpp"
#include "functions/bind_info.hpp"
#include "functions/functions.hpp"
#include "types/user_defined_types.hpp"
#include "vector/builder.hpp"
#include "vector/text/parse.hpp"

namespace tenon {

namespace {

/// Returns the value of a constant such as 'today' as `type`, or null for any other `value`.
ExprPtr bind_special_datetime(const ExprPtr& value, const DataType& type, const Settings& settings) {
  if (value->type != TypeId::String || !is_datetime(type) || !value->is_literal() || value->value.is_null(0))
    return nullptr;
  const auto special = parse_special_datetime(trim_whitespace(value->value.get_string(0)));
  if (!special) return nullptr;
  if (special == SpecialDatetime::Epoch) {
    VectorBuilder zero(type);
    zero.append_integer(0);
    return make_literal(zero.finish());
  }
  if (special == SpecialDatetime::Now) return make_implicit_cast(bind_call("now", {}, settings), type, settings);
  ExprPtr date = bind_call("current_date", {}, settings);
  if (special != SpecialDatetime::Today) {
    date = bind_call("date_add", {date, make_int_literal(special == SpecialDatetime::Tomorrow ? 1 : -1)}, settings);
  }
  return make_implicit_cast(date, type, settings);
}

/// A user-defined type is cast only to itself and to STRING, and only from NULL.
bool can_cast_user_defined_types(const DataType& source_type, const DataType& target_type) {
  if (source_type == TypeId::Null || (target_type == TypeId::String && !is_user_defined(target_type))) return true;
  return have_same_user_class(source_type, target_type) &&
         (source_type.fields().size() != target_type.fields().size() ||
          std::ranges::equal(source_type.fields(), target_type.fields(), can_cast_user_defined_types,
                             &StructField::dataType, &StructField::dataType));
}

/// A TIME is on the current date.
ExprPtr bind_time_to_timestamp(const ExprPtr& time, const DataType& type, const Settings& settings) {
  return bind_call(type == TypeId::Timestamp ? "make_timestamp_ltz" : "make_timestamp_ntz",
                   {bind_call("current_date", {}, settings), time}, settings);
}

ExprPtr make_cast(const ExprPtr& value, const DataType& type, BindInfo::Kind kind, const Settings& settings) {
  if (value->type == type) return value;
  if (!can_cast_user_defined_types(value->type, type)) {
    throw_error("DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION", "Cannot cast {} to {}.", quote_type(value->type),
                quote_type(type));
  }
  if (value->type == TypeId::Time && is_timestamp(type)) return bind_time_to_timestamp(value, type, settings);
  if (ExprPtr special = bind_special_datetime(value, type, settings)) return special;
  CastMode mode = get_cast_mode(settings, kind == BindInfo::Kind::TryCast);
  // Between numbers and intervals, an overflow is an error with ANSI off too.
  mode.throws_on_failure |= !mode.rules.ansi && ((is_numeric(value->type) && is_ansi_interval(type)) ||
                                                 (is_ansi_interval(value->type) && is_numeric(type)));
  Kernel kernel = make_cast_kernel(value->type, type, mode);
  BindInfo bind_info(kind, settings);
  bind_info.args = {value};
  kernel.bind_key += bind_info.legacy_settings;
  kernel.bind_info = std::make_shared<const BindInfo>(std::move(bind_info));
  if (kind == BindInfo::Kind::ImplicitCast && mode.throws_on_failure && can_lose_precision(value->type, type)) {
    kernel.lossless_cast =
        std::make_shared<const Kernel>(make_cast_kernel(value->type, type, {mode.rules, true, true}));
  }
  const bool adds_nulls =
      !is_infallible_cast(value->type, type) && (value->type == TypeId::String || value->type == TypeId::Variant ||
                                                 type == TypeId::Decimal || !mode.throws_on_failure);
  return make_call("cast", type, {value}, std::move(kernel), adds_nulls);
}

}  // namespace

ExprPtr make_explicit_cast(const ExprPtr& value, const DataType& type, const Settings& settings, bool is_try) {
  return make_cast(value, type, is_try ? BindInfo::Kind::TryCast : BindInfo::Kind::ExplicitCast, settings);
}

ExprPtr make_implicit_cast(const ExprPtr& value, const DataType& type, const Settings& settings) {
  return make_cast(value, type, BindInfo::Kind::ImplicitCast, settings);
}

}  // namespace tenon
