#pragma once

#include "connect/server.hpp"
#include "execution/profile.hpp"

namespace tenon::connect {

/// Serves the query page on background threads until the process exits, with the host, token and certificate of
/// `options`. Returns the port, or nullopt if none could be bound.
std::optional<int> serve_page(const ServerOptions& options, const QueryLog& log);

bool is_loopback(const std::string& host);
/// Compares in constant time.
bool is_same_secret(std::string_view actual, std::string_view expected);

}  // namespace tenon::connect
