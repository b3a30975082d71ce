#include <algorithm>
#include <set>

#include "common/errors.hpp"
#include "common/json_text.hpp"
#include "common/strings.hpp"
#include "connectors/delta/log/partition_values.hpp"
#include "connectors/delta/log/paths.hpp"
#include "connectors/delta/maintenance/maintenance.hpp"
#include "connectors/delta/write/file_statistics.hpp"
#include "connectors/delta/write/schema_evolution.hpp"
#include "connectors/delta/write/transaction.hpp"
#include "connectors/directory/listing.hpp"
#include "connectors/directory/table_partitions.hpp"
#include "filesystem/file_system.hpp"
#include "formats/parquet/footer_summary.hpp"
#include "runtime/parallel.hpp"

namespace tenon::delta {
namespace {

/// Builds the metadata and the actions of a directory of Parquet files.
class ParquetConverter {
 public:
  ParquetConverter(const ParquetSource& source, const Settings& settings)
      : source_(source),
        settings_(settings),
        table_path_(normalize_table_path(source.definition.location)),
        listing_(list_root_files({{.path = table_path_}}, Options(), source.definition.schema, settings)),
        partition_columns_(get_partition_column_names(source.definition)) {
    select_files();
    check_partition_columns();
    infer_data_schema();
  }

  Metadata make_metadata() const {
    StructType schema = data_schema_;
    for (const StructField& column : source_.definition.schema.fields) {
      if (is_partition_column(column)) schema.fields.push_back(column);
    }
    return {.description = source_.definition.comment,
            .schema_string = format_schema(schema),
            .partition_columns = partition_columns_,
            .configuration = source_.definition.properties};
  }

  /// `statistics` may be null.
  std::vector<AddFile> make_actions(const StatisticsFormatter* statistics) const {
    std::vector<AddFile> actions(file_indices_.size());
    parallel_for(get_thread_count(), actions.size(),
                 [&](std::size_t i) { actions[i] = make_action(file_indices_[i], statistics); });
    return actions;
  }

 private:
  std::size_t get_thread_count() const { return std::max(settings_.thread_count, kConcurrentRequestCount); }

  bool is_partition_column(const StructField& column) const {
    return std::ranges::any_of(partition_columns_,
                               [&](const std::string& name) { return equals_ignoring_case(name, column.name); });
  }

  /// A table in a catalog has only the files of its registered partitions.
  void select_files() {
    std::set<std::string> table_files(source_.table_files.begin(), source_.table_files.end());
    for (std::size_t i = 0; i < listing_.files.size(); ++i) {
      if (!source_.table_name || table_files.erase(get_absolute_path(listing_.files[i]))) file_indices_.push_back(i);
    }
    if (!table_files.empty()) {
      throw_error("DELTA_OPERATION_NOT_ALLOWED", "Cannot convert the table, since its file {} is outside {}.",
                  *table_files.begin(), table_path_.native());
    }
    if (file_indices_.empty())
      throw_error("DELTA_EMPTY_DIRECTORY", "No file found in the directory {}.", table_path_.native());
  }

  void check_partition_columns() const {
    const std::vector<std::string> found_columns = listing_.partition_schema.fieldNames();
    if (std::ranges::equal(found_columns, partition_columns_, equals_ignoring_case)) return;
    throw_error(found_columns.size() == partition_columns_.size()
                    ? "DELTA_UNEXPECTED_PARTITION_COLUMN_FROM_FILE_NAME"
                    : "DELTA_UNEXPECTED_NUM_PARTITION_COLUMNS_FROM_FILE_NAME",
                "Expecting {} partition column(s): [{}], but found {} partition column(s): [{}] in the path {}. "
                "Declare them with PARTITIONED BY.",
                partition_columns_.size(), join_strings(partition_columns_, ", "), found_columns.size(),
                join_strings(found_columns, ", "), listing_.files[0].native());
  }

  void infer_data_schema() {
    if (source_.table_name) {
      data_schema_ = source_.definition.schema;
    } else {
      std::vector<DataType> row_types(listing_.files.size());
      parallel_for(get_thread_count(), row_types.size(),
                   [&](std::size_t i) { row_types[i] = read_parquet_row_type(listing_.files[i], settings_); });
      const auto duplicates = std::ranges::unique(row_types);
      row_types.erase(duplicates.begin(), duplicates.end());
      for (const DataType& row_type : row_types)
        data_schema_ = evolve_schema(data_schema_, StructType(row_type.fields()), {}, settings_);
    }
    std::erase_if(data_schema_.fields, [&](const StructField& column) { return is_partition_column(column); });
  }

  AddFile make_action(std::size_t file_index, const StatisticsFormatter* statistics) const {
    const std::filesystem::path& path = listing_.files[file_index];
    const std::optional<FileVersion> version = get_file_version(path, settings_);
    if (!version) throw_error("DELTA_FILE_NOT_FOUND", "The file {} was removed during the conversion.", path.native());
    AddFile action{.path = encode_path(get_absolute_path(path).substr(table_path_.native().size() + 1)),
                   .size = static_cast<std::int64_t>(version->size),
                   .modification_time = get_modification_micros(*version) / 1000};
    for (std::size_t i = 0; i < partition_columns_.size(); ++i)
      action.partition_values[partition_columns_[i]] = format_partition_value(listing_.partition_values[i], file_index);
    if (statistics) {
      const WrittenFile file = read_parquet_statistics(path, data_schema_, settings_);
      action.stats = statistics->format(file.row_count, file.statistics);
    }
    return action;
  }

  const ParquetSource& source_;
  const Settings& settings_;
  std::filesystem::path table_path_;
  Listing listing_;
  std::vector<std::string> partition_columns_;
  /// Indices into the listing.
  std::vector<std::size_t> file_indices_;
  StructType data_schema_;
};

}  // namespace

void convert_to_delta(const ParquetSource& source, bool collects_statistics, const QueryRunner& runner) {
  const Settings& settings = runner.get_settings();
  const ParquetConverter converter(source, settings);
  Transaction transaction(normalize_table_path(source.definition.location), runner);
  transaction.define_table(converter.make_metadata());
  const Metadata& metadata = transaction.get_metadata();
  if (get_column_mapping_mode(transaction.get_protocol(), metadata) != ColumnMappingMode::None) {
    throw_error("DELTA_CONVERSION_UNSUPPORTED_COLUMN_MAPPING",
                "A table cannot be converted with {} set. Set it after the conversion.", kColumnMappingModeProperty);
  }
  const StatisticsFormatter statistics(metadata, transaction.get_protocol(), settings);
  std::vector<AddFile> files = converter.make_actions(collects_statistics ? &statistics : nullptr);
  OperationSummary summary{.name = "CONVERT",
                           .parameters = {{"numFiles", std::to_string(files.size())},
                                          {"partitionedBy", to_json_string_array(metadata.partition_columns)},
                                          {"collectStats", to_json_boolean(collects_statistics)},
                                          {"sourceFormat", "parquet"}},
                           .metrics = {{"numConvertedFiles", std::ssize(files)}}};
  if (source.table_name) summary.parameters["catalogTable"] = *source.table_name;
  for (AddFile& file : files) transaction.add_file(std::move(file));
  transaction.commit(summary);
}

}  // namespace tenon::delta
