#include <arrow/array/data.h>
#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/binary_view_util.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/float16.h>
#include <arrow/util/key_value_metadata.h>

#include <arrow/record_batch.h>
#include "common/arrow_status.hpp"
#include "common/calendar.hpp"
#include "common/errors.hpp"
#include "common/number_parsing.hpp"
#include "common/strings.hpp"
#include "formats/arrow/convert.hpp"
#include "formats/arrow/variant_type.hpp"
#include "vector/gather.hpp"
#include "vector/text/time_of_day.hpp"
#include "vector/variant/variant_parts.hpp"

namespace tenon {
namespace {

using ArrayDataPtr = std::shared_ptr<arrow::ArrayData>;
using ArrowTypeId = arrow::Type;

Buffer bits_to_bytes(const std::uint8_t* bits, std::int64_t offset, std::int64_t length) {
  const TypedBuffer<bool> bytes(static_cast<std::size_t>(length));
  for (std::int64_t i = 0; i < length; ++i)
    bytes[static_cast<std::size_t>(i)] = arrow::bit_util::GetBit(bits, static_cast<std::uint64_t>(offset + i));
  return bytes.buffer();
}

template <class GetValue>
Vector generate_vector(const DataType& type, const ArrayDataPtr& array, GetValue get_value) {
  const TypedBuffer<decltype(get_value(0))> values(static_cast<std::size_t>(array->length));
  for (std::size_t row = 0; row < values.size(); ++row) values[row] = get_value(row);
  Vector result = Vector::make_flat(type, values);
  if (is_string_or_binary(type)) result.string_owner = array;
  return result;
}

template <class From, class To>
Vector widen_values(const DataType& type, const ArrayDataPtr& array) {
  return generate_vector(type, array, [values = array->GetValues<From>(1)](std::size_t row) {
    return static_cast<To>(load<From>(values + row));
  });
}

Vector share_values(const DataType& type, const ArrayDataPtr& array) {
  const std::size_t width = get_byte_width(type);
  const auto* values = array->GetValues<char>(1, array->offset * static_cast<std::int64_t>(width));
  const auto size = static_cast<std::size_t>(array->length);
  if (reinterpret_cast<std::uintptr_t>(values) % width == 0)
    return {.type = type, .size = size, .values = Buffer(array, values)};
  Vector aligned = Vector::allocate(type, size);
  std::copy_n(values, size * width, aligned.data<char>());
  return aligned;
}

template <class Offset>
Vector from_binary(const DataType& type, const ArrayDataPtr& array) {
  const auto* offsets = array->GetValues<Offset>(1);
  const char* bytes = array->GetValues<char>(2, 0);
  return generate_vector(type, array, [&](std::size_t row) {
    const auto size = static_cast<std::size_t>(offsets[row + 1] - offsets[row]);
    if constexpr (sizeof(Offset) > 4) check_string_size(size);
    return offsets[row] + std::int64_t{StringView::kInlineSize} <= offsets[array->length]
               ? StringView::from_padded(bytes + offsets[row], size)
               : StringView({bytes + offsets[row], size});
  });
}

Vector from_time(const DataType& type, const ArrayDataPtr& array, arrow::TimeUnit::type unit,
                 const std::uint8_t* valid) {
  if (unit == arrow::TimeUnit::MICRO || type == TypeId::Long) return share_values(type, array);
  return generate_vector(type, array, [=, values = array->GetValues<std::int64_t>(1)](std::size_t row) {
    std::int64_t micros = values[row] / 1000;
    const bool is_lossy =
        unit == arrow::TimeUnit::NANO
            ? values[row] % 1000 != 0
            : __builtin_mul_overflow(values[row], unit == arrow::TimeUnit::MILLI ? 1000 : kMicrosPerSecond, &micros);
    if (is_lossy && (!valid || valid[row]))
      throw_error("UNSUPPORTED_DATATYPE", "The time value {} cannot be converted to microseconds without loss.",
                  values[row]);
    return micros;
  });
}

/// As an integer `type`, the values keep their unit.
template <class T>
Vector from_time_of_day(const DataType& type, const ArrayDataPtr& array, const std::uint8_t* valid) {
  if (type != TypeId::Time) return share_values(type, array);
  constexpr std::int64_t kNanosByUnit[] = {kNanosPerSecond, kNanosPerMilli, kNanosPerMicro, 1};
  const std::int64_t unit = kNanosByUnit[static_cast<const arrow::TimeType&>(*array->type).unit()];
  return generate_vector(type, array, [=, values = array->GetValues<T>(1)](std::size_t row) -> std::int64_t {
    if (valid && !valid[row]) return 0;
    return truncate_time_of_day(to_time_of_day(load<T>(values + row), unit), get_time_unit(type));
  });
}

Vector from_decimal(const DataType& type, const ArrayDataPtr& array) {
  const int width = array->type->byte_width();
  const char* bytes = array->GetValues<char>(1, array->offset * width);
  return visit_decimal(type, [&]<class T>(T) {
    return generate_vector(type, array, [=](std::size_t row) -> T {
      const char* value = bytes + row * static_cast<std::size_t>(width);
      return width == 4 ? load<std::int32_t>(value) : width == 8 ? load<std::int64_t>(value) : load<T>(value);
    });
  });
}

template <class Offset>
Vector from_list(const DataType& type, const ArrayDataPtr& array) {
  const ArrayDataPtr& entries = array->child_data[0];
  check_row_count(static_cast<std::size_t>(entries->length));
  const auto fixed_size = array->type->id() == ArrowTypeId::FIXED_SIZE_LIST
                              ? static_cast<const arrow::FixedSizeListType&>(*array->type).list_size()
                              : 0;
  const Offset* offsets = array->type->id() == ArrowTypeId::FIXED_SIZE_LIST ? nullptr : array->GetValues<Offset>(1);
  const Vector spans = generate_vector(type, array, [&](std::size_t row) {
    return offsets
               ? IndexRange{static_cast<RowIndex>(offsets[row]), static_cast<RowIndex>(offsets[row + 1] - offsets[row])}
               : IndexRange{static_cast<RowIndex>((array->offset + static_cast<std::int64_t>(row)) * fixed_size),
                            static_cast<RowIndex>(fixed_size)};
  });
  return Vector::make_nested(type, spans.size, spans.values,
                             type == TypeId::Map ? *from_arrow(entries, DataType::structOf(type.fields())).children
                                                 : std::vector{from_arrow(entries, type.child(0))});
}

Vector from_dictionary(const DataType& type, const ArrayDataPtr& array) {
  const ArrayDataPtr index_array = array->Copy();
  index_array->type = static_cast<const arrow::DictionaryType&>(*array->type).index_type();
  const Vector indices = from_arrow(index_array, from_arrow_type(*index_array->type, ""));
  const Vector dictionary = from_arrow(array->dictionary, type);
  const bool stays_encoded = is_string_or_binary(type) && !dictionary.validity && dictionary.size > 0;
  const SelectionVector dictionary_codes(indices.size);
  for (std::size_t row = 0; row < dictionary_codes.size(); ++row)
    dictionary_codes[row] = !indices.is_null(row) ? static_cast<RowIndex>(indices.get_integer(row))
                            : stays_encoded       ? 0
                                                  : kNoRow;
  return stays_encoded ? Vector::make_dictionary(std::make_shared<const std::vector<Vector>>(1, dictionary),
                                                 dictionary_codes.buffer(), dictionary_codes.size())
                       : take_or_null(dictionary, dictionary_codes);
}

Vector convert_values(const ArrayDataPtr& array, const DataType& type, const std::uint8_t* valid) {
  const auto size = static_cast<std::size_t>(array->length);
  switch (array->type->id()) {
    case ArrowTypeId::BOOL:
      return {
          .type = type, .size = size, .values = bits_to_bytes(array->buffers[1]->data(), array->offset, array->length)};
    case ArrowTypeId::UINT8: return widen_values<std::uint8_t, std::int16_t>(type, array);
    case ArrowTypeId::UINT16: return widen_values<std::uint16_t, std::int32_t>(type, array);
    case ArrowTypeId::UINT32: return widen_values<std::uint32_t, std::int64_t>(type, array);
    case ArrowTypeId::UINT64: return widen_values<std::uint64_t, int128>(type, array);
    case ArrowTypeId::HALF_FLOAT:
      return generate_vector(type, array, [&](std::size_t row) {
        return arrow::util::Float16::FromBits(array->GetValues<std::uint16_t>(1)[row]).ToFloat();
      });
    case ArrowTypeId::DATE64:
      return generate_vector(type, array, [&](std::size_t row) {
        return static_cast<std::int32_t>(floor_div(array->GetValues<std::int64_t>(1)[row], kMicrosPerDay / 1000));
      });
    case ArrowTypeId::TIMESTAMP:
      return from_time(type, array, static_cast<const arrow::TimestampType&>(*array->type).unit(), valid);
    case ArrowTypeId::TIME32: return from_time_of_day<std::int32_t>(type, array, valid);
    case ArrowTypeId::TIME64: return from_time_of_day<std::int64_t>(type, array, valid);
    case ArrowTypeId::DURATION:
      return from_time(type, array, static_cast<const arrow::DurationType&>(*array->type).unit(), valid);
    case ArrowTypeId::DECIMAL32:
    case ArrowTypeId::DECIMAL64:
    case ArrowTypeId::DECIMAL128:
    case ArrowTypeId::DECIMAL256: return from_decimal(type, array);
    case ArrowTypeId::STRING:
    case ArrowTypeId::BINARY: return from_binary<std::int32_t>(type, array);
    case ArrowTypeId::LARGE_STRING:
    case ArrowTypeId::LARGE_BINARY: return from_binary<std::int64_t>(type, array);
    case ArrowTypeId::STRING_VIEW:
    case ArrowTypeId::BINARY_VIEW:
      return generate_vector(
          type, array, [&, views = array->GetValues<arrow::BinaryViewType::c_type>(1)](std::size_t row) {
            return !valid || valid[row] ? StringView(arrow::util::FromBinaryView(views[row], array->buffers.data() + 2))
                                        : StringView();
          });
    case ArrowTypeId::FIXED_SIZE_BINARY:
      return generate_vector(type, array,
                             [width = static_cast<std::size_t>(array->type->byte_width()),
                              bytes = array->GetValues<char>(1, array->offset * array->type->byte_width())](
                                 std::size_t row) { return StringView({bytes + row * width, width}); });
    case ArrowTypeId::LIST:
    case ArrowTypeId::MAP:
    case ArrowTypeId::FIXED_SIZE_LIST: return from_list<std::int32_t>(type, array);
    case ArrowTypeId::LARGE_LIST: return from_list<std::int64_t>(type, array);
    case ArrowTypeId::DICTIONARY: return from_dictionary(type, array);
    case ArrowTypeId::STRUCT: {
      std::vector<Vector> fields;
      for (std::size_t i = 0; i < array->child_data.size(); ++i)
        fields.push_back(from_arrow(array->child_data[i]->Slice(array->offset, array->length), type.child(i)));
      return Vector::make_nested(type, size, {}, std::move(fields));
    }
    case ArrowTypeId::LIST_VIEW:
    case ArrowTypeId::LARGE_LIST_VIEW:
      throw_error("UNSUPPORTED_ARROWTYPE", "The Arrow type {} is not supported.", array->type->ToString());
    default: return share_values(type, array);
  }
}

DataType get_field_type(const arrow::Field& field, std::string_view column_name) {
  DataType type = from_arrow_type(*field.type(), column_name);
  if (type != TypeId::Time || !field.metadata()) return type;
  const auto precision = parse_integer(field.metadata()->Get(kTimePrecisionKey).ValueOr(""));
  return precision >= 0 && precision <= kMaxTimePrecision ? DataType::time(static_cast<int>(*precision)) : type;
}

}  // namespace

DataType from_arrow_type(const arrow::DataType& type, std::string_view column_name) {
  check_stack_depth();
  const auto convert_fields = [&](const arrow::DataType& parent) {
    StructType converted;
    for (const auto& field : parent.fields())
      converted.add(field->name(), get_field_type(*field, column_name), field->nullable());
    return converted.fields;
  };
  if (arrow::is_decimal(type.id()))
    return DataType::decimal(static_cast<const arrow::DecimalType&>(type).precision(),
                             static_cast<const arrow::DecimalType&>(type).scale());
  switch (type.id()) {
    case ArrowTypeId::NA: return NullType;
    case ArrowTypeId::BOOL: return BooleanType;
    case ArrowTypeId::INT8: return ByteType;
    case ArrowTypeId::UINT8:
    case ArrowTypeId::INT16: return ShortType;
    case ArrowTypeId::UINT16:
    case ArrowTypeId::INT32: return IntegerType;
    case ArrowTypeId::UINT32:
    case ArrowTypeId::INT64: return LongType;
    case ArrowTypeId::UINT64: return DataType::decimal(20, 0);
    case ArrowTypeId::HALF_FLOAT:
    case ArrowTypeId::FLOAT: return FloatType;
    case ArrowTypeId::DOUBLE: return DoubleType;
    case ArrowTypeId::STRING:
    case ArrowTypeId::LARGE_STRING:
    case ArrowTypeId::STRING_VIEW: return StringType;
    case ArrowTypeId::BINARY:
    case ArrowTypeId::LARGE_BINARY:
    case ArrowTypeId::BINARY_VIEW:
    case ArrowTypeId::FIXED_SIZE_BINARY: return BinaryType;
    case ArrowTypeId::DATE32:
    case ArrowTypeId::DATE64: return DateType;
    case ArrowTypeId::TIMESTAMP:
      return static_cast<const arrow::TimestampType&>(type).timezone().empty() ? TimestampNTZType : TimestampType;
    case ArrowTypeId::TIME32:
    case ArrowTypeId::TIME64: return TimeType;
    case ArrowTypeId::DURATION: return TypeId::DayTimeInterval;
    case ArrowTypeId::INTERVAL_MONTHS: return TypeId::YearMonthInterval;
    case ArrowTypeId::LIST:
    case ArrowTypeId::LARGE_LIST:
    case ArrowTypeId::FIXED_SIZE_LIST:
      return DataType::array(convert_fields(type)[0].dataType, type.field(0)->nullable());
    case ArrowTypeId::STRUCT:
      return is_variant_arrow_type(type) ? VariantType : DataType::structOf(convert_fields(type));
    case ArrowTypeId::MAP: {
      const std::vector<StructField> entry = convert_fields(*type.field(0)->type());
      return DataType::map(entry[0].dataType, entry[1].dataType, entry[1].nullable);
    }
    case ArrowTypeId::DICTIONARY:
      return from_arrow_type(*static_cast<const arrow::DictionaryType&>(type).value_type(), column_name);
    case ArrowTypeId::EXTENSION:
      return from_arrow_type(*static_cast<const arrow::ExtensionType&>(type).storage_type(), column_name);
    default:
      throw_error("UNSUPPORTED_ARROWTYPE", "The column {} has the type {}, which is not supported.",
                  quote_identifier(column_name), type.ToString());
  }
}

Vector from_arrow(const ArrayDataPtr& array, const DataType& type) {
  if (array->type->id() == ArrowTypeId::NA || type == TypeId::Null || array->length == 0)
    return flatten(Vector::make_null(type, static_cast<std::size_t>(array->length)));
  if (array->type->id() == ArrowTypeId::EXTENSION) {
    const ArrayDataPtr storage = array->Copy();
    storage->type = static_cast<const arrow::ExtensionType&>(*array->type).storage_type();
    return from_arrow(storage, type);
  }
  if (type == TypeId::Variant && array->type->id() == ArrowTypeId::STRUCT)
    return join_variants(from_arrow(array, get_variant_struct_type(*array->type)));
  const Buffer validity =
      array->GetNullCount() > 0 ? bits_to_bytes(array->buffers[0]->data(), array->offset, array->length) : Buffer();
  Vector result = convert_values(array, type, validity.as<std::uint8_t>());
  result.validity = intersect_validity(result.validity, validity, result.size);
  return result;
}

StructType from_arrow_schema(const arrow::Schema& schema) {
  StructType converted;
  for (const auto& field : schema.fields())
    converted.add(field->name(), get_field_type(*field, field->name()), field->nullable());
  return converted;
}

std::vector<Batch> from_arrow(arrow::RecordBatchReader& reader, const StructType& schema) {
  std::vector<Batch> batches;
  while (const std::shared_ptr<arrow::RecordBatch> record_batch = unwrap(reader.Next())) {
    check_arrow_status(record_batch->ValidateFull());
    Batch& batch = batches.emplace_back(static_cast<std::size_t>(record_batch->num_rows()));
    for (const auto& column : record_batch->column_data())
      batch.columns.push_back(from_arrow(column, schema.fields[batch.columns.size()].dataType));
  }
  return batches;
}

}  // namespace tenon
