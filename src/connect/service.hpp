#pragma once

#include "connect/client_session.hpp"
#include "connect/errors.hpp"
#include "connect/server.hpp"
#include "execution/profile.hpp"

namespace tenon::connect {

/// Implements the RPCs of Spark Connect, and owns the sessions of all clients.
class Service : public grpc::CallbackGenericService {
 public:
  explicit Service(ServerOptions options) : options_(std::move(options)) {}

  grpc::ServerGenericBidiReactor* CreateReactor(grpc::GenericCallbackServerContext* context) override;

  /// Releases the sessions and operations of clients that have disconnected or timed out.
  void expire_idle_sessions();
  /// Cancels every query, and waits briefly for them to remove their uncommitted files.
  void close();
  const QueryLog& log() const { return log_; }

 private:
  using SessionKey = std::pair<std::string, std::string>;
  using SessionHandle = std::shared_ptr<ClientSession>;

  grpc::Status dispatch(RpcCall& call);
  bool is_authorized(const RpcCall& call) const;
  template <class Request>
  SessionHandle get_session(const Request& request, const RpcCall& call);
  SessionHandle open_session(const SessionKey& key);
  void end_session(const SessionKey& key);
  template <class Request, class Response, class Handler>
  grpc::Status handle_unary(RpcCall& call, Handler handler);

  grpc::Status handle_execute(RpcCall& call);
  grpc::Status handle_reattach(RpcCall& call);
  grpc::Status handle_fetch_error_details(RpcCall& call);
  grpc::Status handle_add_artifacts(RpcCall& call);
  void handle_clone_session(const proto::CloneSessionRequest& request, const ClientSession& original,
                            proto::CloneSessionResponse& response);

  const ServerOptions options_;
  QueryLog log_;
  ErrorDetailsCache error_details_;
  const std::shared_ptr<WorkerHost> python_host_ = make_python_host();
  const std::shared_ptr<Catalog> global_views_ = std::make_shared<TemporaryCatalog>();
  /// By user and session id.
  ConcurrentMap<SessionKey, SessionHandle> sessions_;
};

}  // namespace tenon::connect
