#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/util/bitmap_builders.h>
#include <arrow/util/key_value_metadata.h>

#include <arrow/record_batch.h>
#include "common/arrow_status.hpp"
#include "formats/arrow/convert.hpp"
#include "formats/arrow/variant_type.hpp"
#include "vector/arrow_memory.hpp"
#include "vector/gather.hpp"
#include "vector/variant/variant_parts.hpp"

namespace tenon {
namespace {

template <class T>
std::shared_ptr<arrow::Buffer> share_buffer(const TypedBuffer<T>& values) {
  return make_arrow_buffer(values.data(), values.size() * sizeof(T), values.buffer().owner());
}

std::shared_ptr<arrow::Buffer> to_bits(const std::uint8_t* bytes, std::size_t size) {
  return unwrap(arrow::internal::BytesToBits({bytes, size}, get_arrow_memory_pool()));
}

template <class GetSize>
TypedBuffer<std::int32_t> compute_offsets(const Vector& vector, GetSize get_size) {
  TypedBuffer<std::int32_t> offsets(vector.size + 1, 0);
  for (std::size_t row = 0; row < vector.size; ++row) {
    if (__builtin_add_overflow(offsets[row], vector.is_null(row) ? 0 : get_size(row), &offsets[row + 1])) {
      throw_error("EXCEED_LIMIT_LENGTH", "One batch has more than 2 GiB in a column. Lower spark.tenon.batchRows.");
    }
  }
  return offsets;
}

std::shared_ptr<arrow::DataType> to_arrow_type(const DataType& type, const std::string& time_zone) {
  const arrow::FieldVector fields =
      is_nested(type) ? to_arrow_schema(StructType(type.fields()), time_zone)->fields() : arrow::FieldVector{};
  switch (type.id()) {
    case TypeId::Null: return arrow::null();
    case TypeId::Boolean: return arrow::boolean();
    case TypeId::Byte: return arrow::int8();
    case TypeId::Short: return arrow::int16();
    case TypeId::Integer: return arrow::int32();
    case TypeId::Long: return arrow::int64();
    case TypeId::Float: return arrow::float32();
    case TypeId::Double: return arrow::float64();
    case TypeId::Decimal: return arrow::decimal128(type.precision(), type.scale());
    case TypeId::String: return arrow::utf8();
    case TypeId::Binary: return arrow::binary();
    case TypeId::Variant: return make_variant_arrow_type();
    case TypeId::Date: return arrow::date32();
    case TypeId::Timestamp: return arrow::timestamp(arrow::TimeUnit::MICRO, time_zone);
    case TypeId::TimestampNtz: return arrow::timestamp(arrow::TimeUnit::MICRO);
    case TypeId::Time: return arrow::time64(arrow::TimeUnit::NANO);
    case TypeId::YearMonthInterval: return arrow::month_interval();
    case TypeId::DayTimeInterval: return arrow::duration(arrow::TimeUnit::MICRO);
    case TypeId::Array: return arrow::list(fields[0]);
    case TypeId::Struct: return arrow::struct_(fields);
    case TypeId::Map: return arrow::map(fields[0]->type(), fields[1]);
    default: throw_error("UNSUPPORTED_DATATYPE", "The type {} cannot be exported.", type.sql());
  }
}

}  // namespace

std::shared_ptr<arrow::Schema> to_arrow_schema(const StructType& schema, const std::string& time_zone) {
  arrow::FieldVector fields;
  for (const StructField& field : schema.fields) {
    fields.push_back(arrow::field(field.name, to_arrow_type(field.dataType, time_zone),
                                  field.nullable || field.dataType == TypeId::Null));
    if (field.dataType == TypeId::Time) {
      fields.back() = fields.back()->WithMetadata(
          arrow::key_value_metadata({kTimePrecisionKey}, {std::to_string(field.dataType.precision())}));
    }
  }
  return arrow::schema(std::move(fields));
}

std::shared_ptr<arrow::ArrayData> to_arrow(const Vector& encoded, const std::shared_ptr<arrow::DataType>& type) {
  const Vector vector = encoded.type == TypeId::Variant ? split_variants(encoded) : flatten(encoded);
  const auto length = static_cast<std::int64_t>(vector.size);
  if (vector.type == TypeId::Null) return arrow::ArrayData::Make(type, length, {nullptr}, length);
  // Arrow aborts on a map whose keys have an unknown null count, so count the NULLs.
  const std::int64_t null_count = vector.validity ? std::count(vector.valid(), vector.valid() + vector.size, 0) : 0;
  auto array = arrow::ArrayData::Make(type, length, {null_count > 0 ? to_bits(vector.valid(), vector.size) : nullptr},
                                      null_count);
  if (vector.type == TypeId::Boolean) {
    array->buffers.push_back(to_bits(vector.data<std::uint8_t>(), vector.size));
  } else if (vector.type == TypeId::Decimal) {
    const TypedBuffer<int128> values(vector.size);
    for (std::size_t row = 0; row < vector.size; ++row) values[row] = vector.is_null(row) ? 0 : vector.get_integer(row);
    array->buffers.push_back(share_buffer(values));
  } else if (is_string_or_binary(vector.type)) {
    const StringView* strings = vector.data<StringView>();
    const TypedBuffer<std::int32_t> offsets =
        compute_offsets(vector, [&](std::size_t row) { return strings[row].size(); });
    const TypedBuffer<char> bytes(static_cast<std::size_t>(offsets[vector.size]));
    for (std::size_t row = 0; row < vector.size; ++row)
      std::copy_n(strings[row].data(), offsets[row + 1] - offsets[row], bytes.data() + offsets[row]);
    array->buffers.insert(array->buffers.end(), {share_buffer(offsets), share_buffer(bytes)});
  } else if (vector.type == TypeId::Struct) {
    for (int i = 0; i < type->num_fields(); ++i)
      array->child_data.push_back(to_arrow(vector.child(static_cast<std::size_t>(i)), type->field(i)->type()));
  } else if (is_nested(vector.type)) {
    array->buffers.push_back(
        share_buffer(compute_offsets(vector, [&](std::size_t row) { return vector.data<IndexRange>()[row].size; })));
    const Vector entries =
        vector.type == TypeId::Array
            ? vector.child(0)
            : Vector::make_nested(DataType::structOf(vector.type.fields()), vector.child(0).size, {}, *vector.children);
    array->child_data.push_back(
        to_arrow(take(entries, get_collection_entries(vector).child_indices), type->field(0)->type()));
  } else {
    array->buffers.push_back(
        make_arrow_buffer(vector.data<char>(), vector.size * get_byte_width(vector.type), vector.values.owner()));
  }
  return array;
}

std::shared_ptr<arrow::RecordBatch> to_arrow(const Batch& batch, const std::shared_ptr<arrow::Schema>& schema) {
  arrow::ArrayDataVector columns;
  for (const Vector& column : batch.columns)
    columns.push_back(to_arrow(column, schema->field(static_cast<int>(columns.size()))->type()));
  return arrow::RecordBatch::Make(schema, static_cast<std::int64_t>(batch.row_count), std::move(columns));
}

}  // namespace tenon
