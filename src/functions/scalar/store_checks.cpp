#include "functions/scalar/store_checks.hpp"

#include <algorithm>

#include "casts/cast_kernel.hpp"
#include "common/strings.hpp"
#include "functions/registry.hpp"

namespace tenon {
namespace {

std::string get_constant_text(CallSite& site, std::size_t index) {
  return std::string(site.get_constant(index, StringType).get_string(0));
}

ExprPtr bind_not_null_check(CallSite& site) {
  const auto evaluate_batch = [column_name = get_constant_text(site, 1)](Vectors args, std::size_t row_count) {
    Vector values = args[0];
    const std::size_t physical_row_count = values.is_constant() ? std::min(row_count, 1UZ) : row_count;
    if (values.validity && std::ranges::contains(std::span(values.valid(), physical_row_count), 0)) {
      throw_error("NOT_NULL_ASSERT_VIOLATION", "NULL value appeared in non-nullable field: {} is declared NOT NULL.",
                  column_name);
    }
    values.validity = {};
    return values;
  };
  const DataType type = site.type(0);
  return site.make_expr(type, {.eager = evaluate_batch, .propagates_nulls = false});
}

ExprPtr bind_narrowing_cast(CallSite& site) {
  const DataType type = site.type(1);
  const std::string message =
      fmt::format("A value of \"{}\" overflows the \"{}\" column {}. Use try_cast on the input to store NULL instead.",
                  site.type(0).sql(), type.sql(), get_constant_text(site, 2));
  const std::string condition = get_constant_text(site, 3);
  const Kernel cast = make_cast_kernel(site.type(0), type, get_cast_mode(site.settings, false));
  const auto evaluate_batch = [convert = cast.eager, condition, message](Vectors args, std::size_t row_count) {
    try {
      return convert(args, row_count);
    } catch (const Error& error) {
      if (!error.sqlState().starts_with("22")) throw;
      throw_error(condition, "{}", message);
    }
  };
  // NaN and the infinities are NULL as decimals.
  const bool adds_nulls = is_floating(site.type(0)) && type == TypeId::Decimal;
  return site.make_named_expr("store_cast", type, {site.args[0]}, {.eager = evaluate_batch, .bind_key = message},
                              adds_nulls);
}

ExprPtr bind_length_check(CallSite& site) {
  if (site.type(0) != TypeId::String) site.throw_type_mismatch(0, "STRING");
  const DataType type = site.type(0);
  const auto length = static_cast<std::size_t>(std::max(site.get_constant(1, IntegerType).at<std::int32_t>(0), 0));
  const bool pads = site.get_constant(2, BooleanType).get_integer(0) != 0;
  const auto fit_length = [length, pads](std::string_view text) {
    const std::size_t character_count = count_characters(text);
    if (character_count <= length) return std::string(text).append(pads ? length - character_count : 0, ' ');
    const std::size_t end = get_character_offset(text, length);
    if (text.find_first_not_of(' ', end) != std::string_view::npos) {
      throw_parameterized_error("EXCEED_LIMIT_LENGTH", "Exceeds char/varchar type length limitation: {limit}.",
                                {{"limit", std::to_string(length)}});
    }
    return std::string(text.substr(0, end));
  };
  const auto evaluate_batch = [type, fit_length](Vectors args, std::size_t row_count) {
    return map_rows<std::string_view>(type, args.first(1), row_count, fit_length);
  };
  return site.make_expr(type, {.eager = evaluate_batch});
}

bool has_same_layout(const DataType& left, const DataType& right) {
  return left.id() == right.id() && get_physical_type(left) == get_physical_type(right) &&
         std::ranges::equal(left.fields(), right.fields(), has_same_layout, &StructField::dataType,
                            &StructField::dataType);
}

ExprPtr bind_retyped_value(CallSite& site) {
  const DataType type = site.type(1);
  if (!has_same_layout(site.type(0), type)) site.throw_type_mismatch(0, type.sql());
  const auto evaluate_batch = [type](Vectors args, std::size_t) { return args[0].reinterpret_type(type); };
  return site.make_named_expr("retype", type, {site.args[0]}, {.eager = evaluate_batch, .fallible = false});
}

}  // namespace

ExprPtr make_not_null_check(const ExprPtr& value, const std::string& column_name, const Settings& settings) {
  return bind_call("(check_not_null)", {value, make_string_literal(column_name)}, settings);
}

ExprPtr make_narrowing_cast(const ExprPtr& value, const DataType& type, const std::string& column_name,
                            const std::string& condition, const Settings& settings) {
  return bind_call("(narrowing_cast)",
                   {value, make_null_literal(type), make_string_literal(column_name), make_string_literal(condition)},
                   settings);
}

ExprPtr make_length_check(const ExprPtr& value, const DataType& declared_type, const Settings& settings) {
  if (declared_type.stringConstraint() == StringConstraint::None) return value;
  const bool pads = declared_type.stringConstraint() == StringConstraint::Char;
  return bind_call("(check_length)", {value, make_int_literal(declared_type.length()), make_boolean_literal(pads)},
                   settings);
}

ExprPtr make_retyped_value(const ExprPtr& value, const DataType& type, const Settings& settings) {
  return value->type == type ? value : bind_call("(retype)", {value, make_null_literal(type)}, settings);
}

void register_store_check_functions(FunctionRegistry& registry) {
  registry.add("(check_not_null)", 2, bind_not_null_check);
  registry.add("(narrowing_cast)", 4, bind_narrowing_cast);
  registry.add("(check_length)", 3, bind_length_check);
  registry.add("(retype)", 2, bind_retyped_value);
}

}  // namespace tenon
