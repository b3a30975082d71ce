#pragma once

#include <concepts>

#include "connectors/delta/log/actions.hpp"

// The fields of each action, for the code that reads and writes JSON and that reads checkpoints. visit_fields calls
// `visit(name, member)` for an optional field, and otherwise `visit(name, member, presence)`.
namespace tenon::delta {

enum class Presence : std::uint8_t {
  /// A writer omits nullopt, an empty string and an empty StringMap.
  Optional,
  AlwaysWritten,
  /// A reader also refuses an action without it.
  Required,
};

/// The `format` field of a Metadata.
struct FormatFields {
  std::string provider{};
  StringMap options{};
};

struct Sidecar {
  std::string path{};
};

/// Matches `T` and `const T`.
template <class Self, class T>
concept ActionOf = std::same_as<std::remove_const_t<Self>, T>;

void visit_fields(ActionOf<DeletionVectorDescriptor> auto& descriptor, auto&& visit) {
  visit("storageType", descriptor.storage_type, Presence::Required);
  visit("pathOrInlineDv", descriptor.path_or_inline_data, Presence::Required);
  visit("offset", descriptor.offset);
  visit("sizeInBytes", descriptor.size_in_bytes, Presence::Required);
  visit("cardinality", descriptor.cardinality, Presence::Required);
}

void visit_fields(ActionOf<AddFile> auto& file, auto&& visit) {
  visit("path", file.path, Presence::Required);
  visit("partitionValues", file.partition_values);
  visit("size", file.size);
  visit("modificationTime", file.modification_time);
  visit("dataChange", file.data_change);
  visit("stats", file.stats);
  visit("tags", file.tags);
  visit("deletionVector", file.deletion_vector);
  visit("baseRowId", file.base_row_id);
  visit("defaultRowCommitVersion", file.default_row_commit_version);
  visit("clusteringProvider", file.clustering_provider);
}

void visit_fields(ActionOf<RemoveFile> auto& file, auto&& visit) {
  visit("path", file.path, Presence::Required);
  visit("deletionTimestamp", file.deletion_timestamp);
  visit("dataChange", file.data_change);
  visit("extendedFileMetadata", file.extended_file_metadata);
  visit("partitionValues", file.partition_values);
  visit("size", file.size);
  visit("stats", file.stats);
  visit("tags", file.tags);
  visit("deletionVector", file.deletion_vector);
  visit("baseRowId", file.base_row_id);
  visit("defaultRowCommitVersion", file.default_row_commit_version);
}

void visit_fields(ActionOf<ChangeFile> auto& file, auto&& visit) {
  bool data_change = false;
  visit("path", file.path, Presence::Required);
  visit("partitionValues", file.partition_values);
  visit("size", file.size);
  visit("tags", file.tags);
  visit("dataChange", data_change);
}

void visit_fields(ActionOf<FormatFields> auto& format, auto&& visit) {
  visit("provider", format.provider);
  visit("options", format.options, Presence::AlwaysWritten);
}

template <ActionOf<Metadata> Self>
void visit_fields(Self& metadata, auto&& visit) {
  FormatFields format{metadata.format_provider, metadata.format_options};
  visit("id", metadata.id);
  visit("name", metadata.name);
  visit("description", metadata.description);
  visit("format", format);
  visit("schemaString", metadata.schema_string);
  visit("partitionColumns", metadata.partition_columns);
  visit("configuration", metadata.configuration, Presence::AlwaysWritten);
  visit("createdTime", metadata.created_time);
  if constexpr (!std::is_const_v<Self>) {
    metadata.format_provider = std::move(format.provider);
    metadata.format_options = std::move(format.options);
  }
}

template <ActionOf<Protocol> Self>
void visit_fields(Self& protocol, auto&& visit) {
  constexpr bool kIsRead = !std::is_const_v<Self>;
  visit("minReaderVersion", protocol.min_reader_version, Presence::Required);
  visit("minWriterVersion", protocol.min_writer_version, Presence::Required);
  if (kIsRead || protocol.min_reader_version >= Protocol::kReaderFeaturesVersion)
    visit("readerFeatures", protocol.reader_features);
  if (kIsRead || protocol.min_writer_version >= Protocol::kWriterFeaturesVersion)
    visit("writerFeatures", protocol.writer_features);
}

void visit_fields(ActionOf<SetTransaction> auto& transaction, auto&& visit) {
  visit("appId", transaction.app_id, Presence::Required);
  visit("version", transaction.version, Presence::Required);
  visit("lastUpdated", transaction.last_updated);
}

void visit_fields(ActionOf<DomainMetadata> auto& domain, auto&& visit) {
  visit("domain", domain.domain, Presence::Required);
  visit("configuration", domain.configuration, Presence::AlwaysWritten);
  visit("removed", domain.removed);
}

void visit_fields(ActionOf<CommitInfo> auto& info, auto&& visit) {
  visit("inCommitTimestamp", info.in_commit_timestamp);
  visit("timestamp", info.timestamp);
  visit("userId", info.user_id);
  visit("userName", info.user_name);
  visit("operation", info.operation);
  visit("operationParameters", info.operation_parameters, Presence::AlwaysWritten);
  visit("clusterId", info.cluster_id);
  visit("readVersion", info.read_version);
  visit("isolationLevel", info.isolation_level);
  visit("isBlindAppend", info.is_blind_append);
  visit("operationMetrics", info.operation_metrics);
  visit("userMetadata", info.user_metadata);
  visit("tags", info.tags);
  visit("engineInfo", info.engine_info);
  visit("txnId", info.transaction_id);
}

void visit_fields(ActionOf<Sidecar> auto& sidecar, auto&& visit) { visit("path", sidecar.path, Presence::Required); }

}  // namespace tenon::delta
