#pragma once

#include "connect/client_session.hpp"
#include "connectors/directory/directory_connector.hpp"

// The Python data sources of a session.
namespace tenon::connect {

void register_data_source(const proto::CommonInlineUserDefinedDataSource& source, ClientSession& session);
/// Returns null unless `request.format` is a registered source.
TableProviderPtr open_data_source(const ReadRequest& request, const ClientSession& session);
/// Returns false, and does nothing, unless the format of `message` is a registered source.
bool write_to_data_source(const proto::WriteOperation& message, const DataFrame& input, const ClientSession& session);

}  // namespace tenon::connect
