#pragma once

#include "connectors/delta/log/actions.hpp"
#include "tenon/types.hpp"

// A table's schema, and column mapping.
namespace tenon::delta {

inline constexpr const char* kColumnMappingModeProperty = "delta.columnMapping.mode";
// Keys of StructField::metadata.
inline constexpr std::string_view kPhysicalNameKey = "delta.columnMapping.physicalName";
inline constexpr std::string_view kColumnIdKey = "delta.columnMapping.id";
inline constexpr std::string_view kTypeChangesKey = "delta.typeChanges";

enum class ColumnMappingMode : std::uint8_t { None, Name, Id };

ColumnMappingMode get_column_mapping_mode(const Protocol& protocol, const Metadata& metadata);

/// These convert Metadata::schema_string, with all metadata of its fields.
StructType parse_schema(std::string_view schema_string);
std::string format_schema(const StructType& schema);

/// Returns the name of `field` in data files, statistics and partition values.
std::string get_physical_name(const StructField& field, ColumnMappingMode mode);
/// Returns `schema` with physical names at every level. With column mapping, a field's only metadata is its
/// `parquet.field.id`. Otherwise it has none.
StructType make_physical_schema(const StructType& schema, ColumnMappingMode mode);
/// Returns `schema` with the metadata by which a file reader finds each field, and no other.
StructType make_file_reader_schema(const StructType& schema, ColumnMappingMode mode);
/// Returns `schema` as a DataFrame shows it, without the metadata that only Delta uses.
StructType remove_internal_metadata(const StructType& schema);
/// Returns the indices into `schema` of `metadata.partition_columns`.
std::vector<std::size_t> find_partition_columns(const StructType& schema, const Metadata& metadata);

/// Returns whether a query that has the schema `read_schema` can read files that were written with `schema`. Both have
/// their metadata. Each field of `schema` must be unchanged in `read_schema`, apart from a wider type.
bool is_widened_schema(const StructType& schema, const StructType& read_schema);
/// Returns whether a query that was analyzed with `schema` is still valid for `new_schema`, which may have more fields.
bool is_extended_schema(const StructType& schema, const StructType& new_schema);

/// Throws if a field has an unsupported change under kTypeChangesKey.
void check_type_changes(const StructType& schema);
/// Returns whether the type widening feature allows a change between two types that are not nested.
bool is_widening_supported(const DataType& from, const DataType& to);

}  // namespace tenon::delta
