#include "connect/local_peers.hpp"
#include <netinet/in.h>
#include <sys/socket.h>
#include <filesystem>
#include "vector/text/parse.hpp"

namespace tenon::connect {

int get_loopback_port(std::string_view peer) {
  const bool is_local = peer.starts_with("ipv4:127.") || peer.starts_with("ipv6:%5B::1%5D");
  return is_local ? static_cast<int>(parse_integer(peer.substr(peer.rfind(':') + 1)).value_or(0)) : 0;
}

std::set<int> list_connected_peer_ports() {
  std::set<int> ports;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    // The port has the same offset in sockaddr_in and sockaddr_in6.
    sockaddr_in6 peer{};
    socklen_t size = sizeof(peer);
    const auto descriptor = static_cast<int>(parse_integer(entry.path().filename().string()).value_or(-1));
    if (getpeername(descriptor, reinterpret_cast<sockaddr*>(&peer), &size) == 0 && peer.sin6_family != AF_UNIX)
      ports.insert(ntohs(peer.sin6_port));
  }
  return ports;
}

}  // namespace tenon::connect
