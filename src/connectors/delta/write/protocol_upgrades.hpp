#pragma once

#include "common/settings.hpp"
#include "connectors/delta/log/actions.hpp"

// Which protocol a table needs, and which ones Tenon can write.
namespace tenon::delta {

/// Throws an error that names the writer version, the features or the property that Tenon does not implement.
void check_writable(const Protocol& protocol, const Metadata& metadata, std::string_view table_path);

/// Returns the lowest protocol that supports the features of both. It is `current` if that has them all.
Protocol merge_protocols(const Protocol& current, const Protocol& other);
/// Returns the features that `protocol` supports and `other` does not.
std::vector<std::string> subtract_features(const Protocol& protocol, const Protocol& other);

/// Returns whether a table property only asks for a protocol, as `delta.feature.NAME` does, and is not stored.
bool is_protocol_property(std::string_view key);
/// Returns the protocol for `metadata`, whose schema is `schema` and whose properties may ask for versions and
/// features. `current` is null for a new table. Throws if an existing table needs a feature that must be enabled
/// explicitly.
Protocol choose_protocol(const Protocol* current, const Metadata& metadata, const StructType& schema);

}  // namespace tenon::delta
