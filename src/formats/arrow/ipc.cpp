#include "formats/arrow/ipc.hpp"
#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/compression.h>
#include <fmt/format.h>
#include <algorithm>
#include <map>
#include "casts/cast.hpp"
#include "common/arrow_status.hpp"
#include "common/errors.hpp"
#include "common/settings.hpp"
#include "common/strings.hpp"
#include "formats/arrow/convert.hpp"
#include "vector/arrow_memory.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

class StringStream : public arrow::io::OutputStream {
 public:
  using arrow::io::OutputStream::Write;
  arrow::Status Write(const void* data, std::int64_t size) override {
    bytes.append(static_cast<const char*>(data), static_cast<std::size_t>(size));
    return arrow::Status::OK();
  }
  arrow::Result<std::int64_t> Tell() const override { return std::ssize(bytes); }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  std::string bytes;
};

DataType deduplicate_field_names(const DataType& type) {
  if (!is_nested(type)) return type;
  std::vector<StructField> fields = type.fields();
  std::map<std::string, int> name_counts;
  for (StructField& field : fields) {
    field.dataType = deduplicate_field_names(field.dataType);
    if (std::ranges::count(type.fields(), field.name, &StructField::name) > 1)
      field.name += fmt::format("_{}", name_counts[field.name]++);
  }
  return type.withFields(std::move(fields));
}

std::size_t estimate_vector_size(const Vector& values) {
  std::size_t byte_count = values.size * get_byte_width(values.type);
  if (is_stored_as_string(values.type)) {
    for (std::size_t row = 0; row < values.size; ++row) byte_count += values.at<StringView>(row).size();
  } else if (is_nested(values.type)) {
    const Vector flat = flatten(values);
    for (const Vector& child : *flat.children)
      byte_count += estimate_vector_size(
          flat.type == TypeId::Struct ? child : take(child, get_collection_entries(flat).child_indices));
  }
  return byte_count;
}

}  // namespace

std::size_t estimate_ipc_size(const Batch& batch) {
  std::size_t byte_count = 0;
  for (const Vector& column : batch.columns) byte_count += estimate_vector_size(column);
  return byte_count;
}

std::vector<Batch> split_by_ipc_size(const Batch& batch, std::size_t max_bytes) {
  if (batch.row_count <= 1 || estimate_ipc_size(batch) <= max_bytes) return {batch};
  const std::size_t middle = batch.row_count / 2;
  std::vector<Batch> slices = split_by_ipc_size(batch.slice(0, middle), max_bytes);
  std::ranges::move(split_by_ipc_size(batch.slice(middle, batch.row_count - middle), max_bytes),
                    std::back_inserter(slices));
  return slices;
}

std::string write_ipc(const StructType& schema, std::span<const Batch> batches, const std::string& time_zone,
                      bool use_compression) {
  StructType renamed = schema;
  for (StructField& field : renamed.fields) field.dataType = deduplicate_field_names(field.dataType);
  const std::shared_ptr<arrow::Schema> arrow_schema = to_arrow_schema(renamed, time_zone);
  StringStream out;
  arrow::ipc::IpcWriteOptions options{.memory_pool = get_arrow_memory_pool(), .use_threads = false};
  if (use_compression) options.codec = unwrap(arrow::util::Codec::Create(arrow::Compression::LZ4_FRAME));
  const auto writer = unwrap(arrow::ipc::MakeStreamWriter(&out, arrow_schema, options));
  for (const Batch& batch : batches) {
    const std::shared_ptr<arrow::RecordBatch> converted = to_arrow(batch, arrow_schema);
    std::int64_t size = 0;
    check_arrow_status(arrow::ipc::GetRecordBatchSize(*converted, &size));
    out.bytes.reserve(out.bytes.size() + static_cast<std::size_t>(size) + 4096);
    check_arrow_status(writer->WriteRecordBatch(*converted));
  }
  check_arrow_status(writer->Close());
  return std::move(out.bytes);
}

IpcTable read_ipc(std::string_view bytes, BufferOwner owner, const std::optional<StructType>& schema) {
  const auto reader = unwrap(arrow::ipc::RecordBatchStreamReader::Open(
      std::make_shared<arrow::io::BufferReader>(make_arrow_buffer(bytes.data(), bytes.size(), std::move(owner))),
      {.memory_pool = get_arrow_memory_pool(), .use_threads = false}));
  const StructType stream_schema = from_arrow_schema(*reader->schema());
  IpcTable table{schema.value_or(stream_schema), from_arrow(*reader, stream_schema)};
  if (stream_schema.fields.size() != table.schema.fields.size())
    throw_error("STRUCT_ARRAY_LENGTH_MISMATCH", "The data has {} columns, but its schema has {}.",
                stream_schema.fields.size(), table.schema.fields.size());
  static const Settings settings;
  for (Batch& batch : table.batches) {
    for (std::size_t i = 0; i < batch.columns.size(); ++i) {
      const StructField& field = table.schema.fields[i];
      Vector& column = batch.columns[i];
      // Arrow's types do not record the start and end fields of an interval.
      const bool can_reinterpret = has_same_structure(column.type, field.dataType) ||
                                   (is_interval(column.type) && column.type.id() == field.dataType.id());
      column =
          can_reinterpret ? column.reinterpret_type(field.dataType) : cast_vector(column, field.dataType, settings);
      if (!field.nullable && column.validity && std::memchr(get_flat_validity(column).as<char>(), 0, column.size))
        throw_error("NOT_NULL_ASSERT_VIOLATION", "The column {} contains a NULL, but is not nullable.",
                    quote_identifier(field.name));
    }
  }
  return table;
}

}  // namespace tenon
