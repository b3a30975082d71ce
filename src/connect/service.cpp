#include "connect/service.hpp"
#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>

#include <zlib.h>
#include <algorithm>
#include <ranges>
#include <thread>
#include <utility>
#include "common/errors.hpp"
#include "common/redaction.hpp"
#include "common/strings.hpp"
#include "connect/local_peers.hpp"
#include "connect/page_server.hpp"
#include "connect/query_descriptions.hpp"
#include "connect/requests.hpp"
#include "tenon/session.hpp"
#include "types/timestamp_type.hpp"

namespace tenon::connect {
namespace {

using namespace std::chrono_literals;

/// How long an operation waits for a disconnected client to reattach.
constexpr auto kReattachTimeout = 60s;
/// How long a session waits for a disconnected loopback client to reconnect.
constexpr auto kLocalReconnectTimeout = 10s;
/// gRPC clients close a connection that has been idle for 30 minutes.
constexpr auto kMinClientIdleTimeout = 25min;

/// An arena frees a deep plan without recursion.
template <class Request>
std::shared_ptr<const Request> read_request(RpcCall& call) {
  const auto arena = std::make_shared<google::protobuf::Arena>();
  Request* request = google::protobuf::Arena::Create<Request>(arena.get());
  if (!call.read(*request)) throw_error("CONNECT_INVALID_PLAN", "The call has no request.");
  return {arena, request};
}

template <class Response>
Response make_response(const ClientSession& session) {
  Response response;
  response.set_session_id(session.id);
  response.set_server_side_session_id(session.server_id);
  return response;
}

template <class Request>
std::pair<std::string, std::string> get_session_key(const Request& request) {
  return {request.user_context().user_id(), request.session_id()};
}

/// Applies the settings that concern a whole request.
void run_in_session(const ClientSession& session, absl::FunctionRef<void()> work) {
  try {
    const ScopedTimestampType timestamp_type(session.state->get_settings());
    work();
  } catch (const Error& error) {
    throw_redacted_error(error, Redactor(session.state->get_settings()));
  }
}

bool is_java_client(const RpcCall& call) {
  const auto& metadata = call.context().client_metadata();
  const auto user_agent = metadata.find("user-agent");
  return user_agent != metadata.end() &&
         std::string_view(user_agent->second.data(), user_agent->second.size()).contains("grpc-java");
}

void end_operation(ClientSession& session, const std::string& id) {
  if (const auto operation = session.operations.find(id)) {
    const bool is_running = (*operation)->is_running();
    (*operation)->cancel();
    session.released_operations.add(
        id, is_running ? OperationStatus::OPERATION_STATE_CANCELLED : (*operation)->get_state());
  }
  session.operations.erase(id);
}

void handle_interrupt(const proto::InterruptRequest& request, ClientSession& session,
                      proto::InterruptResponse& response) {
  for (const auto& [id, operation] : session.operations.get_snapshot()) {
    const bool is_selected = request.interrupt_type() == proto::InterruptRequest::INTERRUPT_TYPE_ALL ||
                             (request.has_operation_tag() && operation->has_tag(request.operation_tag())) ||
                             id == request.operation_id();
    if (is_selected && operation->cancel()) response.add_interrupted_ids(id);
  }
}

void handle_get_status(const proto::GetStatusRequest& request, const ClientSession& session,
                       proto::GetStatusResponse& response) {
  if (!request.has_operation_status()) return;
  std::map<std::string, OperationState> states = session.released_operations.get_states();
  for (const auto& [id, operation] : session.operations.get_snapshot()) states[id] = operation->get_state();
  std::vector<std::string> ids = to_strings(request.operation_status().operation_ids());
  if (ids.empty()) ids.append_range(std::views::keys(states));
  for (const std::string& id : ids) {
    OperationStatus& status = *response.add_operation_statuses();
    status.set_operation_id(id);
    status.set_state(states.contains(id) ? states.at(id) : OperationStatus::OPERATION_STATE_UNKNOWN);
  }
}

void handle_release_execute(const proto::ReleaseExecuteRequest& request, ClientSession& session,
                            proto::ReleaseExecuteResponse& response) {
  const auto operation = session.operations.find(request.operation_id());
  if (!operation) return;
  response.set_operation_id(request.operation_id());
  if (!request.has_release_until()) return end_operation(session, request.operation_id());
  (*operation)->release_until(request.release_until().response_id());
}

void handle_artifact_status(const proto::ArtifactStatusesRequest& request, const ClientSession& session,
                            proto::ArtifactStatusesResponse& response) {
  for (const std::string& name : request.names())
    (*response.mutable_statuses())[name].set_exists(session.artifacts->contains(name));
}

const std::string& get_verified_data(const proto::AddArtifactsRequest::ArtifactChunk& chunk) {
  const std::string& bytes = chunk.data();
  if (std::cmp_not_equal(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()), chunk.crc()))
    throw_error("CONNECT_INVALID_PLAN", "An artifact was damaged on the way.");
  return bytes;
}

}  // namespace

