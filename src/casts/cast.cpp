#include "casts/cast.hpp"

#include <charconv>
#include <cmath>

#include "casts/cast_kernel.hpp"
#include "casts/coercion.hpp"
#include "casts/converters.hpp"
#include "casts/variant_casts.hpp"
#include "common/errors.hpp"
#include "types/decimal.hpp"
#include "types/user_defined_types.hpp"
#include "vector/text/format.hpp"
#include "vector/text/parse.hpp"

namespace tenon {
namespace {

bool is_nan_or_infinite(const Vector& input, std::size_t row) {
  return is_floating(input.type) &&
         !visit_floating(input.type, [&]<class T>(T) { return std::isfinite(input.at<T>(row)); });
}

[[noreturn]] void throw_cast_error(const Vector& input, std::size_t row, const DataType& target_type) {
  const std::string value = truncate_for_message(format_sql_literal(input, row));
  const bool is_number =
      input.type != TypeId::String || DecimalText::parse(normalize_digits(trim_whitespace(input.get_string(row))));
  if (target_type == TypeId::Decimal && is_number) {
    throw_error("NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION",
                "{} cannot be represented as {}. Use `try_cast` to get NULL instead.", value, target_type.sql());
  }
  const auto get_parameters = [&](const char* value_name) {
    return Error::Parameters{{value_name, value},
                             {"sourceType", '"' + input.type.sql() + '"'},
                             {"targetType", '"' + target_type.sql() + '"'},
                             {"ansiConfig", "\"spark.sql.ansi.enabled\""}};
  };
  if (input.type == TypeId::String || (target_type == TypeId::Timestamp && is_nan_or_infinite(input, row))) {
    throw_parameterized_error("CAST_INVALID_INPUT",
                              "The value {expression} of the type {sourceType} cannot be cast to {targetType} because "
                              "it is malformed. Correct the value, or use "
                              "`try_cast` to get NULL instead.",
                              get_parameters("expression"));
  }
  throw_parameterized_error("CAST_OVERFLOW",
                            "The value {value} of the type {sourceType} cannot be cast to {targetType} due to an "
                            "overflow. Use `try_cast` to get NULL "
                            "instead.",
                            get_parameters("value"));
}

Converter add_failure_check(Converter convert, const DataType& source_type, const DataType& target_type) {
  return [convert = std::move(convert), target_type,
          nan_is_null = is_floating(source_type) && target_type == TypeId::Decimal](const Vector& input) {
    Vector output = convert(input);
    for (std::size_t row = 0; output.valid() != input.valid() && row < input.size; ++row) {
      if (!output.is_null(row) || input.is_null(row)) continue;
      if (nan_is_null && is_nan_or_infinite(input, row)) continue;
      throw_cast_error(input, row, target_type);
    }
    return output;
  };
}

/// Returns whether the converted value is numerically equal to the decimal text of the original.
bool is_lossless(const Vector& input, const Vector& output, std::size_t row) {
  if (input.type == TypeId::Long) return static_cast<int128>(output.at<double>(row)) == input.at<std::int64_t>(row);
  const std::string input_text = format_value(input, row);
  char output_text[kMaxScalarTextLength];
  const char* end =
      output.type == TypeId::Double
          ? std::to_chars(output_text, std::end(output_text), output.at<double>(row), std::chars_format::scientific).ptr
          : write_scalar(output_text, output, row, {});
  const auto original = DecimalText::parse(trim_whitespace(input_text));
  const auto converted = DecimalText::parse({output_text, end});
  return !original || (converted && original->equals(*converted));
}

Converter add_precision_check(Converter convert) {
  return [convert = std::move(convert)](const Vector& input) {
    Vector output = convert(input);
    for (std::size_t row = 0; row < input.size; ++row) {
      if (output.is_null(row) || is_lossless(input, output, row)) continue;
      throw_error(
          "LOSSY_JOIN_KEY_CAST",
          "The join key {} of the type \"{}\" loses digits as \"{}\", and could match a different key. Cast both keys "
          "explicitly to a type that holds them, such as STRING or DECIMAL(38,0).",
          truncate_for_message(format_sql_literal(input, row)), input.type.sql(), output.type.sql());
    }
    return output;
  };
}

Converter make_converter(const DataType& source_type, const DataType& target_type, const CastMode& mode);

Converter make_nested_converter(const DataType& source_type, const DataType& target_type, const CastMode& mode) {
  if (source_type.id() != target_type.id() || source_type.fields().size() != target_type.fields().size()) return {};
  std::vector<Converter> child_converters;
  for (std::size_t i = 0; i < source_type.fields().size(); ++i) {
    if (!child_converters.emplace_back(make_converter(source_type.child(i), target_type.child(i), mode))) return {};
  }
  return [child_converters, target_type](const Vector& input) {
    // Only child values that a non-NULL row references may raise an error.
    const std::optional<CollectionEntries> entries =
        target_type == TypeId::Struct ? std::nullopt : std::optional(get_collection_entries(input));
    std::vector<Vector> children;
    for (std::size_t i = 0; i < child_converters.size(); ++i) {
      Vector child = entries ? take(input.child(i), entries->child_indices) : input.child(i);
      if (!entries) child.validity = intersect_validity(child.validity, input.validity, input.size);
      children.push_back(child_converters[i](child));
    }
    Vector output = Vector::make_nested(target_type, input.size, entries ? entries->ranges.buffer() : Buffer(),
                                        std::move(children));
    output.validity = input.validity;
    return output;
  };
}

Converter make_big_endian_converter(const DataType& source_type) {
  return chain_converters(
      make_number_converter(source_type, LongType, {}),
      make_row_converter<std::uint64_t>(BinaryType, [byte_width = get_byte_width(source_type)](std::uint64_t value) {
        value = __builtin_bswap64(value);
        return std::string(reinterpret_cast<const char*>(&value) + sizeof(value) - byte_width, byte_width);
      }));
}

Converter make_converter(const DataType& source_type, const DataType& target_type, const CastMode& mode) {
  if (has_same_structure(get_sql_type(source_type), get_sql_type(target_type)) ||
      (is_string_or_binary(source_type) && is_string_or_binary(target_type)))
    return [target_type](const Vector& input) { return input.reinterpret_type(target_type); };
  if (source_type == TypeId::Null)
    return [target_type](const Vector& input) { return Vector::make_null(target_type, input.size); };
  if (source_type == TypeId::Variant || target_type == TypeId::Variant) {
    // Only TRY_CAST gives NULL, even with ANSI off.
    return make_variant_converter(
        source_type, target_type,
        {.throws_on_failure = mode.throws_on_failure || !mode.rules.ansi, .zone = mode.rules.zone});
  }
  if (target_type == TypeId::String)
    return chain_converters(make_string_formatter(mode.rules), make_converter(StringType, target_type, mode));
  if (is_nested(source_type)) return make_nested_converter(source_type, target_type, mode);
  if (is_integral(source_type) && target_type == TypeId::Binary && !mode.rules.ansi)
    return make_big_endian_converter(source_type);
  Converter convert = source_type == TypeId::String ? make_string_parser(target_type, mode.rules)
                                                    : make_number_converter(source_type, target_type, mode.rules);
  if (!convert) convert = make_time_converter(source_type, target_type, mode.rules);
  if (!convert) convert = make_time_of_day_converter(source_type, target_type, mode.rules);
  if (convert && mode.throws_on_failure) convert = add_failure_check(std::move(convert), source_type, target_type);
  return convert && mode.throws_on_precision_loss && can_lose_precision(source_type, target_type)
             ? add_precision_check(std::move(convert))
             : convert;
}

/// A dictionary keeps its identity, by which its consumers cache their results. No kernel reads a vector's collation.
Kernel make_collation_change_kernel(const DataType& target_type) {
  const auto evaluate_batch = [target_type](Vectors args, std::size_t) {
    Vector result = args[0];
    result.type = target_type;
    return result;
  };
  return {.eager = evaluate_batch, .fallible = false};
}

}  // namespace

bool can_lose_precision(const DataType& source_type, const DataType& target_type) {
  if (is_nested(source_type) && is_nested(target_type)) {
    return !std::ranges::equal(source_type.fields(), target_type.fields(), std::not_fn(can_lose_precision),
                               &StructField::dataType, &StructField::dataType);
  }
  if (target_type == TypeId::Decimal)
    return source_type == TypeId::Decimal && source_type.scale() > target_type.scale();
  return target_type == TypeId::Double && (source_type == TypeId::Long || source_type == TypeId::String ||
                                           (source_type == TypeId::Decimal && source_type.precision() > 15));
}

bool is_infallible_cast(const DataType& source_type, const DataType& target_type) {
  if (source_type == TypeId::Variant) return target_type == TypeId::Variant;
  return can_up_cast(source_type, target_type) || target_type == TypeId::String ||
         (target_type == TypeId::Time && (source_type == TypeId::Time || is_timestamp(source_type))) ||
         (source_type == TypeId::Time && (target_type == TypeId::Integer || target_type == TypeId::Long)) ||
         (target_type == TypeId::Variant && source_type != TypeId::String) ||
         (is_numeric(source_type) && is_floating(target_type)) ||
         (is_string_or_binary(source_type) && is_string_or_binary(target_type));
}

Kernel make_cast_kernel(const DataType& source_type, const DataType& target_type, const CastMode& mode) {
  if (source_type == TypeId::String && target_type == TypeId::String) return make_collation_change_kernel(target_type);
  Converter convert = make_converter(source_type, target_type, mode);
  if (!convert)
    throw_error("DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION", "Cannot cast \"{}\" to \"{}\".", source_type.sql(),
                target_type.sql());
  return {.eager = [convert = std::move(convert)](Vectors args, std::size_t) { return convert(flatten(args[0])); },
          .bind_key = mode.throws_on_precision_loss ? "exact"
                      : mode.throws_on_failure      ? ""
                                                    : "null on failure",
          .fallible = mode.throws_on_precision_loss || contains_type(source_type, TypeId::Variant) ||
                      (mode.throws_on_failure && !is_infallible_cast(source_type, target_type))};
}

Converter find_try_converter(const DataType& source_type, const DataType& target_type, const TimeZone& zone) {
  return make_converter(source_type, target_type, {.rules = {.ansi = true, .zone = zone}, .throws_on_failure = false});
}

CastMode get_cast_mode(const Settings& settings, bool is_try) {
  // Some callers cast one row at a time, so the common case avoids the settings table.
  static const std::string kLegacyTextKey = "spark.sql.legacy.castComplexTypesToString.enabled";
  const bool has_legacy_text =
      settings.get_explicit_values().contains(kLegacyTextKey) && settings.get_bool(kLegacyTextKey);
  return {
      .rules = {.ansi = settings.ansi || is_try, .zone = settings.time_zone, .has_legacy_nested_text = has_legacy_text},
      .throws_on_failure = settings.ansi && !is_try};
}

Converter chain_converters(Converter first, Converter second) {
  return [first = std::move(first), second = std::move(second)](const Vector& input) { return second(first(input)); };
}

Vector cast_vector(const Vector& values, const DataType& type, const Settings& settings, bool is_try) {
  return values.type == type
             ? values
             : make_cast_kernel(values.type, type, get_cast_mode(settings, is_try)).eager({&values, 1}, values.size);
}

}  // namespace tenon
