#include "casts/coercion.hpp"

#include <algorithm>
#include "types/user_defined_types.hpp"

namespace tenon {
namespace {

constexpr int kMaxPrecision = DataType::kMaxPrecision;

DataType get_wider_numeric_type(const DataType& left, const DataType& right, bool ansi) {
  if (left != TypeId::Decimal && right != TypeId::Decimal) {
    const TypeId wider = is_wider_number(left, right) ? left.id() : right.id();
    return ansi && wider == TypeId::Float ? TypeId::Double : wider;
  }
  if (is_floating(left) || is_floating(right)) return DoubleType;
  const DataType left_decimal = to_decimal_type(left);
  const DataType right_decimal = to_decimal_type(right);
  const int integer_digit_count =
      std::max(left_decimal.precision() - left_decimal.scale(), right_decimal.precision() - right_decimal.scale());
  const int scale =
      std::min(std::max(left_decimal.scale(), right_decimal.scale()), kMaxPrecision - integer_digit_count);
  return DataType::decimal(integer_digit_count + scale, scale);
}

std::optional<DataType> promote_string(const DataType& string, const DataType& other, bool ansi) {
  if (is_nested(other) || other == TypeId::CalendarInterval) return std::nullopt;
  if (!ansi) return other == TypeId::Boolean || other == TypeId::Binary ? std::nullopt : std::optional(string);
  if (is_ansi_interval(other)) return std::nullopt;
  return is_integral(other) ? LongType : is_numeric(other) ? DoubleType : other;
}

bool needs_string_promotion(const DataType& left, const DataType& right) {
  return (left == TypeId::String) != (right == TypeId::String) && left != TypeId::Null && right != TypeId::Null;
}

template <class Combine>
std::optional<DataType> combine_fields(const DataType& left, const DataType& right, Combine combine) {
  if (left.id() != right.id() || left.fields().size() != right.fields().size()) return std::nullopt;
  std::vector<StructField> fields = left.fields();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const std::optional<DataType> type = combine(fields[i], right.fields()[i]);
    if (!type) return std::nullopt;
    fields[i].dataType = *type;
    fields[i].nullable |= right.fields()[i].nullable;
  }
  return left.withFields(std::move(fields));
}

}  // namespace

std::optional<DataType> find_wider_type(const DataType& left, const DataType& right, const Settings& settings) {
  if (left == right || right == TypeId::Null) return left;
  if (left == TypeId::Null) return right;
  if (is_user_defined(left) || is_user_defined(right))
    return have_same_user_class(left, right) ? std::optional(left) : std::nullopt;
  if (left == TypeId::Time && right == TypeId::Time) return left.precision() > right.precision() ? left : right;
  if (is_numeric(left) && is_numeric(right)) {
    DataType wider = get_wider_numeric_type(left, right, settings.ansi);
    const bool retains_fraction = wider == TypeId::Decimal && wider.precision() == kMaxPrecision &&
                                  settings.get_bool("spark.sql.legacy.decimal.retainFractionDigitsOnTruncate");
    if (!retains_fraction) return wider;
    return DataType::decimal(kMaxPrecision, std::max(to_decimal_type(left).scale(), to_decimal_type(right).scale()));
  }
  if (is_datetime(left) && is_datetime(right)) {
    return left == TypeId::Timestamp || right == TypeId::Timestamp ? TimestampType : TimestampNTZType;
  }
  if (is_ansi_interval(left) && left.id() == right.id()) {
    return DataType::interval(std::min(left.startField(), right.startField()),
                              std::max(left.endField(), right.endField()));
  }
  if (left == TypeId::String && right == TypeId::String)
    return left.collation() == right.collation() ? std::optional(DataType::collatedString(left.collation()))
                                                 : std::nullopt;
  if (left == TypeId::String) return promote_string(left, right, settings.ansi);
  if (right == TypeId::String) return promote_string(right, left, settings.ansi);
  if (!is_nested(left)) return std::nullopt;
  return combine_fields(left, right, [&](const StructField& left_field, const StructField& right_field) {
    const bool fields_match =
        settings.is_same_name(left_field.name, right_field.name) || has_same_structure(left, right);
    return fields_match ? find_wider_type(left_field.dataType, right_field.dataType, settings) : std::nullopt;
  });
}

