#include "connectors/delta/read/change_feed.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "common/errors.hpp"
#include "common/number_parsing.hpp"
#include "connectors/delta/log/commit_times.hpp"
#include "connectors/delta/log/deletion_vector_file.hpp"
#include "connectors/delta/log/file_index.hpp"
#include "connectors/delta/log/log_listing.hpp"
#include "connectors/delta/log/partition_values.hpp"
#include "connectors/delta/log/paths.hpp"
#include "connectors/delta/read/scan_spec.hpp"
#include "connectors/delta/read/time_travel.hpp"
#include "connectors/row_transaction.hpp"

namespace tenon::delta {
namespace {

bool allows_future_range(const Settings& settings) {
  return settings.get_bool("spark.databricks.delta.changeDataFeed.timestampOutOfRange.enabled");
}

std::optional<std::int64_t> find_version_option(const Options& options, std::string_view name) {
  const std::optional<std::string> text = options.get_string(name);
  const std::optional<std::int64_t> version = text.and_then(parse_integer);
  if (text && !(version >= 0))
    throw_error("DELTA_VERSION_INVALID", "The option {} is '{}', which is not a version.", name,
                truncate_for_message(*text));
  return version;
}

std::int64_t resolve_first_version(const Snapshot& latest, const Options& options, const Settings& settings) {
  if (const std::optional<std::int64_t> version = find_version_option(options, "startingVersion")) {
    if (*version <= latest.get_version() || allows_future_range(settings)) return *version;
    throw_error("DELTA_CDC_START_VERSION_AFTER_LATEST", "The starting version {} is after the latest version, {}.",
                *version, latest.get_version());
  }
  const std::optional<std::int64_t> micros = find_timestamp_option(options, "startingTimestamp", settings);
  if (!micros)
    throw_error("DELTA_NO_START_FOR_CDC_READ", "Reading the change feed needs startingVersion or startingTimestamp.");
  const std::int64_t version = find_version_from(latest, *micros, settings);
  if (version > latest.get_version() && !allows_future_range(settings)) throw_future_time(latest, *micros, settings);
  return version;
}

std::optional<std::int64_t> resolve_last_version(const Snapshot& latest, std::int64_t first_version,
                                                 const Options& options, const Settings& settings) {
  std::optional<std::int64_t> version = find_version_option(options, "endingVersion");
  const auto micros = version ? std::nullopt : find_timestamp_option(options, "endingTimestamp", settings);
  if (micros) version = find_version_at(latest, *micros, allows_future_range(settings), settings);
  if (!version || *version >= first_version || first_version > latest.get_version()) return version;
  // Two timestamps may have no commit between them.
  if (micros && !options.get_string("startingVersion") &&
      find_timestamp_option(options, "startingTimestamp", settings) <= micros)
    return version;
  throw_error("DELTA_INVALID_CDC_RANGE", "The range of changes from version {} to version {} ends before it starts.",
              first_version, *version);
}

/// Makes a field nullable if it is so in `earlier`.
DataType relax_nullability(const DataType& type, const DataType& earlier) {
  check_stack_depth();
  if (type.fields().empty()) return type;
  std::vector<StructField> fields = type.fields();
  for (StructField& field : fields) {
    const auto match = std::ranges::find(earlier.fields(), field.name, &StructField::name);
    if (match == earlier.fields().end()) continue;
    field.nullable |= match->nullable;
    field.dataType = relax_nullability(field.dataType, match->dataType);
  }
  return type.withFields(std::move(fields));
}

/// A MERGE that changes no row may still rewrite files, and then has no change files.
bool is_empty_merge(const std::optional<CommitInfo>& info) {
  if (!info || info->operation != "MERGE" || !info->operation_metrics) return false;
  const StringMap& metrics = *info->operation_metrics;
  return std::ranges::all_of(std::array{"numTargetRowsInserted", "numTargetRowsUpdated", "numTargetRowsDeleted"},
                             [&](const char* name) { return metrics.contains(name) && metrics.at(name) == "0"; });
}

/// Collects the splits of the change feed, one commit at a time.
class ChangeSplitBuilder {
 public:
  /// `last` is the snapshot at the end of the range.
  ChangeSplitBuilder(const Snapshot& last, const ChangeRange& range, const Options& options, const Settings& settings)
      : last_(last), range_(range), settings_(settings), spec_(make_scan_spec(last, range.schema, options)) {
    spec_.description = "changes of " + spec_.description;
    for (const std::size_t column : spec_.partition_columns)
      partition_columns_.push_back(get_physical_column(last, range.schema, column));
    spec_.data_schema.add(kChangeTypeColumn, StringType);
    spec_.schema.add(kChangeTypeColumn, StringType);
    for (const StructField& field : {StructField{"_commit_version", LongType}, {"_commit_timestamp", TimestampType}}) {
      spec_.partition_columns.push_back(spec_.schema.fields.size());
      spec_.schema.fields.push_back(field);
    }
  }

