#pragma once

#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>

#include "common/options.hpp"
#include "common/settings.hpp"
#include "formats/parquet/rebase.hpp"

namespace tenon {

/// The options and settings that decide how Parquet columns are read.
struct ParquetReadOptions {
  ParquetReadOptions(const Options& options, const Settings& settings);

  /// kLosslessDefaultsOption.
  bool is_lossless;
  bool reads_binary_as_string;
  bool reads_nanos_as_long;
  bool infers_timestamp_ntz;
  bool matches_field_ids;
  bool ignores_missing_field_ids;
  bool ignores_variant_annotation;
  bool infers_void;
  bool reads_int96;
  /// Impala writes INT96 in local time.
  bool converts_impala_timestamps;
  /// For files that Spark did not write.
  RebaseMode datetime_rebase_mode;
  RebaseMode int96_rebase_mode;
};

parquet::ArrowReaderProperties get_arrow_properties();

/// The fields of one Parquet file, and their Spark types.
class FileSchema {
 public:
  using Field = parquet::arrow::SchemaField;

  /// `metadata` outlives this.
  explicit FileSchema(const parquet::FileMetaData& metadata);

  const std::vector<Field>& get_fields() const { return manifest_.schema_fields; }
  const parquet::ColumnDescriptor& get_descriptor(const Field& leaf) const;
  /// Returns TypeId::Struct, TypeId::Array or TypeId::Map.
  static TypeId get_nested_kind(const Field& group);
  /// Returns a struct's fields, an array's element, or a map's key and value.
  static const std::vector<Field>& get_children(const Field& group);

  /// Returns a struct of all columns. Intervals and field metadata come from the Spark schema in the footer.
  DataType infer_row_type(const ParquetReadOptions& options) const;
  /// Returns the type that holds the values of `leaf`: VOID if it can hold only NULL, an integer for a time of day.
  DataType get_leaf_type(const Field& leaf, const ParquetReadOptions& options) const;

  /// Returns the type of all fields of a variant's `group`, as a struct.
  DataType get_variant_storage_type(const Field& group, ParquetReadOptions options) const;

  /// Returns whether `leaf` has timestamps that are to be converted from the session's time zone.
  bool has_local_timestamps(const Field& leaf, const ParquetReadOptions& options) const;
  RebaseMode get_rebase_mode(const Field& leaf, const ParquetReadOptions& options) const;
  TimeZone get_writer_zone() const;

 private:
  std::optional<std::string> find_metadata(const std::string& key) const;
  bool has_variant_annotation(const Field& group) const;
  DataType infer_type(const Field& field, const ParquetReadOptions& options) const;

  const parquet::FileMetaData& metadata_;
  parquet::arrow::SchemaManifest manifest_;
};

}  // namespace tenon
