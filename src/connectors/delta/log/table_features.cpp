#include "connectors/delta/log/table_features.hpp"

#include <algorithm>

#include "common/errors.hpp"
#include "common/strings.hpp"

namespace tenon::delta {
namespace {

constexpr TableFeature make_writer_feature(std::string_view name, int version = Protocol::kWriterFeaturesVersion) {
  return {name, /*is_reader_feature=*/false, /*min_reader_version=*/1, version, /*is_readable=*/true};
}

constexpr TableFeature make_reader_feature(std::string_view name, bool is_readable = true) {
  return {name, /*is_reader_feature=*/true, Protocol::kReaderFeaturesVersion, Protocol::kWriterFeaturesVersion,
          is_readable};
}

constexpr TableFeature kTableFeatures[] = {
    make_writer_feature("appendOnly", 2),
    make_writer_feature("invariants", 2),
    make_writer_feature("checkConstraints", 3),
    make_writer_feature("changeDataFeed", 4),
    make_writer_feature("generatedColumns", 4),
    {.name = "columnMapping",
     .is_reader_feature = true,
     .min_reader_version = 2,
     .min_writer_version = 5,
     .is_readable = true},
    make_writer_feature("identityColumns", 6),
    make_writer_feature("allowColumnDefaults"),
    make_writer_feature("checkpointProtection"),
    make_writer_feature("clustering"),
    make_writer_feature("collations"),
    make_writer_feature("collations-preview"),
    make_writer_feature("domainMetadata"),
    make_writer_feature("icebergCompatV1"),
    make_writer_feature("icebergCompatV2"),
    make_writer_feature("icebergCompatV3"),
    make_writer_feature("inCommitTimestamp"),
    make_writer_feature("materializePartitionColumns"),
    make_writer_feature("rowTracking"),
    make_reader_feature("deletionVectors"),
    make_reader_feature("timestampNtz"),
    make_reader_feature("typeWidening"),
    make_reader_feature("typeWidening-preview"),
    make_reader_feature("v2Checkpoint"),
    make_reader_feature("vacuumProtocolCheck"),
    make_reader_feature("variantShredding"),
    make_reader_feature("variantShredding-preview"),
    make_reader_feature("variantType"),
    make_reader_feature("variantType-preview"),
    make_reader_feature("catalogManaged", /*is_readable=*/false),
    make_reader_feature("geospatial", /*is_readable=*/false),
};

}  // namespace

std::span<const TableFeature> get_table_features() { return kTableFeatures; }

const TableFeature* find_table_feature(std::string_view name) {
  const auto* found = std::ranges::find_if(
      kTableFeatures, [&](const TableFeature& feature) { return equals_ignoring_case(feature.name, name); });
  return found == std::end(kTableFeatures) ? nullptr : found;
}

bool supports_feature(const Protocol& protocol, std::string_view name) {
  const auto has_name = [&](const std::string& listed) { return equals_ignoring_case(listed, name); };
  if (std::ranges::any_of(protocol.reader_features, has_name) ||
      std::ranges::any_of(protocol.writer_features, has_name))
    return true;
  const TableFeature* feature = find_table_feature(name);
  return feature && protocol.min_writer_version < Protocol::kWriterFeaturesVersion &&
         protocol.min_writer_version >= feature->min_writer_version &&
         protocol.min_reader_version >= feature->min_reader_version;
}

void check_readable(const Protocol& protocol, std::string_view table_path) {
  if (protocol.min_reader_version > Protocol::kReaderFeaturesVersion) {
    throw_error("DELTA_INVALID_PROTOCOL_VERSION",
                "The Delta table {} requires reader version {}, and Tenon supports versions up to {}.", table_path,
                protocol.min_reader_version, Protocol::kReaderFeaturesVersion);
  }
  std::vector<std::string> unsupported_names;
  for (const std::string& name : protocol.reader_features) {
    if (const TableFeature* feature = find_table_feature(name); !feature || !feature->is_readable)
      unsupported_names.push_back(truncate_for_message(name));
  }
  if (unsupported_names.empty()) return;
  throw_error("DELTA_UNSUPPORTED_FEATURES_FOR_READ",
              "The Delta table {} requires reader features that Tenon does not support: {}.", table_path,
              join_strings(unsupported_names, ", "));
}

}  // namespace tenon::delta