  /// Throws unless the changes of `version` and of later commits with `metadata` are recorded and can be read.
  void check_metadata(const Metadata& metadata, std::int64_t version) const {
    if (!metadata.is_enabled("delta.enableChangeDataFeed")) {
      throw_error("DELTA_MISSING_CHANGE_DATA",
                  "Cannot read the changes of {} from version {}: change data was not recorded for version {}. Set the "
                  "table property delta.enableChangeDataFeed.",
                  last_.get_table_path().string(), range_.first_version, version);
    }
    const StructType schema = parse_schema(metadata.schema_string);
    const bool is_compatible = version <= range_.schema_version ? is_widened_schema(schema, range_.schema)
                                                                : is_extended_schema(range_.schema, schema);
    if (is_compatible && metadata.partition_columns == last_.get_metadata().partition_columns) return;
    throw_error("DELTA_CHANGE_DATA_FEED_INCOMPATIBLE_SCHEMA_CHANGE",
                "Cannot read the changes of {} from version {}: the schema or the partitioning of version {} is "
                "incompatible with that of version {}. Read a range without that change.",
                last_.get_table_path().string(), range_.first_version, version, range_.schema_version);
  }

  void add_commit(const Actions& commit, const CommitTime& time) {
    commit_time_ = time;
    if (commit.metadata) check_metadata(*commit.metadata, time.version);
    for (const ChangeFile& file : commit.change_files) add_split(file.path, file.partition_values);
    if (!commit.change_files.empty() || is_empty_merge(commit.commit_info)) return;
    std::map<std::string_view, std::pair<const RemoveFile*, const AddFile*>> actions_by_path;
    for (const RemoveFile& file : commit.removes) {
      if (file.data_change) actions_by_path[file.path].first = &file;
    }
    for (const AddFile& file : commit.adds) {
      if (file.data_change) actions_by_path[file.path].second = &file;
    }
    std::vector<const DeletionVectorDescriptor*> descriptors;
    for (const auto& [removed, added] : actions_by_path | std::views::values) {
      descriptors.push_back(removed && removed->deletion_vector ? &*removed->deletion_vector : nullptr);
      descriptors.push_back(added && added->deletion_vector ? &*added->deletion_vector : nullptr);
    }
    const std::vector<DeletionVector> vectors = read_deletion_vectors(last_.get_table_path(), descriptors, settings_);
    auto next_vectors = vectors.begin();
    for (const auto& [removed, added] : actions_by_path | std::views::values) {
      add_file_changes(removed, next_vectors[0], added, next_vectors[1]);
      next_vectors += 2;
    }
  }

  TableProviderPtr finish() && { return FileScanTable::create(std::move(spec_), std::move(splits_), settings_); }

 private:
  /// One of the actions may be null. They are for the same data file, and each is followed by its deleted rows.
  void add_file_changes(const RemoveFile* removed, const DeletionVector& old_rows, const AddFile* added,
                        const DeletionVector& new_rows) {
    if (!added) return add_rows(removed->path, get_partition_values(*removed), "delete", old_rows);
    if (!removed) return add_rows(added->path, added->partition_values, "insert", new_rows);
    add_row_difference(*added, "delete", new_rows, old_rows);
    add_row_difference(*added, "insert", old_rows, new_rows);
  }

  /// Adds the rows that are in `rows` and not in `excluded_rows`.
  void add_row_difference(const AddFile& file, std::string_view change_type, DeletionVector rows,
                          const DeletionVector& excluded_rows) {
    rows.subtract(excluded_rows);
    if (rows.empty()) return;
    DeletionVector other_rows;
    other_rows.add_range(0, count_stored_rows(file));
    other_rows.subtract(rows);
    add_rows(file.path, file.partition_values, change_type, other_rows);
  }

  /// It reads the file's footer, since a wrong `numRecords` would add rows.
  std::size_t count_stored_rows(const AddFile& file) const {
    const FileSplit split{.path = resolve_path(last_.get_table_path(), file.path)};
    const auto table = FileScanTable::create({.format = spec_.format, .options = spec_.options}, {split}, settings_);
    return static_cast<std::size_t>(table->estimate_row_count());
  }

