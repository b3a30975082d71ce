#pragma once

#include <grpcpp/generic/callback_generic_service.h>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include "connect/protocol.hpp"

namespace tenon::connect {

/// The result counts toward the memory limit until gRPC releases it.
grpc::ByteBuffer serialize_message(const google::protobuf::Message& message);

/// One RPC of any method, served by blocking code on a dedicated thread. Its messages pass through gRPC as bytes, since
/// gRPC's parser rejects a deeply nested plan.
class RpcCall final : public grpc::ServerGenericBidiReactor {
 public:
  /// Must not throw.
  using Handler = std::function<grpc::Status(RpcCall&)>;

  /// The object deletes itself in OnDone.
  RpcCall(grpc::GenericCallbackServerContext& context, Handler handler);

  grpc::GenericCallbackServerContext& context() const { return context_; }
  /// Returns false at the end of the request stream.
  bool read(google::protobuf::Message& message);
  /// Blocks until flow control accepts `bytes`. Returns false if the client has disconnected.
  bool write(const grpc::ByteBuffer& bytes);
  /// Sets the last response, which is sent together with the status.
  void set_final_response(const grpc::ByteBuffer& bytes) { final_response_ = bytes; }

 private:
  void OnReadDone(bool ok) override { complete_pending_io(ok); }
  void OnWriteDone(bool ok) override { complete_pending_io(ok); }
  void OnDone() override { delete this; }
  void complete_pending_io(bool ok);
  bool wait_for_pending_io();

  grpc::GenericCallbackServerContext& context_;
  std::mutex mutex_;
  std::condition_variable io_completed_;
  std::optional<bool> io_succeeded_;
  std::optional<grpc::ByteBuffer> final_response_;
};

}  // namespace tenon::connect
