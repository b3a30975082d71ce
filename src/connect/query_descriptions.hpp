#pragma once

#include "connect/protocol.hpp"

namespace tenon::connect {

/// Returns a title for the query page: the SQL text, or the names of the last plan nodes. Never a setting's value.
std::string describe_plan(const proto::Plan& plan);

}  // namespace tenon::connect
