#pragma once

#include "connect/protocol.hpp"

namespace tenon::connect {

/// Returns the client call that sends the member `field` of a oneof of `message`, such as "df.writeStream".
std::string get_call_name(const google::protobuf::Message& message, const google::protobuf::FieldDescriptor& field);

}  // namespace tenon::connect
