#include "connectors/delta/write/table_properties.hpp"

#include <algorithm>

#include "common/config_definition.hpp"
#include "common/errors.hpp"
#include "common/json_text.hpp"
#include "common/number_parsing.hpp"
#include "common/strings.hpp"
#include "connectors/delta/retention.hpp"
#include "connectors/delta/write/protocol_upgrades.hpp"

namespace tenon::delta {
namespace {

constexpr std::string_view kPropertyPrefix = "delta.";
constexpr std::string_view kDefaultPropertySettingPrefix = "spark.databricks.delta.properties.defaults.";

constexpr ConfigDefinition declare_property(std::string_view name, ConfigType type,
                                            std::string_view allowed_values = {}) {
  return {name, type, ConfigSupport::Honored, std::nullopt, allowed_values};
}

/// For a property that makes each commit do more, such as writing the metadata of another format.
constexpr ConfigDefinition declare_refused_property(std::string_view name, ConfigType type,
                                                    std::string_view default_value) {
  return {name, type, ConfigSupport::Refused, default_value};
}

constexpr ConfigDefinition kTableProperties[] = {
    declare_property(kAppendOnlyProperty, ConfigType::Boolean),
    declare_property("delta.autoOptimize", ConfigType::Boolean),
    declare_property("delta.autoOptimize.autoCompact", ConfigType::Boolean),
    declare_property("delta.autoOptimize.optimizeWrite", ConfigType::Boolean),
    declare_property("delta.checkpoint.writeStatsAsJson", ConfigType::Boolean),
    declare_property("delta.checkpoint.writeStatsAsStruct", ConfigType::Boolean),
    declare_property("delta.checkpointInterval", ConfigType::PositiveInteger),
    declare_property("delta.checkpointPolicy", ConfigType::Enum, "classic v2"),
    declare_property("delta.checkpointRetentionDuration", ConfigType::Duration),
    declare_property(kColumnMappingModeProperty, ConfigType::Enum, "none name id"),
    declare_property(kMaxColumnIdProperty, ConfigType::Integer),
    declare_property(kSymlinkManifestProperty, ConfigType::Boolean),
    declare_property("delta.dataSkippingNumIndexedCols", ConfigType::Integer),
    declare_property(kStatsColumnsProperty, ConfigType::String),
    declare_property("delta.dataSkippingStringPrefixLength", ConfigType::Integer),
    declare_property("delta.deletedFileRetentionDuration", ConfigType::Duration),
    declare_property("delta.dropFeatureTruncateHistory.retentionDuration", ConfigType::Duration),
    declare_property("delta.enableChangeDataCapture", ConfigType::Boolean),
    declare_property(kChangeDataFeedProperty, ConfigType::Boolean),
    declare_property("delta.enableDeletionVectors", ConfigType::Boolean),
    declare_property("delta.enableExpiredLogCleanup", ConfigType::Boolean),
    declare_property("delta.enableFullRetentionRollback", ConfigType::Boolean),
    declare_property(kInCommitTimestampsProperty, ConfigType::Boolean),
    declare_property("delta.enableMaterializePartitionColumnsFeature", ConfigType::Boolean),
    declare_property(kRowTrackingProperty, ConfigType::Boolean),
    declare_property(kTypeWideningProperty, ConfigType::Boolean),
    declare_property("delta.enableVariantShredding", ConfigType::Boolean),
    declare_property(kIgnoreProtocolDefaultsProperty, ConfigType::Boolean),
    declare_property("delta.inCommitTimestampEnablementTimestamp", ConfigType::Integer),
    declare_property("delta.inCommitTimestampEnablementVersion", ConfigType::Integer),
    declare_property("delta.isolationLevel", ConfigType::Enum, "Serializable"),
    declare_property("delta.logRetentionDuration", ConfigType::Duration),
    declare_property(kMinReaderVersionProperty, ConfigType::Enum, "1 2 3"),
    declare_property(kMinWriterVersionProperty, ConfigType::Enum, "1 2 3 4 5 6 7"),
    declare_property("delta.parquet.format.version", ConfigType::String),
    declare_property("delta.randomizeFilePrefixes", ConfigType::Boolean),
    declare_property("delta.randomPrefixLength", ConfigType::PositiveInteger),
    declare_property("delta.requireCheckpointProtectionBeforeVersion", ConfigType::Integer),
    declare_property("delta.rowTrackingSuspended", ConfigType::Boolean),
    declare_property("delta.sampleRetentionDuration", ConfigType::Duration),
    declare_property("delta.setTransactionRetentionDuration", ConfigType::Duration),
    declare_property("delta.writePartitionColumnsToParquet", ConfigType::Boolean),
    declare_refused_property("delta.coordinatedCommits.commitCoordinator-preview", ConfigType::String, ""),
    declare_refused_property("delta.enableAdaptiveMetadata", ConfigType::Boolean, "false"),
    declare_refused_property("delta.enableIcebergCompatV1", ConfigType::Boolean, "false"),
    declare_refused_property("delta.enableIcebergCompatV2", ConfigType::Boolean, "false"),
    declare_refused_property("delta.enableIcebergCompatV3", ConfigType::Boolean, "false"),
    declare_refused_property("delta.enableRowCommitTimestamps", ConfigType::Boolean, "false"),
    declare_refused_property("delta.universalFormat.enabledFormats", ConfigType::String, ""),
};

const ConfigDefinition* find_property_definition(std::string_view key) {
  const auto* found = std::ranges::find_if(
      kTableProperties, [&](const ConfigDefinition& definition) { return equals_ignoring_case(definition.name, key); });
  return found == std::ranges::end(kTableProperties) ? nullptr : found;
}

[[noreturn]] void throw_invalid_property(std::string_view key, const std::string& value, std::string_view expected) {
  throw_error("DELTA_VIOLATE_TABLE_PROPERTY_VALIDATION_FAILED",
              "The value '{}' of the table property {} is invalid. It should be {}.", truncate_for_message(value), key,
              expected);
}

void check_property_value(const ConfigDefinition& definition, const std::string& value) {
  if (definition.type == ConfigType::Duration) {
    if (!parse_duration_millis(value))
      throw_invalid_property(definition.name, value, "an interval with no months or years, such as '2 weeks'");
    return;
  }
  // The value is stored as it is, and other implementations do not trim it.
  const bool has_padding = definition.type != ConfigType::String && trim_whitespace(value) != value;
  if (has_padding || !normalize_config_value(definition, value))
    throw_invalid_property(definition.name, value, describe_valid_values(definition));
  const int min_value = definition.name == "delta.dataSkippingNumIndexedCols" ? -1 : 0;
  if (definition.type == ConfigType::Integer && parse_integer(value) < min_value)
    throw_invalid_property(definition.name, value, fmt::format("at least {}", min_value));
}

void check_property(const std::string& key, const std::string& value, const Settings& settings) {
  const std::string lowercase_key = to_ascii_lower(key);
  if (!lowercase_key.starts_with(kPropertyPrefix) || lowercase_key.starts_with(kConstraintPropertyPrefix) ||
      lowercase_key.starts_with(kFeaturePropertyPrefix))
    return;
  if (is_internal_property(key))
    throw_error("DELTA_CANNOT_MODIFY_TABLE_PROPERTY", "The Delta table property {} cannot be set by the user.", key);
  if (const ConfigDefinition* definition = find_property_definition(key)) {
    check_property_value(*definition, value);
  } else if (!settings.get_bool("spark.databricks.delta.allowArbitraryProperties.enabled")) {
    throw_error("DELTA_UNKNOWN_CONFIGURATION",
                "Unknown configuration was specified: {}. To allow it, set "
                "spark.databricks.delta.allowArbitraryProperties.enabled to true.",
                key);
  }
}

}  // namespace

std::string normalize_property_key(const std::string& key) {
  if (const ConfigDefinition* definition = find_property_definition(key)) return std::string(definition->name);
  const std::string lowercase_key = to_ascii_lower(key);
  return lowercase_key.starts_with(kFeaturePropertyPrefix) ? lowercase_key : key;
}

StringMap validate_properties(const StringMap& properties, const Settings& settings) {
  StringMap normalized;
  for (const auto& [key, value] : properties) {
    check_property(key, value, settings);
    normalized[normalize_property_key(key)] = value;
  }
  check_supported_properties(normalized);
  return normalized;
}

void check_supported_properties(const StringMap& properties) {
  for (const auto& [key, value] : properties) {
    const ConfigDefinition* definition = find_property_definition(key);
    if (!definition || is_supported_value(*definition, value)) continue;
    throw_error("DELTA_UNSUPPORTED_FEATURES_FOR_WRITE", "Tenon cannot write a Delta table whose property {} is '{}'.",
                key, truncate_for_message(value));
  }
}

StringMap add_default_properties(StringMap properties, const Settings& settings) {
  StringMap defaults;
  for (const auto& [setting, value] : settings.get_explicit_values()) {
    if (!setting.starts_with(kDefaultPropertySettingPrefix)) continue;
    const std::string key = std::string(kPropertyPrefix) + setting.substr(kDefaultPropertySettingPrefix.size());
    if (find_property_definition(key) || key.starts_with(kFeaturePropertyPrefix)) defaults[key] = value;
  }
  defaults = validate_properties(defaults, settings);
  Metadata merged{.configuration = properties};
  merged.configuration.insert_range(defaults);
  if (!merged.is_enabled(kIgnoreProtocolDefaultsProperty)) return merged.configuration;
  std::erase_if(defaults, [](const auto& entry) {
    return is_protocol_property(entry.first) && entry.first != kIgnoreProtocolDefaultsProperty;
  });
  properties.insert_range(defaults);
  return properties;
}

bool is_internal_property(const std::string& key) {
  const std::string normalized_key = normalize_property_key(key);
  return normalized_key == kMaxColumnIdProperty || normalized_key.starts_with("delta.inCommitTimestampEnablement") ||
         normalized_key.starts_with("delta.rowTracking.materialized");
}

std::string format_properties(const StringMap& properties) {
  JsonMembers members;
  for (const auto& [key, value] : properties) members[key] = to_json_string(value);
  return to_json_object(members);
}

ColumnMappingMode get_requested_mapping_mode(const Metadata& metadata) {
  return get_column_mapping_mode({.min_reader_version = 2, .min_writer_version = 5}, metadata);
}

bool has_change_feed(const Metadata& metadata) {
  const bool has_property = metadata.configuration.contains(kChangeDataFeedProperty);
  return metadata.is_enabled(has_property ? kChangeDataFeedProperty : "delta.enableChangeDataCapture");
}

std::int64_t get_integer_property(const Metadata& metadata, const std::string& key, std::int64_t default_value) {
  return parse_integer(metadata.find_property(key).value_or("")).value_or(default_value);
}

}  // namespace tenon::delta
