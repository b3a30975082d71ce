#include "vector/batch_serializer.hpp"

#include "vector/gather.hpp"

namespace tenon {
namespace {

constexpr std::size_t kAlignment = 16;

struct ColumnHeader {
  /// The physical row count, which is 1 for a constant.
  std::uint64_t row_count;
  std::uint64_t string_bytes : 62;
  std::uint64_t is_constant : 1;
  std::uint64_t has_validity : 1;
};

std::size_t align_size(std::size_t byte_count) { return (byte_count + kAlignment - 1) / kAlignment * kAlignment; }

/// Writes flat columns, each followed by its children. Child entries that no row references are dropped.
class BatchSerializer {
 public:
  void add(const Vector& encoded) {
    Vector column = flatten(encoded.is_constant() ? encoded.slice(0, 1) : encoded);
    ColumnHeader header{column.size, 0, encoded.is_constant(), static_cast<bool>(column.validity)};
    std::size_t string_bytes = 0;
    for (const StringView& text :
         std::span(column.data<StringView>(), is_stored_as_string(column.type) ? column.size : 0))
      string_bytes += text.is_inline() ? 0 : text.size();
    header.string_bytes = string_bytes;
    const bool is_collection = get_physical_type(column.type) == PhysicalType::List;
    const CollectionEntries entries = is_collection ? get_collection_entries(column) : CollectionEntries{};
    if (is_collection) column.values = entries.ranges.buffer();
    byte_count_ += sizeof(ColumnHeader) + align_size(column.size * get_byte_width(column.type)) +
                   align_size(string_bytes) + (column.validity ? align_size(column.size) : 0);
    columns_.emplace_back(header, column);
    for (std::size_t i = 0; i < column.type.fields().size(); ++i)
      add(is_collection ? take(column.child(i), entries.child_indices) : column.child(i));
  }

  PaddedBytes finish(std::size_t row_count) const {
    const Buffer serialized(byte_count_);
    char* next = serialized.as<char>();
    const auto write_aligned = [&](const void* data, std::size_t byte_count) {
      std::copy_n(static_cast<const char*>(data), byte_count, next);
      std::fill(next + byte_count, next + align_size(byte_count), 0);
      return std::exchange(next, next + align_size(byte_count));
    };
    write_aligned(&row_count, sizeof(row_count));
    for (const auto& [header, column] : columns_) {
      write_aligned(&header, sizeof(header));
      if (column.validity) write_aligned(column.valid(), column.size);
      write_aligned(column.data<char>(), column.size * get_byte_width(column.type));
      if (header.string_bytes == 0) continue;
      char* const end = next + align_size(header.string_bytes);
      for (const StringView& text : std::span(column.data<StringView>(), column.size)) {
        if (!text.is_inline()) next = std::copy_n(text.data(), text.size(), next);
      }
      std::fill(std::exchange(next, end), end, 0);
    }
    return {{serialized.as<char>(), byte_count_}, serialized};
  }

 private:
  std::vector<std::pair<ColumnHeader, Vector>> columns_;
  std::size_t byte_count_ = kAlignment;
};

Vector deserialize_column(Buffer& next, const DataType& type) {
  const auto read_aligned = [&](std::size_t byte_count) {
    return std::exchange(next, next.slice(align_size(byte_count)));
  };
  const auto header = load<ColumnHeader>(read_aligned(sizeof(ColumnHeader)).as<char>());
  Vector column{
      .type = type, .encoding = header.is_constant ? Encoding::Constant : Encoding::Flat, .size = header.row_count};
  if (header.has_validity) column.validity = read_aligned(column.size);
  column.values = read_aligned(column.size * get_byte_width(type));
  if (header.string_bytes > 0) {
    column.string_owner = next.owner();
    const char* bytes = read_aligned(header.string_bytes).as<char>();
    for (StringView& text : std::span(column.data<StringView>(), column.size)) {
      if (!text.is_inline()) text = StringView({std::exchange(bytes, bytes + text.size()), text.size()});
    }
  }
  if (!is_nested(type)) return column;
  std::vector<Vector> children;
  for (const StructField& field : type.fields()) children.push_back(deserialize_column(next, field.dataType));
  column.children = std::make_shared<const std::vector<Vector>>(std::move(children));
  return column;
}

std::size_t estimate_value_bytes(const Vector& column, std::size_t row) {
  if (is_stored_as_string(column.type))
    return sizeof(StringView) + (column.at<StringView>(row).is_inline() ? 0 : column.at<StringView>(row).size());
  std::size_t byte_count = get_byte_width(column.type);
  if (!is_nested(column.type) || column.is_null(row)) return byte_count;
  const IndexRange range = column.get_child_range(row);
  for (const Vector& child : *column.children)
    byte_count += range.size == 0 ? 0 : range.size * estimate_value_bytes(child, range.offset);
  return byte_count;
}

}  // namespace

PaddedBytes serialize_batch(const Batch& batch) {
  BatchSerializer serializer;
  for (const Vector& column : batch.columns) serializer.add(column);
  return serializer.finish(batch.row_count);
}

Batch deserialize_batch(const Buffer& bytes, std::span<const DataType> types) {
  Batch batch{load<std::size_t>(bytes.as<char>())};
  Buffer next = bytes.slice(kAlignment);
  batch.columns.reserve(types.size());
  for (const DataType& type : types) batch.columns.emplace_back(deserialize_column(next, type)).size = batch.row_count;
  return batch;
}

Batch compact_batch(const Batch& batch) { return deserialize_batch(serialize_batch(batch).buffer, get_types(batch)); }

std::size_t estimate_byte_size(const Batch& batch) {
  std::size_t byte_count = sizeof(Batch) + batch.columns.size() * sizeof(Vector);
  for (const Vector& column : batch.columns) {
    const std::size_t sample_count =
        std::min<std::size_t>(batch.row_count, is_stored_as_string(column.type) || is_nested(column.type) ? 8 : 1);
    for (std::size_t i = 0; i < sample_count; ++i)
      byte_count += estimate_value_bytes(column, i * batch.row_count / sample_count) * batch.row_count / sample_count;
  }
  return byte_count;
}

std::vector<DataType> get_types(const Batch& batch) {
  std::vector<DataType> types;
  types.reserve(batch.columns.size());
  for (const Vector& column : batch.columns) types.push_back(column.type);
  return types;
}

}  // namespace tenon