  const PartitionValues& get_partition_values(const RemoveFile& file) const {
    if (partition_columns_.empty() || !file.partition_values.empty()) return file.partition_values;
    throw_error("DELTA_REMOVE_FILE_CDC_MISSING_EXTENDED_METADATA",
                "Cannot read the changes of {}: its `remove` action for {} has no partition values.",
                get_commit_path(last_.get_table_path(), commit_time_.version).string(), file.path);
  }

  void add_rows(const std::string& path, const PartitionValues& values, std::string_view change_type,
                const DeletionVector& omitted_rows) {
    FileSplit& split = add_split(path, values);
    split.deleted_rows = omitted_rows;
    split.constant_values.emplace_back(range_.schema.fields.size(),
                                       Vector::make_string_scalar(StringType, change_type));
  }

  FileSplit& add_split(const std::string& path, const PartitionValues& values) {
    constexpr std::uint64_t kMicrosPerMilli = 1000;
    FileSplit& split = splits_.emplace_back(resolve_path(last_.get_table_path(), path));
    for (const StructField& column : partition_columns_) {
      const std::string_view text = find_partition_text(values, column.name);
      split.partition_values.push_back(parse_partition_values({&text, 1}, column, settings_));
    }
    const auto micros = static_cast<std::int64_t>(static_cast<std::uint64_t>(commit_time_.millis) * kMicrosPerMilli);
    split.partition_values.push_back(Vector::make_scalar(LongType, commit_time_.version));
    split.partition_values.push_back(Vector::make_scalar(TimestampType, micros));
    return split;
  }

  const Snapshot& last_;
  const ChangeRange& range_;
  const Settings& settings_;
  FileScanSpec spec_;
  /// With physical names.
  std::vector<StructField> partition_columns_;
  CommitTime commit_time_{};
  std::vector<FileSplit> splits_;
};

SnapshotPtr load_last_snapshot(const Snapshot& latest, const ChangeRange& range, const Settings& settings) {
  const bool ends_earlier = range.last_version && *range.last_version < latest.get_version();
  return ends_earlier ? load_snapshot(latest.get_table_path(), settings, range.last_version)
                      : latest.shared_from_this();
}

}  // namespace

bool reads_change_feed(const Options& options) {
  return options.get_bool("readChangeFeed", false) || options.get_bool("readChangeData", false);
}

ChangeRange resolve_change_range(const Snapshot& latest, const Options& options, const Settings& settings) {
  ChangeRange range{.first_version = resolve_first_version(latest, options, settings),
                    .schema = latest.get_schema(),
                    .schema_version = latest.get_version()};
  range.last_version = resolve_last_version(latest, range.first_version, options, settings);
  if (range.first_version > latest.get_version()) return range;
  const SnapshotPtr first = load_snapshot(latest.get_table_path(), settings, range.first_version);
  // With column mapping, later commits may have renamed or dropped columns.
  if (latest.get_column_mapping_mode() != ColumnMappingMode::None ||
      first->get_column_mapping_mode() != ColumnMappingMode::None) {
    const SnapshotPtr last = load_last_snapshot(latest, range, settings);
    range.schema = last->get_schema();
    range.schema_version = last->get_version();
  }
  range.schema.fields =
      relax_nullability(DataType::structOf(range.schema.fields), DataType::structOf(first->get_schema().fields))
          .fields();
  return range;
}

TableProviderPtr open_change_feed(const Snapshot& latest, const ChangeRange& range, const Options& options,
                                  const Settings& settings) {
  const std::filesystem::path& table_path = latest.get_table_path();
  const SnapshotPtr last = load_last_snapshot(latest, range, settings);
  ChangeSplitBuilder builder(*last, range, options, settings);
  if (range.first_version > last->get_version()) return std::move(builder).finish();
  builder.check_metadata(load_snapshot(table_path, settings, range.first_version)->get_metadata(), range.first_version);
  const std::vector<Actions> commits = read_commits(table_path, range.first_version, last->get_version(), settings);
  for (CommitTime time : get_commit_times(latest, range.first_version, last->get_version(), settings)) {
    const Actions& commit = commits[static_cast<std::size_t>(time.version - range.first_version)];
    if (commit.commit_info) time.millis = commit.commit_info->in_commit_timestamp.value_or(time.millis);
    builder.add_commit(commit, time);
  }
  return std::move(builder).finish();
}

}  // namespace tenon::delta