grpc::ServerGenericBidiReactor* Service::CreateReactor(grpc::GenericCallbackServerContext* context) {
  return new RpcCall(*context, [this](RpcCall& call) {
    try {
      return dispatch(call);
    } catch (...) {
      return to_grpc_status(std::current_exception(), is_java_client(call), error_details_);
    }
  });
}

bool Service::is_authorized(const RpcCall& call) const {
  if (!options_.token) return true;
  const std::string expected = "Bearer " + *options_.token;
  const auto [first, last] = call.context().client_metadata().equal_range("authorization");
  return std::any_of(first, last, [&](const auto& header) {
    return is_same_secret({header.second.data(), header.second.size()}, expected);
  });
}

Service::SessionHandle Service::open_session(const SessionKey& key) {
  while (true) {
    if (const auto found = sessions_.find(key)) return *found;
    const auto session = std::make_shared<ClientSession>(key.second, python_host_);
    session->state->catalog.share_global_views(global_views_);
    for (const auto& [name, value] : options_.settings) RuntimeConfig(session->state).set(name, value);
    // A cloned session copies the settings of its source, including these startup values.
    if (!options_.trusts_clients) session->state->update_settings(&Settings::freeze_startup_values);
    sessions_.add(key, session);
  }
}

template <class Request>
Service::SessionHandle Service::get_session(const Request& request, const RpcCall& call) {
  const std::string& observed_server_id = request.client_observed_server_side_session_id();
  const SessionHandle session = observed_server_id.empty() ? open_session(get_session_key(request))
                                                           : sessions_.find(get_session_key(request)).value_or(nullptr);
  if (!session || (!observed_server_id.empty() && observed_server_id != session->server_id))
    throw_error(
        "INVALID_HANDLE.SESSION_CHANGED",
        "The session was stopped, was idle for too long, or was lost when the server restarted. Make a new one.");
  session->last_request_time = Clock::now();
  session->local_port = get_loopback_port(call.context().peer());
  return session;
}

void Service::end_session(const SessionKey& key) {
  const auto session = sessions_.find(key);
  if (!session) return;
  sessions_.erase(key);
  for (const auto& entry : (*session)->operations.get_snapshot()) end_operation(**session, entry.first);
}

template <class Request, class Response, class Body>
grpc::Status Service::handle_unary(RpcCall& call, Body handler) {
  const auto request = read_request<Request>(call);
  const SessionHandle session = get_session(*request, call);
  Response response = make_response<Response>(*session);
  run_in_session(*session, [&] { handler(*request, *session, response); });
  call.set_final_response(serialize_message(response));
  return grpc::Status::OK;
}

