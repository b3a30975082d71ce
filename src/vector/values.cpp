#include "vector/values.hpp"

#include <absl/functional/overload.h>
#include <fmt/format.h>

#include "common/errors.hpp"
#include "tenon/encoder.hpp"
#include "types/decimal.hpp"
#include "vector/compare.hpp"
#include "vector/text/format.hpp"
#include "vector/text/parse.hpp"
#include "vector/text/time_of_day.hpp"

namespace tenon {
namespace {

std::optional<ScaledDecimal> to_exact_number(const Value& value) {
  return std::visit(
      []<class T>(const T& alternative) -> std::optional<ScaledDecimal> {
        if constexpr (std::is_same_v<T, Decimal>) return ScaledDecimal{alternative.unscaled, alternative.scale};
        if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) return ScaledDecimal{alternative, 0};
        return std::nullopt;
      },
      value.variant());
}

bool append_exact_number(VectorBuilder& builder, const Value& value) {
  const DataType& type = builder.type();
  const auto number = to_exact_number(value);
  const auto scaled = number ? rescale(number->value, number->scale, type.scale()) : std::nullopt;
  if (!scaled || rescale(*scaled, type.scale(), number->scale) != number->value) return false;
  const bool fits =
      type == TypeId::Decimal
          ? fits_precision(*scaled, type.precision())
          : visit_number(type, [&]<class T>(T) { return static_cast<int128>(static_cast<T>(*scaled)) == *scaled; });
  if (fits) builder.append_integer(*scaled);
  return fits;
}

bool append_interval(VectorBuilder& builder, const Interval& interval) {
  if (builder.type() == TypeId::CalendarInterval) {
    builder.append(interval);
  } else if (builder.type() == TypeId::YearMonthInterval && interval.days == 0 && interval.micros == 0) {
    builder.append(interval.months);
  } else {
    const auto micros = try_to_epoch_micros(interval.days, interval.micros);
    if (builder.type() != TypeId::DayTimeInterval || interval.months != 0 || !micros) return false;
    builder.append(*micros);
  }
  return true;
}

bool try_append(VectorBuilder& builder, const Value& value, std::string_view column_name) {
  const DataType& type = builder.type();
  const auto append_if = [&](TypeId id, auto physical_value) {
    if (type == id) builder.append(physical_value);
    return type == id;
  };
  const auto append_string_if = [&](TypeId id, std::string_view text) {
    if (type == id) builder.append_string(text);
    return type == id;
  };
  const auto append_child = [&](std::size_t index, const Value& item) {
    append_boxed_value(builder.child(index), item, type.fields()[index].nullable, column_name);
  };
  const bool appended = std::visit(
      absl::Overload{
          [&](bool alternative) { return append_if(TypeId::Boolean, alternative); },
          [&](float alternative) {
            return append_if(TypeId::Float, alternative) || append_if(TypeId::Double, double{alternative});
          },
          [&](double alternative) {
            return append_if(TypeId::Double, alternative) || append_if(TypeId::Float, static_cast<float>(alternative));
          },
          [&](const std::string& alternative) { return append_string_if(TypeId::String, alternative); },
          [&](const Binary& alternative) {
            return append_string_if(TypeId::Binary, alternative.bytes) ||
                   append_string_if(TypeId::Variant, alternative.bytes);
          },
          [&](const Date& alternative) { return append_if(TypeId::Date, alternative.days); },
          [&](const Time& alternative) {
            return type == TypeId::Time &&
                   append_if(TypeId::Time,
                             truncate_time_of_day(to_time_of_day(alternative.nanos, 1), get_time_unit(type)));
          },
          [&](const Timestamp& alternative) { return append_if(TypeId::Timestamp, alternative.micros); },
          [&](const TimestampNtz& alternative) { return append_if(TypeId::TimestampNtz, alternative.micros); },
          [&](const Interval& alternative) { return append_interval(builder, alternative); },
          [&](const Array& alternative) {
            if (type != TypeId::Array) return false;
            for (const Value& element : alternative) append_child(0, element);
            return true;
          },
          [&](const Row& alternative) {
            if (type != TypeId::Struct || alternative.size() != type.fields().size()) return false;
            for (std::size_t i = 0; i < alternative.size(); ++i) append_child(i, alternative[i]);
            return true;
          },
          [&](const Map& alternative) {
            if (type != TypeId::Map) return false;
            for (const auto& [key, mapped] : alternative) {
              append_child(0, key);
              append_child(1, mapped);
            }
            return true;
          },
          [&](const auto&) { return is_numeric(type) && append_exact_number(builder, value); },
      },
      value.variant());
  if (appended && is_nested(type)) builder.finish_nested_value();
  return appended;
}

}  // namespace

