#include "formats/file_metadata.hpp"

#include <numeric>

#include "catalog/metadata_column.hpp"
#include "vector/builder.hpp"

namespace tenon {
namespace {

constexpr const char* kRowIndexField = "row_index";

/// Hadoop writes a local path with one slash after the scheme.
std::string get_hadoop_uri(const std::string& path) {
  constexpr std::string_view kLocalPrefix = "file://";
  const std::string uri = get_encoded_uri(path);
  return uri.starts_with(kLocalPrefix) ? "file:" + uri.substr(kLocalPrefix.size()) : uri;
}

}  // namespace

StructField make_file_metadata_field(bool has_row_index) {
  std::vector<StructField> fields{
      {"file_path", StringType, false},       {"file_name", StringType, false},
      {"file_size", LongType, false},         {"file_block_start", LongType, false},
      {"file_block_length", LongType, false}, {"file_modification_time", TimestampType, false},
  };
  if (has_row_index) fields.push_back({kRowIndexField, LongType, false});
  return {.name = std::string(kMetadataColumnName),
          .dataType = DataType::structOf(std::move(fields)),
          .nullable = false,
          .metadata = std::string(kMetadataFieldMarker)};
}

Vector make_file_metadata(const DataType& type, const std::string& path, const FileVersion& version) {
  const std::string uri = get_hadoop_uri(path);
  const Vector size = Vector::make_scalar(LongType, static_cast<std::int64_t>(version.size));
  const Vector zero = Vector::make_scalar(LongType, std::int64_t{0});
  std::vector<Vector> fields{Vector::make_string_scalar(StringType, uri),
                             Vector::make_string_scalar(StringType, uri.substr(uri.rfind('/') + 1)),
                             size,
                             zero,
                             size,
                             Vector::make_scalar(TimestampType, get_modification_micros(version))};
  if (has_row_index(type)) fields.push_back(zero);
  return Vector::make_nested(type, 1, {}, std::move(fields));
}

bool has_row_index(const DataType& type) {
  return !type.fields().empty() && type.fields().back().name == kRowIndexField;
}

Vector make_row_indices(std::size_t first_row, std::size_t row_count, RowSubset rows) {
  const TypedBuffer<std::int64_t> indices(rows ? rows->size() : row_count);
  const auto first_index = static_cast<std::int64_t>(first_row);
  if (rows) {
    std::ranges::transform(*rows, indices.begin(), [first_index](RowIndex row) { return first_index + row; });
  } else {
    std::ranges::iota(indices, first_index);
  }
  return Vector::make_flat(LongType, indices);
}

Vector add_row_indices(const Vector& metadata, const Vector& row_indices) {
  std::vector<Vector> fields;
  for (const Vector& field : *metadata.children) fields.push_back(field.repeat_row(0, row_indices.size));
  fields.back() = row_indices;
  return Vector::make_nested(metadata.type, row_indices.size, {}, std::move(fields));
}

}  // namespace tenon