grpc::Status Service::dispatch(RpcCall& call) {
  if (!is_authorized(call))
    return {grpc::StatusCode::UNAUTHENTICATED,
            "The token is missing or wrong. Use the URL that `tenon serve` printed."};
  const auto is_method = [&](std::string_view method) {
    return call.context().method() == fmt::format("/spark.connect.SparkConnectService/{}", method);
  };
  if (is_method("ExecutePlan")) return handle_execute(call);
  if (is_method("ReattachExecute")) return handle_reattach(call);
  if (is_method("AddArtifacts")) return handle_add_artifacts(call);
  if (is_method("AnalyzePlan"))
    return handle_unary<proto::AnalyzePlanRequest, proto::AnalyzePlanResponse>(call, analyze_plan);
  if (is_method("Config"))
    return handle_unary<proto::ConfigRequest, proto::ConfigResponse>(call, handle_config_request);
  if (is_method("Interrupt"))
    return handle_unary<proto::InterruptRequest, proto::InterruptResponse>(call, handle_interrupt);
  if (is_method("ArtifactStatus"))
    return handle_unary<proto::ArtifactStatusesRequest, proto::ArtifactStatusesResponse>(call, handle_artifact_status);
  if (is_method("GetStatus"))
    return handle_unary<proto::GetStatusRequest, proto::GetStatusResponse>(call, handle_get_status);
  if (is_method("FetchErrorDetails")) return handle_fetch_error_details(call);
  if (is_method("CloneSession"))
    return handle_unary<proto::CloneSessionRequest, proto::CloneSessionResponse>(
        call, std::bind_front(&Service::handle_clone_session, this));
  // These two may arrive after the session has ended, and must not create another.
  if (is_method("ReleaseExecute")) {
    const auto request = read_request<proto::ReleaseExecuteRequest>(call);
    proto::ReleaseExecuteResponse response;
    response.set_session_id(request->session_id());
    if (const auto session = sessions_.find(get_session_key(*request)))
      handle_release_execute(*request, **session, response = make_response<proto::ReleaseExecuteResponse>(**session));
    call.set_final_response(serialize_message(response));
    return grpc::Status::OK;
  }
  if (is_method("ReleaseSession")) {
    const auto request = read_request<proto::ReleaseSessionRequest>(call);
    proto::ReleaseSessionResponse response;
    response.set_session_id(request->session_id());
    end_session(get_session_key(*request));
    call.set_final_response(serialize_message(response));
    return grpc::Status::OK;
  }
  return {grpc::StatusCode::UNIMPLEMENTED,
          "Tenon does not support the call " + truncate_for_message(call.context().method())};
}

grpc::Status Service::handle_execute(RpcCall& call) {
  const auto request = read_request<proto::ExecutePlanRequest>(call);
  const SessionHandle session = get_session(*request, call);
  const std::string id = request->has_operation_id() ? request->operation_id() : generate_uuid();
  auto header = make_response<proto::ExecutePlanResponse>(*session);
  header.set_operation_id(id);
  const bool is_reattachable = std::ranges::any_of(
      request->request_options(), [](const auto& option) { return option.reattach_options().reattachable(); });
  const auto operation = std::make_shared<Operation>(std::move(header), to_strings(request->tags()), is_reattachable);
  if (!session->operations.add(id, operation))
    throw_error("INVALID_HANDLE.OPERATION_ALREADY_EXISTS", "The operation {} has already been started.",
                truncate_for_message(id));
  operation->start([this, request, session](Operation& running_operation) {
    if (options_.page_port >= 0) {
      QueryContext* query = get_task_context().query;
      query->log = &log_;
      query->title = describe_plan(request->plan());
    }
    run_in_session(*session, [&] { execute_plan(request->plan(), *session, running_operation); });
  });
  const absl::Cleanup end_if_not_reattachable = [&] {
    if (!is_reattachable) end_operation(*session, id);
  };
  return operation->stream_responses(call, std::nullopt);
}

grpc::Status Service::handle_fetch_error_details(RpcCall& call) {
  const auto request = read_request<proto::FetchErrorDetailsRequest>(call);
  auto response = make_response<proto::FetchErrorDetailsResponse>(*get_session(*request, call));
  if (const auto details = error_details_.find(request->error_id())) {
    *response.add_errors() = *details;
    response.set_root_error_idx(0);
  }
  call.set_final_response(serialize_message(response));
  return grpc::Status::OK;
}

grpc::Status Service::handle_reattach(RpcCall& call) {
  const auto request = read_request<proto::ReattachExecuteRequest>(call);
  const auto operation = get_session(*request, call)->operations.find(request->operation_id());
  if (!operation || !(*operation)->is_reattachable())
    throw_error("INVALID_HANDLE.OPERATION_NOT_FOUND", "There is no operation {}.",
                truncate_for_message(request->operation_id()));
  return (*operation)
      ->stream_responses(call,
                         request->has_last_response_id() ? std::optional(request->last_response_id()) : std::nullopt);
}