Decimal Decimal::parse(std::string_view text) {
  const auto number = DecimalText::parse(text);
  const auto type = number ? number->infer_type() : std::nullopt;
  if (!type)
    throw_error("CAST_INVALID_INPUT", "'{}' is not a decimal number of at most 38 digits.", truncate_for_message(text));
  return {number->to_unscaled(type->precision(), type->scale()).value_or(0), type->scale()};
}

Date Date::of(int year, int month, int day) {
  const auto days = try_to_epoch_days({year, month, day});
  if (!days) throw_error("DATETIME_FIELD_OUT_OF_BOUNDS", "There is no date {}-{}-{}.", year, month, day);
  return {*days};
}

Row::Row(std::initializer_list<Value> values) : values_(values) {}
Row::Row(std::vector<Value> values) : values_(std::move(values)) {}
std::size_t Row::size() const { return values_.size(); }
bool Row::isNullAt(std::size_t index) const { return (*this)[index].isNull(); }
bool operator==(const Row& left, const Row& right) { return left.values_ == right.values_; }

const Value& Row::operator[](std::size_t index) const {
  if (index >= size())
    throw_error("INVALID_ARRAY_INDEX", "The index {} is out of bounds. The row has {} values.", index, size());
  return values_[index];
}

void Value::throwTypeMismatch(const Value& expected) const {
  if (isNull()) throw_error("ROW_VALUE_IS_NULL", "The value is NULL. Test isNull() first, or use std::optional.");
  throw_error("CANNOT_UP_CAST_DATATYPE", "The value is of type {}, not {}.", infer_value_type(*this).sql(),
              infer_value_type(expected).sql());
}

DataType infer_value_type(const Value& value) {
  return std::visit(absl::Overload{
                        [](const Decimal& alternative) {
                          return DataType::decimal(std::max(count_digits(alternative.unscaled), alternative.scale),
                                                   alternative.scale);
                        },
                        [](const Interval& alternative) -> DataType {
                          if (alternative.months == 0) return TypeId::DayTimeInterval;
                          return alternative.days == 0 && alternative.micros == 0 ? TypeId::YearMonthInterval
                                                                                  : TypeId::CalendarInterval;
                        },
                        [](const Array& alternative) {
                          DataType element;
                          for (const Value& item : alternative)
                            element = merge_inferred_types(element, infer_value_type(item));
                          return DataType::array(element);
                        },
                        [](const Row& alternative) {
                          StructType fields;
                          for (const Value& item : alternative.values())
                            fields.add(fmt::format("_{}", fields.fields.size() + 1), infer_value_type(item));
                          return DataType::structOf(fields.fields);
                        },
                        [](const Map& alternative) {
                          DataType type = DataType::map(NullType, NullType);
                          for (const auto& [key, mapped] : alternative)
                            type = merge_inferred_types(type,
                                                        DataType::map(infer_value_type(key), infer_value_type(mapped)));
                          return type;
                        },
                        [](std::monostate) { return NullType; },
                        []<class T>(const T&) { return Encoder<T>::type(); },
                    },
                    value.variant());
}

