#include "connectors/delta/write/protocol_upgrades.hpp"

#include <algorithm>
#include <set>

#include "common/errors.hpp"
#include "common/number_parsing.hpp"
#include "common/strings.hpp"
#include "connectors/delta/log/schema.hpp"
#include "connectors/delta/log/table_features.hpp"
#include "connectors/delta/write/constraints.hpp"
#include "connectors/delta/write/generated_columns.hpp"
#include "connectors/delta/write/table_properties.hpp"
#include "types/types.hpp"

namespace tenon::delta {
namespace {

using FeatureSet = std::set<std::string, std::less<>>;

constexpr std::string_view kWritableFeatures[] = {
    "allowColumnDefaults", "appendOnly",           "changeDataFeed",
    "checkConstraints",    "checkpointProtection", "clustering",
    "columnMapping",       "deletionVectors",      "domainMetadata",
    "generatedColumns",    "identityColumns",      "inCommitTimestamp",
    "invariants",          "rowTracking",          "materializePartitionColumns",
    "timestampNtz",        "typeWidening",         "typeWidening-preview",
    "v2Checkpoint",        "vacuumProtocolCheck",  "variantShredding",
    "variantType",         "variantType-preview",  "variantShredding-preview",
};

struct FeatureDependency {
  std::string_view feature;
  std::string_view required_feature;
};

constexpr FeatureDependency kFeatureDependencies[] = {
    {"clustering", "domainMetadata"}, {"rowTracking", "domainMetadata"}, {"variantShredding", "variantType"}};

/// A Boolean table property that needs a feature, unless the table has an equivalent one.
struct FeatureProperty {
  const char* key;
  std::string_view feature;
  std::string_view equivalent_feature{};
};

constexpr FeatureProperty kFeatureProperties[] = {
    {kAppendOnlyProperty, "appendOnly"},
    {kChangeDataFeedProperty, "changeDataFeed"},
    {"delta.enableChangeDataCapture", "changeDataFeed"},
    {"delta.enableDeletionVectors", "deletionVectors"},
    {kInCommitTimestampsProperty, "inCommitTimestamp"},
    {"delta.enableMaterializePartitionColumnsFeature", "materializePartitionColumns"},
    {kRowTrackingProperty, "rowTracking"},
    {kTypeWideningProperty, "typeWidening", "typeWidening-preview"},
    {"delta.enableVariantShredding", "variantShredding-preview", "variantShredding"},
};

FeatureSet get_feature_set(const Protocol& protocol) {
  FeatureSet features(protocol.writer_features.begin(), protocol.writer_features.end());
  for (const TableFeature& feature : get_table_features()) {
    if (supports_feature(protocol, feature.name)) features.emplace(feature.name);
  }
  return features;
}

/// Returns the features of a protocol that lists none.
FeatureSet get_implied_features(int reader_version, int writer_version) {
  if (writer_version >= Protocol::kWriterFeaturesVersion) return {};
  FeatureSet features;
  for (const TableFeature& feature : get_table_features()) {
    if (feature.min_reader_version <= reader_version && feature.min_writer_version <= writer_version)
      features.emplace(feature.name);
  }
  return features;
}

/// Returns legacy versions if they imply exactly `features`, which are all known.
Protocol make_lowest_protocol(FeatureSet features) {
  for (const auto& [feature, required_feature] : kFeatureDependencies) {
    if (features.contains(feature)) features.emplace(required_feature);
  }
  Protocol protocol{.min_reader_version = 1, .min_writer_version = 1};
  std::vector<std::string> reader_features;
  for (const std::string& name : features) {
    const TableFeature* feature = find_table_feature(name);
    if (!feature) throw_error("DELTA_UNSUPPORTED_FEATURES_FOR_WRITE", "The table feature {} is unknown.", name);
    protocol.min_reader_version = std::max(protocol.min_reader_version, feature->min_reader_version);
    protocol.min_writer_version = std::max(protocol.min_writer_version, feature->min_writer_version);
    if (feature->is_reader_feature) reader_features.push_back(name);
  }
  if (features == get_implied_features(protocol.min_reader_version, protocol.min_writer_version)) return protocol;
  protocol.min_writer_version = Protocol::kWriterFeaturesVersion;
  protocol.writer_features.assign(features.begin(), features.end());
  if (protocol.min_reader_version == Protocol::kReaderFeaturesVersion) protocol.reader_features = reader_features;
  return protocol;
}

Protocol add_features(const Protocol& current, FeatureSet features) {
  const FeatureSet current_features = get_feature_set(current);
  features.insert_range(current_features);
  return features == current_features ? current : make_lowest_protocol(std::move(features));
}

/// Returns the features that `delta.feature.NAME`, `delta.minReaderVersion` and `delta.minWriterVersion` ask for.
FeatureSet get_requested_features(const Metadata& metadata, const Protocol& default_versions) {
  const auto get_version = [&](const char* key, int default_version) {
    return static_cast<int>(parse_integer(metadata.find_property(key).value_or("")).value_or(default_version));
  };
  FeatureSet features =
      get_implied_features(get_version(kMinReaderVersionProperty, default_versions.min_reader_version),
                           get_version(kMinWriterVersionProperty, default_versions.min_writer_version));
  for (const auto& [key, status] : metadata.configuration) {
    if (!key.starts_with(kFeaturePropertyPrefix)) continue;
    const std::string name = key.substr(kFeaturePropertyPrefix.size());
    if (!equals_ignoring_case(status, "supported") && !equals_ignoring_case(status, "enabled")) {
      throw_error("DELTA_UNSUPPORTED_FEATURE_STATUS", "The table feature {} must be 'supported', but is '{}'.", name,
                  truncate_for_message(status));
    }
    const TableFeature* feature = find_table_feature(name);
    if (!feature) throw_error("DELTA_UNSUPPORTED_FEATURES_IN_CONFIG", "The table feature of `{}` is unknown.", key);
    features.emplace(feature->name);
  }
  return features;
}

void add_features_of_metadata(FeatureSet& features, const Metadata& metadata, const StructType& schema) {
  for (const auto& [key, feature, equivalent_feature] : kFeatureProperties) {
    if (metadata.is_enabled(key) && !features.contains(equivalent_feature)) features.emplace(feature);
  }
  if (equals_ignoring_case(metadata.find_property("delta.checkpointPolicy").value_or(""), "v2"))
    features.emplace("v2Checkpoint");
  if (get_requested_mapping_mode(metadata) != ColumnMappingMode::None) features.emplace("columnMapping");
  if (!get_check_constraints(metadata).empty()) features.emplace("checkConstraints");
  if (has_invariants(schema)) features.emplace("invariants");
  for (const StructField& column : schema.fields) {
    if (is_generated_column(column)) features.emplace("generatedColumns");
    if (find_identity_column(column)) features.emplace("identityColumns");
    if (contains_type(column.dataType, TypeId::TimestampNtz)) features.emplace("timestampNtz");
    if (contains_type(column.dataType, TypeId::Variant) && !features.contains("variantType-preview"))
      features.emplace("variantType");
  }
}

}  // namespace

void check_writable(const Protocol& protocol, const Metadata& metadata, std::string_view table_path) {
  if (protocol.min_writer_version > Protocol::kWriterFeaturesVersion) {
    throw_error("DELTA_INVALID_PROTOCOL_VERSION",
                "The Delta table {} requires writer version {}, and Tenon supports versions up to {}.", table_path,
                protocol.min_writer_version, Protocol::kWriterFeaturesVersion);
  }
  std::vector<std::string> unsupported;
  for (const std::string& name : protocol.writer_features) {
    const auto has_name = [&](std::string_view feature) { return equals_ignoring_case(feature, name); };
    if (std::ranges::none_of(kWritableFeatures, has_name)) unsupported.push_back(name);
  }
  if (!unsupported.empty()) {
    throw_error("DELTA_UNSUPPORTED_FEATURES_FOR_WRITE",
                "The Delta table {} requires writer features that Tenon does not support: {}.", table_path,
                join_strings(unsupported, ", "));
  }
  check_supported_properties(metadata.configuration);
}

Protocol merge_protocols(const Protocol& current, const Protocol& other) {
  return add_features(current, get_feature_set(other));
}

std::vector<std::string> subtract_features(const Protocol& protocol, const Protocol& other) {
  std::vector<std::string> difference;
  std::ranges::set_difference(get_feature_set(protocol), get_feature_set(other), std::back_inserter(difference));
  return difference;
}

bool is_protocol_property(std::string_view key) {
  return key == kMinReaderVersionProperty || key == kMinWriterVersionProperty ||
         key == kIgnoreProtocolDefaultsProperty || key.starts_with(kFeaturePropertyPrefix);
}

Protocol choose_protocol(const Protocol* current, const Metadata& metadata, const StructType& schema) {
  const int default_writer_version = metadata.is_enabled(kIgnoreProtocolDefaultsProperty) ? 1 : 2;
  FeatureSet features =
      get_requested_features(metadata, current ? *current : Protocol{.min_writer_version = default_writer_version});
  if (current) features.insert_range(get_feature_set(*current));
  const bool had_timestamp_ntz = features.contains("timestampNtz");
  add_features_of_metadata(features, metadata, schema);
  if (!current) return make_lowest_protocol(std::move(features));
  if (!had_timestamp_ntz && features.contains("timestampNtz")) {
    throw_error("DELTA_FEATURES_REQUIRE_MANUAL_ENABLEMENT",
                "The schema requires the table feature timestampNtz, which older readers lack. Enable it with ALTER "
                "TABLE ... SET TBLPROPERTIES ('delta.feature.timestampNtz' = 'supported').");
  }
  return add_features(*current, std::move(features));
}

}  // namespace tenon::delta
