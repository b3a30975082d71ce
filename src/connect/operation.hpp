#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <memory>
#include "connect/rpc_call.hpp"
#include "runtime/query_context.hpp"

namespace tenon::connect {

using Clock = std::chrono::steady_clock;
using OperationStatus = proto::GetStatusResponse::OperationStatus;
using OperationState = OperationStatus::OperationState;

/// One ExecutePlan request. It runs independently of the RPC that reads its responses, so that a client can reattach.
class Operation : public std::enable_shared_from_this<Operation> {
 public:
  static constexpr std::size_t kMaxUnsentBytes = 8 << 20;

  struct Response {
    std::string id;
    grpc::ByteBuffer bytes;
  };

  /// `header` holds the fields that every response has.
  Operation(proto::ExecutePlanResponse header, std::vector<std::string> tags, bool is_reattachable)
      : header_(std::move(header)), tags_(std::move(tags)), is_reattachable_(is_reattachable) {}

  void start(std::function<void(Operation&)> work);

  /// Adds the header and a response id to `message`, and serializes it. Thread-safe.
  Response prepare_response(proto::ExecutePlanResponse message) const;
  /// Blocks, without occupying a worker, until at most `max_unsent_bytes` are waiting for the client. Throws if the
  /// operation is cancelled.
  void send(Response response, std::size_t max_unsent_bytes = kMaxUnsentBytes);
  void send(proto::ExecutePlanResponse message) { send(prepare_response(std::move(message))); }

  /// Writes the responses after `last_response_id`, or all of them, until the operation ends or the client disconnects.
  /// Rethrows the operation's error.
  grpc::Status stream_responses(RpcCall& call, const std::optional<std::string>& last_response_id);
  void release_until(const std::string& response_id);

  /// Returns true if the operation was still running.
  bool cancel();
  bool has_tag(const std::string& tag) const;
  bool is_running() const;
  OperationState get_state() const;
  bool is_reattachable() const { return is_reattachable_; }
  /// Returns true if no client has been attached since `time`.
  bool is_detached_since(Clock::time_point time) const;

 private:
  Response make_progress_response() const;
  void append_response(Response response);
  void drop_first_response();
  std::size_t get_position_after(const std::string& response_id) const;

  const proto::ExecutePlanResponse header_;
  const std::vector<std::string> tags_;
  const bool is_reattachable_;
  QueryContext query_;

  mutable std::mutex mutex_;
  std::condition_variable state_changed_;
  /// The first `sent_count_` have been sent, and are retained for a client that reattaches.
  std::deque<Response> responses_;
  std::size_t sent_count_ = 0;
  std::size_t buffered_bytes_ = 0;
  std::size_t unsent_bytes_ = 0;

  std::string last_dropped_id_;
  /// Set when the operation ends: its error, or null on success.
  std::optional<std::exception_ptr> outcome_;
  /// It was cancelled before it ended.
  bool was_cancelled_ = false;
  const RpcCall* reader_ = nullptr;
  Clock::time_point detach_time_ = Clock::now();
};

/// The final states of a session's most recently released operations. Thread-safe.
class OperationHistory {
 public:
  void add(std::string id, OperationState state);
  /// By operation id.
  std::map<std::string, OperationState> get_states() const;

 private:
  mutable std::mutex mutex_;
  std::deque<std::pair<std::string, OperationState>> entries_;
};

}  // namespace tenon::connect