std::optional<DataType> find_wider_type_without_string_promotion(const DataType& left, const DataType& right,
                                                                 const Settings& settings) {
  return needs_string_promotion(left, right) ? std::nullopt : find_wider_type(left, right, settings);
}

std::optional<DataType> find_comparison_type(const DataType& left, const DataType& right, const Settings& settings) {
  if (is_user_defined(left) || is_user_defined(right)) return find_wider_type(left, right, settings);
  if (is_nested(left) && is_nested(right)) {
    return combine_fields(left, right, [&](const StructField& left_field, const StructField& right_field) {
      return needs_string_promotion(left_field.dataType, right_field.dataType)
                 ? std::nullopt
                 : find_comparison_type(left_field.dataType, right_field.dataType, settings);
    });
  }
  const DataType& other = left == TypeId::String ? right : left;
  if (needs_string_promotion(left, right) && !is_nested(other) && (!settings.ansi || is_interval(other))) {
    if ((other == TypeId::Date || other == TypeId::Timestamp) &&
        settings.get_bool("spark.sql.legacy.typeCoercion.datetimeToString.enabled"))
      return StringType;
    return other == TypeId::Decimal ? DoubleType : other;
  }
  return find_wider_type(left, right, settings);
}

bool can_cast_implicitly(const DataType& source_type, const DataType& target_type) {
  if (source_type != TypeId::Null && !have_same_user_class(source_type, target_type)) return false;
  if (source_type == TypeId::Null || has_same_structure(source_type, target_type)) return true;
  if (is_nested(source_type) || is_nested(target_type)) {
    return source_type.id() == target_type.id() &&
           std::ranges::equal(source_type.fields(), target_type.fields(), can_cast_implicitly, &StructField::dataType,
                              &StructField::dataType);
  }
  return source_type == TypeId::String || target_type == TypeId::String ||
         (is_numeric(source_type) && is_numeric(target_type)) ||
         (is_datetime(source_type) && is_datetime(target_type)) || source_type.id() == target_type.id();
}

bool can_up_cast(const DataType& source_type, const DataType& target_type) {
  if (source_type != TypeId::Null && !have_same_user_class(source_type, target_type)) return false;
  if (source_type == TypeId::Null || has_same_structure(source_type, target_type)) return true;
  if (is_nested(source_type) || is_nested(target_type)) {
    return source_type.id() == target_type.id() &&
           std::ranges::equal(source_type.fields(), target_type.fields(), can_up_cast, &StructField::dataType,
                              &StructField::dataType);
  }
  if (source_type == TypeId::Variant) return false;
  if (is_numeric(source_type) && is_numeric(target_type))
    return source_type != TypeId::Decimal || !is_floating(target_type)
               ? get_wider_numeric_type(source_type, target_type, false) == target_type
               : false;
  if (source_type == TypeId::Time && target_type == TypeId::Time)
    return source_type.precision() <= target_type.precision();
  return target_type == TypeId::String || (is_datetime(source_type) && is_timestamp(target_type));
}

DataType to_decimal_type(const DataType& type) {
  return is_integral(type) ? DataType::decimal(get_type_info(type).decimal_precision, 0) : type;
}

DataType make_adjusted_decimal(int precision, int scale) {
  if (precision <= kMaxPrecision) return DataType::decimal(precision, scale);
  return DataType::decimal(kMaxPrecision, std::max(kMaxPrecision - (precision - scale), std::min(scale, 6)));
}

DataType make_bounded_decimal(int precision, int scale) {
  return DataType::decimal(std::min(precision, kMaxPrecision), std::min(scale, kMaxPrecision));
}

}  // namespace tenon