grpc::Status Service::handle_add_artifacts(RpcCall& call) {
  proto::AddArtifactsResponse response;
  for (proto::AddArtifactsRequest request; call.read(request);) {
    const SessionHandle session = get_session(request, call);
    response.MergeFrom(make_response<proto::AddArtifactsResponse>(*session));
    const auto add_artifact = [&](const std::string& name, std::string bytes) {
      session->artifacts->add(name, std::move(bytes));
      auto& summary = *response.add_artifacts();
      summary.set_name(name);
      summary.set_is_crc_successful(true);
    };
    for (const auto& artifact : request.batch().artifacts())
      add_artifact(artifact.name(), get_verified_data(artifact.data()));
    if (!request.has_begin_chunk()) continue;
    std::string bytes = get_verified_data(request.begin_chunk().initial_chunk());
    for (proto::AddArtifactsRequest next_request; std::ssize(bytes) < request.begin_chunk().total_bytes();
         bytes += get_verified_data(next_request.chunk())) {
      if (!call.read(next_request) || !next_request.has_chunk())
        throw_error("CONNECT_INVALID_PLAN", "An artifact was cut short.");
    }
    add_artifact(request.begin_chunk().name(), std::move(bytes));
  }
  call.set_final_response(serialize_message(response));
  return grpc::Status::OK;
}

void Service::handle_clone_session(const proto::CloneSessionRequest& request, const ClientSession& original,
                                   proto::CloneSessionResponse& response) {
  const SessionKey key{request.user_context().user_id(),
                       request.has_new_session_id() ? request.new_session_id() : generate_uuid()};
  if (sessions_.find(key))
    throw_error("INVALID_CLONE_SESSION_REQUEST.TARGET_SESSION_ID_ALREADY_EXISTS", "The session {} already exists.",
                truncate_for_message(key.second));
  const SessionHandle cloned_session = open_session(key);
  cloned_session->state->update_settings([&](Settings& settings) { settings = original.state->get_settings(); });
  cloned_session->state->catalog.copy_from(original.state->catalog);
  cloned_session->artifacts->copy_from(*original.artifacts);
  for (const auto& [name, source] : original.data_sources.get_snapshot())
    cloned_session->data_sources.set(name, source);
  response.set_new_session_id(cloned_session->id);
  response.set_new_server_side_session_id(cloned_session->server_id);
}

void Service::expire_idle_sessions() {
  const Clock::time_point now = Clock::now();
  const std::chrono::seconds timeout(options_.session_timeout_seconds);
  const std::set<int> ports = list_connected_peer_ports();
  for (const auto& [key, session] : sessions_.get_snapshot()) {
    for (const auto& [id, operation] : session->operations.get_snapshot()) {
      if (!operation->is_detached_since(now)) session->last_request_time = now;
      if (operation->is_detached_since(now - kReattachTimeout)) end_operation(*session, id);
    }
    if (session->local_port == 0 || ports.contains(session->local_port)) session->last_connected_time = now;
    const Clock::time_point last_request_time = session->last_request_time;
    const Clock::time_point last_connected_time = session->last_connected_time;
    const bool has_disconnected = last_connected_time < last_request_time + kMinClientIdleTimeout &&
                                  std::max(last_request_time, last_connected_time) < now - kLocalReconnectTimeout;
    if (timeout > 0s && (has_disconnected || last_request_time < now - timeout)) end_session(key);
  }
}

void Service::close() {
  std::vector<std::shared_ptr<Operation>> operations;
  for (const auto& [key, session] : sessions_.get_snapshot()) {
    for (const auto& entry : session->operations.get_snapshot()) operations.push_back(entry.second);
    end_session(key);
  }
  for (const auto deadline = Clock::now() + 2s;
       Clock::now() < deadline && std::ranges::any_of(operations, &Operation::is_running);)
    std::this_thread::sleep_for(5ms);
}

}  // namespace tenon::connect