DataType merge_inferred_types(const DataType& left, const DataType& right) {
  if (left == TypeId::Null || left == right) return right;
  if (right == TypeId::Null) return left;
  if (left == TypeId::Decimal && right == TypeId::Decimal) {
    const int scale = std::max(left.scale(), right.scale());
    return DataType::decimal(std::max(left.precision() - left.scale(), right.precision() - right.scale()) + scale,
                             scale);
  }
  if (is_integral(left) && is_integral(right)) return is_wider_number(left, right) ? left : right;
  if ((is_floating(left) || is_integral(left)) && (is_floating(right) || is_integral(right))) return DoubleType;
  if (!is_nested(left) || left.id() != right.id() || left.fields().size() != right.fields().size()) {
    throw_error("CANNOT_MERGE_INCOMPATIBLE_DATA_TYPE", "One column has values of both {} and {}.", left.sql(),
                right.sql());
  }
  std::vector<StructField> fields = left.fields();
  for (std::size_t i = 0; i < fields.size(); ++i)
    fields[i].dataType = merge_inferred_types(left.child(i), right.child(i));
  return left.withFields(std::move(fields));
}

void append_boxed_value(VectorBuilder& builder, const Value& value, bool nullable, std::string_view column_name) {
  if (value.isNull()) {
    if (!nullable)
      throw_error("NOT_NULL_ASSERT_VIOLATION", "A NULL value appeared in {}, where none is allowed.",
                  quote_identifier(column_name));
    builder.append_null();
  } else if (!try_append(builder, value, column_name)) {
    throw_error("INVALID_EXTERNAL_TYPE", "The {} value {} does not fit the type {} of {}.",
                infer_value_type(value).sql(), truncate_for_message(format_value(make_constant_vector(value), 0)),
                builder.type().sql(), quote_identifier(column_name));
  }
}

Value get_boxed_value(const Vector& vector, std::size_t row) {
  if (vector.is_null(row)) return {};
  switch (vector.type.id()) {
    case TypeId::Boolean: return vector.at<std::int8_t>(row) != 0;
    case TypeId::Byte: return vector.at<std::int8_t>(row);
    case TypeId::Short: return vector.at<std::int16_t>(row);
    case TypeId::Integer: return vector.at<std::int32_t>(row);
    case TypeId::Long: return vector.at<std::int64_t>(row);
    case TypeId::Float: return vector.at<float>(row);
    case TypeId::Double: return vector.at<double>(row);
    case TypeId::Decimal: return Decimal{vector.get_integer(row), vector.type.scale()};
    case TypeId::String: return vector.get_string(row);
    case TypeId::Variant:
    case TypeId::Binary: return Binary{std::string(vector.get_string(row))};
    case TypeId::Date: return Date{vector.at<std::int32_t>(row)};
    case TypeId::Timestamp: return Timestamp{vector.at<std::int64_t>(row)};
    case TypeId::TimestampNtz: return TimestampNtz{vector.at<std::int64_t>(row)};
    case TypeId::Time: return Time{vector.at<std::int64_t>(row)};
    case TypeId::YearMonthInterval: return Interval{.months = vector.at<std::int32_t>(row)};
    case TypeId::DayTimeInterval: return Interval{.micros = vector.at<std::int64_t>(row)};
    case TypeId::CalendarInterval: return vector.at<Interval>(row);
    default: break;
  }
  const IndexRange range = vector.get_child_range(row);
  Array elements;
  for (std::size_t entry = range.offset; entry < range.end(); ++entry) {
    for (const Vector& child : *vector.children) elements.push_back(get_boxed_value(child, entry));
  }
  if (vector.type == TypeId::Array) return elements;
  if (vector.type == TypeId::Struct) return Row(std::move(elements));
  Map entries;
  for (std::size_t i = 0; i < elements.size(); i += 2)
    entries.emplace_back(std::move(elements[i]), std::move(elements[i + 1]));
  return entries;
}

Vector make_constant_vector(const Value& value) {
  VectorBuilder builder(infer_value_type(value));
  append_boxed_value(builder, value, true, "literal");
  return builder.finish().repeat_row(0, 1);
}

}  // namespace tenon
