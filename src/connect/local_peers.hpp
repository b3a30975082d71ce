#pragma once

#include <set>
#include <string_view>

namespace tenon::connect {

// gRPC does not report closed connections. On loopback, a closed connection means that the client closed it or exited,
// so the server polls for that.

/// Returns the port in the gRPC peer address `peer`, or 0 if it is not a loopback address.
int get_loopback_port(std::string_view peer);

/// Returns the peer port of each open TCP connection of this process.
std::set<int> list_connected_peer_ports();

}  // namespace tenon::connect
