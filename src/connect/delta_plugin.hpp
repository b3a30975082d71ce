#pragma once

#include "catalog/table_identifier.hpp"
#include "commands/session_state.hpp"
#include "connect/protocol.hpp"
#include "connect/wire_message.hpp"
#include "plan/maintenance_command.hpp"

// Delta Connect, the plugin behind DeltaTable. Each function names the field numbers of its message in the package
// `delta.connect`.
namespace tenon::connect {

/// Returns the message in `extension`. Throws unless its type is `type_name`.
WireMessage unpack_extension(const google::protobuf::Any& extension, std::string_view type_name);
/// Converts a `DeltaTable` message. A path is returned in kDetectedFormatNamespace.
TableIdentifier to_table_identifier(const WireMessage& table);
/// Converts a `oneof version_or_timestamp`.
std::optional<ast::VersionOrTimestamp> find_version_or_timestamp(const WireMessage& message, int version_field,
                                                                 int timestamp_field);

void run_delta_command(const google::protobuf::Any& extension, SessionState& session);

}  // namespace tenon::connect
