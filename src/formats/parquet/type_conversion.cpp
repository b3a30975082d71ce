#include "formats/parquet/type_conversion.hpp"

#include "casts/cast.hpp"
#include "casts/coercion.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "types/user_defined_types.hpp"
#include "vector/gather.hpp"
#include "vector/text/format.hpp"

namespace tenon {
namespace {

/// Returns the number of fields if none matches. An exact match is preferred.
std::size_t find_field_index(const DataType& type, const std::string& name, const Settings& settings) {
  const std::vector<StructField>& fields = type.fields();
  auto found = std::ranges::find(fields, name, &StructField::name);
  if (found == fields.end())
    found =
        std::ranges::find_if(fields, [&](const StructField& field) { return settings.is_same_name(field.name, name); });
  return static_cast<std::size_t>(found - fields.begin());
}

bool is_decimal_widening(const DataType& from, const DataType& to) {
  return to.scale() >= from.scale() && to.precision() - to.scale() >= from.precision() - from.scale();
}

bool is_readable_as_decimal(const parquet::ColumnDescriptor& column, const DataType& file_type, const DataType& type) {
  if (file_type == TypeId::Decimal) return is_decimal_widening(file_type, type);
  const parquet::LogicalType& logical = *column.logical_type();
  const bool is_signed_integer =
      logical.is_none() || (logical.is_int() && logical.sort_order() == parquet::SortOrder::SIGNED);
  const DataType& physical = column.physical_type() == parquet::Type::INT32 ? IntegerType : LongType;
  return is_integral(file_type) && is_signed_integer && is_decimal_widening(to_decimal_type(physical), type);
}

[[noreturn]] void throw_inexact_value(const Vector& values, std::size_t row, const DataType& type) {
  throw_error("FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH", "The {} value {} cannot be read as {} exactly.",
              values.type.sql(), format_value(values, row), type.sql());
}

void check_exact_in_double(const Vector& longs) {
  for (std::size_t row = 0; row < longs.size; ++row) {
    const std::int64_t value = longs.at<std::int64_t>(row);
    if (!longs.is_null(row) && static_cast<int128>(static_cast<double>(value)) != value)
      throw_inexact_value(longs, row, DoubleType);
  }
}

Vector cast_checked(const Vector& values, const DataType& type, const Settings& settings) {
  if (values.type == type) return values;
  if (values.type == TypeId::Long && type == TypeId::Double) check_exact_in_double(values);
  const bool may_overflow = !can_up_cast(values.type, type);
  Vector result = cast_vector(values, type, settings, may_overflow);
  for (std::size_t row = 0; may_overflow && row < values.size; ++row) {
    if (result.is_null(row) && !values.is_null(row)) throw_inexact_value(values, row, type);
  }
  return result;
}

}  // namespace

DataType merge_file_types(const DataType& left, const DataType& right, std::string_view name, bool allows_widening,
                          const Settings& settings) {
  if (left == right || right == TypeId::Null) return left;
  if (left == TypeId::Null) return right;
  if (is_user_defined(left) && have_same_user_class(left, right)) return left;
  if (is_nested(left) && left.id() == right.id()) {
    std::vector<StructField> fields = left.fields();
    for (std::size_t i = 0; i < right.fields().size(); ++i) {
      const std::size_t index = left == TypeId::Struct ? find_field_index(left, right.fields()[i].name, settings) : i;
      if (index == left.fields().size()) {
        fields.push_back(right.fields()[i]);
      } else {
        fields[index].dataType =
            merge_file_types(fields[index].dataType, right.child(i), fields[index].name, allows_widening, settings);
      }
    }
    return left.withFields(std::move(fields));
  }
  if (allows_widening || (left == TypeId::Decimal && right == TypeId::Decimal && left.scale() == right.scale())) {
    for (const DataType& wider_type :
         {find_wider_type_without_string_promotion(left, right, settings).value_or(NullType), DoubleType}) {
      if (is_lossless_widening(left, wider_type) && is_lossless_widening(right, wider_type)) return wider_type;
    }
  }
  throw_error("CANNOT_MERGE_SCHEMAS", "The column {} is \"{}\" in one file and \"{}\" in another.",
              quote_identifier(name), left.sql(), right.sql());
}

bool is_readable_as(const parquet::ColumnDescriptor& column, const DataType& file_type, const DataType& type) {
  if (file_type == type || file_type == TypeId::Null) return true;
  if (type == TypeId::Decimal) return is_readable_as_decimal(column, file_type, type);
  // Spark would return the unscaled value of a decimal, which is a wrong answer.
  if (file_type == TypeId::Decimal && file_type.scale() != 0) return false;
  switch (column.physical_type()) {
    case parquet::Type::INT32:
      return is_integral(type) || type == TypeId::Double || type == TypeId::Date || type == TypeId::YearMonthInterval ||
             (file_type == TypeId::Date && type == TypeId::TimestampNtz);
    case parquet::Type::INT64: return type == TypeId::Long || type == TypeId::DayTimeInterval;
    case parquet::Type::INT96: return is_timestamp(type);
    case parquet::Type::FLOAT: return type == TypeId::Double;
    default: return false;
  }
}

bool is_lossless_widening(const DataType& from, const DataType& to) {
  if (to == TypeId::Float && is_integral(from)) return from == TypeId::Byte || from == TypeId::Short;
  return from == to || (!is_string_or_binary(to) && can_up_cast(from, to));
}

Vector convert_leaf_values(const Vector& values, const DataType& type, const Settings& settings) {
  if (values.type == type) return values;
  if (values.type == TypeId::Timestamp && type == TypeId::TimestampNtz) return values.reinterpret_type(type);
  if (is_datetime(values.type) && is_timestamp(type)) return cast_vector(flatten(values), type, settings);
  // The other conversions go through the integers that dates, timestamps and intervals are stored as.
  const auto get_number_type = [](const DataType& logical) {
    if (is_numeric(logical)) return logical;
    return get_physical_type(logical) == PhysicalType::Int32 ? IntegerType : LongType;
  };
  const Vector numbers = flatten(values).reinterpret_type(get_number_type(values.type));
  return cast_checked(numbers, get_number_type(type), settings).reinterpret_type(type);
}

}  // namespace tenon
