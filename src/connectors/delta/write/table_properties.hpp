#pragma once

#include "common/settings.hpp"
#include "connectors/delta/log/schema.hpp"

namespace tenon::delta {

inline constexpr const char* kAppendOnlyProperty = "delta.appendOnly";
inline constexpr const char* kChangeDataFeedProperty = "delta.enableChangeDataFeed";
inline constexpr const char* kInCommitTimestampsProperty = "delta.enableInCommitTimestamps";
inline constexpr const char* kRowTrackingProperty = "delta.enableRowTracking";
inline constexpr const char* kTypeWideningProperty = "delta.enableTypeWidening";
inline constexpr const char* kSymlinkManifestProperty = "delta.compatibility.symlinkFormatManifest.enabled";
inline constexpr const char* kStatsColumnsProperty = "delta.dataSkippingStatsColumns";
inline constexpr const char* kMaxColumnIdProperty = "delta.columnMapping.maxColumnId";
inline constexpr const char* kMinReaderVersionProperty = "delta.minReaderVersion";
inline constexpr const char* kMinWriterVersionProperty = "delta.minWriterVersion";
inline constexpr const char* kIgnoreProtocolDefaultsProperty = "delta.ignoreProtocolDefaults";
/// Only shown, since the columns are stored in a metadata domain.
inline constexpr const char* kClusteringColumnsProperty = "clusteringColumns";
inline constexpr std::string_view kFeaturePropertyPrefix = "delta.feature.";
inline constexpr std::string_view kConstraintPropertyPrefix = "delta.constraints.";

/// Returns the declared spelling of a `delta.*` key, and any other key as it is.
std::string normalize_property_key(const std::string& key);
/// Validates the properties that a user sets, and returns them with normalized keys.
StringMap validate_properties(const StringMap& properties, const Settings& settings);
/// Throws if a property asks writers for something that Tenon does not implement.
void check_supported_properties(const StringMap& properties);
/// Returns `properties` with those of the settings `spark.databricks.delta.properties.defaults.*` that it lacks.
StringMap add_default_properties(StringMap properties, const Settings& settings);
/// Returns whether Delta maintains the property, so that a user cannot set it.
bool is_internal_property(const std::string& key);

/// Returns a JSON object.
std::string format_properties(const StringMap& properties);

/// Unlike get_column_mapping_mode, it does not ask whether the protocol supports the mode.
ColumnMappingMode get_requested_mapping_mode(const Metadata& metadata);
bool has_change_feed(const Metadata& metadata);
/// Returns `default_value` if the property is absent or not an integer.
std::int64_t get_integer_property(const Metadata& metadata, const std::string& key, std::int64_t default_value);

}  // namespace tenon::delta
