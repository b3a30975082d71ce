#include "connect/page_server.hpp"

#define CPPHTTPLIB_OPENSSL_SUPPORT
#include <arpa/inet.h>
#include <httplib.h>

#include "web/page.hpp"

namespace tenon::connect {
namespace {

/// Guards against DNS rebinding: any site can resolve its own name to 127.0.0.1, and could then read the page.
bool is_loopback_host_header(const std::string& host_header) {
  return host_header.starts_with("[::1]") || is_loopback(host_header.substr(0, host_header.rfind(':')));
}

bool is_authorized(const httplib::Request& request, const std::optional<std::string>& token) {
  if (!token) return is_loopback_host_header(request.get_header_value("Host"));
  return is_same_secret(request.get_param_value("token"), *token) ||
         is_same_secret(request.get_header_value("Authorization"), "Bearer " + *token);
}

}  // namespace

bool is_loopback(const std::string& host) {
  in_addr address{};
  return host == "localhost" || host == "::1" ||
         (inet_pton(AF_INET, host.c_str(), &address) == 1 && ntohl(address.s_addr) >> 24 == 127);
}

bool is_same_secret(std::string_view actual, std::string_view expected) {
  return actual.size() == expected.size() && CRYPTO_memcmp(actual.data(), expected.data(), expected.size()) == 0;
}

std::optional<int> serve_page(const ServerOptions& options, const QueryLog& log) {
  const std::shared_ptr<httplib::Server> server =
      options.certificate.empty()
          ? std::make_shared<httplib::Server>()
          : std::make_shared<httplib::SSLServer>(options.certificate.c_str(), options.private_key.c_str());
  server->new_task_queue = [] { return new httplib::ThreadPool(4); };
  // The library's default would let two servers share a port.
  server->set_socket_options([](int socket) { httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1); });
  server->set_payload_max_length(0);
  server->set_default_headers(
      {{"Cache-Control", "no-store"}, {"Referrer-Policy", "no-referrer"}, {"X-Frame-Options", "DENY"}});
  server->Get("/", [&log, token = options.token](const httplib::Request& request, httplib::Response& response) {
    if (is_authorized(request, token))
      return response.set_content(web::render_query_page(log, true), "text/html; charset=utf-8");
    response.status = httplib::StatusCode::Unauthorized_401;
    response.set_content("Add the server's token to the address, as in /?token=...\n", "text/plain");
  });

  // As in Spark's UI, try the next port when one is in use.
  constexpr int kMaxPortAttempts = 16;
  int port = options.page_port == 0 ? server->bind_to_any_port(options.host) : -1;
  for (int candidate_port = options.page_port;
       port < 0 && candidate_port > 0 && candidate_port < options.page_port + kMaxPortAttempts; ++candidate_port) {
    if (server->bind_to_port(options.host, candidate_port)) port = candidate_port;
  }
  if (port < 0) return std::nullopt;
  std::thread([server] { server->listen_after_bind(); }).detach();
  return port;
}

}  // namespace tenon::connect
