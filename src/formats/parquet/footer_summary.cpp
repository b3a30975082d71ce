#include "formats/parquet/footer_summary.hpp"

#include <parquet/exception.h>

#include "common/errors.hpp"
#include "filesystem/storage.hpp"
#include "formats/parquet/footer_reader.hpp"
#include "formats/parquet/statistics.hpp"
#include "types/type_info.hpp"
#include "vector/builder.hpp"
#include "vector/compare.hpp"

namespace tenon {
namespace {

std::shared_ptr<parquet::FileMetaData> read_footer_at(const std::filesystem::path& path, const Settings& settings) try {
  return read_footer(open_input(path, settings));
} catch (const parquet::ParquetException& error) {
  throw_error("FAILED_READ_FILE.CANNOT_READ_FILE_FOOTER", "Cannot read the footer of {}: {}", path.native(),
              error.what());
}

/// Each argument has a minimum and a maximum.
Vector merge_chunk_bounds(const Vector& left, const Vector& right) {
  VectorBuilder bounds(left.type, 2);
  bounds.append_from(compare_values(left, 0, right, 0) <= 0 ? left : right, 0);
  bounds.append_from(compare_values(left, 1, right, 1) >= 0 ? left : right, 1);
  return bounds.finish();
}

void add_footer_statistics(const parquet::FileMetaData& metadata, const ColumnMapping& mapping,
                           const std::vector<std::string>& path, std::vector<FileColumnStatistics>& output) {
  if (mapping.error) std::rethrow_exception(mapping.error);
  if (mapping.type == TypeId::Struct) {
    for (std::size_t i = 0; i < mapping.children.size(); ++i) {
      std::vector<std::string> child_path = path;
      child_path.push_back(mapping.type.fields()[i].name);
      add_footer_statistics(metadata, ColumnMapping{mapping.children[i]}, child_path, output);
    }
    return;
  }
  FileColumnStatistics statistics{.path = path};
  bool has_bounds = !is_floating(mapping.type);
  for (int i = 0; i < metadata.num_row_groups(); ++i) {
    const std::unique_ptr<parquet::RowGroupMetaData> row_group = metadata.RowGroup(i);
    const ValueStatistics totals = ChunkStatistics(metadata, *row_group, mapping).get_totals();
    if (!totals.null_count) return;
    statistics.null_count += *totals.null_count;
    if (totals.null_count == totals.row_count) continue;
    has_bounds = has_bounds && totals.min_max;
    if (has_bounds)
      statistics.min_max = merge_chunk_bounds(statistics.min_max.value_or(*totals.min_max), *totals.min_max);
  }
  if (!has_bounds) statistics.min_max.reset();
  output.push_back(std::move(statistics));
}

}  // namespace

DataType read_parquet_row_type(const std::filesystem::path& path, const Settings& settings) {
  const std::shared_ptr<parquet::FileMetaData> metadata = read_footer_at(path, settings);
  return FileSchema(*metadata).infer_row_type({Options(), settings});
}

WrittenFile read_parquet_statistics(const std::filesystem::path& path, const StructType& schema,
                                    const Settings& settings) {
  const std::shared_ptr<parquet::FileMetaData> metadata = read_footer_at(path, settings);
  const FileSchema file_schema(*metadata);
  const ParquetReadOptions options(Options(), settings);
  WrittenFile file{.path = path, .row_count = static_cast<std::size_t>(metadata->num_rows())};
  for (const StructField& column : schema.fields) {
    add_footer_statistics(*metadata, map_column(file_schema, column, column.dataType, options, settings), {column.name},
                          file.statistics);
  }
  return file;
}

}  // namespace tenon
