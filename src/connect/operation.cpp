#include "connect/operation.hpp"
#include <absl/cleanup/cleanup.h>
#include <algorithm>
#include <thread>

#include <utility>
#include "common/errors.hpp"
#include "runtime/task_scheduler.hpp"

namespace tenon::connect {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxRetainedBytes = 16 << 20;
constexpr auto kProgressInterval = 1s;

}  // namespace

void Operation::start(std::function<void(Operation&)> work) {
  std::thread([this, self = shared_from_this(), work = std::move(work)]() mutable {
    ScopedTaskContext task;
    task->query = &query_;
    std::exception_ptr outcome;
    try {
      std::exchange(work, {})(*this);
    } catch (...) {
      outcome = std::current_exception();
    }
    proto::ExecutePlanResponse completion_message;
    completion_message.mutable_result_complete();
    const std::scoped_lock lock(mutex_);
    if (!outcome && is_reattachable_) append_response(prepare_response(completion_message));
    outcome_ = outcome;
    was_cancelled_ = query_.is_cancelled();
    state_changed_.notify_all();
  }).detach();
}

Operation::Response Operation::prepare_response(proto::ExecutePlanResponse message) const {
  message.MergeFrom(header_);
  message.set_response_id(generate_uuid());
  return {message.response_id(), serialize_message(message)};
}

void Operation::append_response(Response response) {
  buffered_bytes_ += response.bytes.Length();
  unsent_bytes_ += response.bytes.Length();
  responses_.push_back(std::move(response));
  state_changed_.notify_all();
}

void Operation::send(Response response, std::size_t max_unsent_bytes) {
  std::unique_lock lock(mutex_);
  const auto can_continue = [&] { return unsent_bytes_ <= max_unsent_bytes || query_.is_cancelled(); };
  if (!can_continue()) {
    const ScopedBlockingRegion blocking;
    state_changed_.wait(lock, can_continue);
  }
  check_cancelled();
  append_response(std::move(response));
}

Operation::Response Operation::make_progress_response() const {
  proto::ExecutePlanResponse message;
  auto& stage = *message.mutable_execution_progress()->add_stages();
  stage.set_num_completed_tasks(query_.finished_task_count);
  stage.set_num_tasks(query_.task_count);
  return prepare_response(std::move(message));
}

void Operation::drop_first_response() {
  buffered_bytes_ -= responses_.front().bytes.Length();
  last_dropped_id_ = responses_.front().id;
  responses_.pop_front();
  --sent_count_;
}

std::size_t Operation::get_position_after(const std::string& response_id) const {
  const auto found = std::ranges::find(responses_, response_id, &Response::id);
  return found == responses_.end() ? 0 : static_cast<std::size_t>(found - responses_.begin()) + 1;
}

grpc::Status Operation::stream_responses(RpcCall& call, const std::optional<std::string>& last_response_id) {
  std::unique_lock lock(mutex_);
  const std::size_t position = last_response_id ? get_position_after(*last_response_id) : 0;
  if (position == 0 && last_response_id.value_or("") != last_dropped_id_)
    throw_error("INVALID_CURSOR.POSITION_NOT_AVAILABLE",
                "The responses that the client lost are no longer kept. Run the query again.");
  sent_count_ = position;
  unsent_bytes_ = 0;
  for (std::size_t i = sent_count_; i < responses_.size(); ++i) unsent_bytes_ += responses_[i].bytes.Length();
  reader_ = &call;
  const absl::Cleanup detach_reader = [&] {
    if (reader_ == &call) reader_ = nullptr;
    detach_time_ = Clock::now();
  };

  for (auto next_progress_time = Clock::now() + kProgressInterval; reader_ == &call && !call.context().IsCancelled();) {
    if (!outcome_ && Clock::now() >= next_progress_time) {
      append_response(make_progress_response());
      next_progress_time = Clock::now() + kProgressInterval;
    }
    if (sent_count_ == responses_.size()) {
      if (outcome_ && *outcome_) std::rethrow_exception(*outcome_);
      if (outcome_) return grpc::Status::OK;
      state_changed_.wait_for(lock, 100ms);
      continue;
    }
    const grpc::ByteBuffer bytes = responses_[sent_count_++].bytes;
    unsent_bytes_ -= bytes.Length();
    while (sent_count_ > 0 && (!is_reattachable_ || buffered_bytes_ - unsent_bytes_ > kMaxRetainedBytes))
      drop_first_response();
    state_changed_.notify_all();
    if (outcome_ && !*outcome_ && sent_count_ == responses_.size()) {
      call.set_final_response(bytes);
      return grpc::Status::OK;
    }
    lock.unlock();
    const bool is_written = call.write(bytes);
    lock.lock();
    if (!is_written) break;
  }
  return grpc::Status::CANCELLED;
}

void Operation::release_until(const std::string& response_id) {
  const std::scoped_lock lock(mutex_);
  for (std::size_t count = std::min(get_position_after(response_id), sent_count_); count > 0; --count)
    drop_first_response();
}

bool Operation::cancel() {
  const std::scoped_lock lock(mutex_);
  state_changed_.notify_all();
  return query_.cancel() && !outcome_;
}

bool Operation::has_tag(const std::string& tag) const { return std::ranges::count(tags_, tag) > 0; }

bool Operation::is_running() const {
  const std::scoped_lock lock(mutex_);
  return !outcome_;
}

OperationState Operation::get_state() const {
  const std::scoped_lock lock(mutex_);
  if (!outcome_)
    return query_.is_cancelled() ? OperationStatus::OPERATION_STATE_TERMINATING
                                 : OperationStatus::OPERATION_STATE_RUNNING;
  if (!*outcome_) return OperationStatus::OPERATION_STATE_SUCCEEDED;
  return was_cancelled_ ? OperationStatus::OPERATION_STATE_CANCELLED : OperationStatus::OPERATION_STATE_FAILED;
}

bool Operation::is_detached_since(Clock::time_point time) const {
  const std::scoped_lock lock(mutex_);
  return !reader_ && detach_time_ < time;
}

void OperationHistory::add(std::string id, OperationState state) {
  constexpr std::size_t kMaxEntryCount = 1000;
  const std::scoped_lock lock(mutex_);
  if (entries_.size() == kMaxEntryCount) entries_.pop_front();
  entries_.emplace_back(std::move(id), state);
}

std::map<std::string, OperationState> OperationHistory::get_states() const {
  const std::scoped_lock lock(mutex_);
  return {entries_.begin(), entries_.end()};
}

}  // namespace tenon::connect
