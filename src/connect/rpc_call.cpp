#include "connect/rpc_call.hpp"
#include <grpcpp/support/proto_buffer_reader.h>
#include <thread>
#include <utility>
#include "common/errors.hpp"
#include "vector/buffer.hpp"

namespace tenon::connect {

grpc::ByteBuffer serialize_message(const google::protobuf::Message& message) {
  const std::size_t size = message.ByteSizeLong();
  if (size > INT32_MAX) throw_error("EXCEED_LIMIT_LENGTH", "One row of the result has more than 2 GiB.");
  const Buffer buffer(size);
  (void)message.SerializeWithCachedSizesToArray(buffer.as<std::uint8_t>());
  const auto release = [](void* owner) { delete static_cast<BufferOwner*>(owner); };
  const grpc::Slice slice(buffer.as<void>(), size, release, new BufferOwner(buffer.owner()));
  return {&slice, 1};
}

RpcCall::RpcCall(grpc::GenericCallbackServerContext& context, Handler handler) : context_(context) {
  std::thread([this, handler = std::move(handler)] {
    const grpc::Status status = handler(*this);
    if (final_response_ && status.ok()) return StartWriteAndFinish(&*final_response_, {}, status);
    Finish(status);
  }).detach();
}

bool RpcCall::read(google::protobuf::Message& message) {
  grpc::ByteBuffer bytes;
  StartRead(&bytes);
  if (!wait_for_pending_io()) return false;
  grpc::ProtoBufferReader reader(&bytes);
  parse_nested_message(message, reader);
  return true;
}

bool RpcCall::write(const grpc::ByteBuffer& bytes) {
  StartWrite(&bytes);
  return wait_for_pending_io();
}

void RpcCall::complete_pending_io(bool ok) {
  const std::scoped_lock lock(mutex_);
  io_succeeded_ = ok;
  io_completed_.notify_one();
}

bool RpcCall::wait_for_pending_io() {
  std::unique_lock lock(mutex_);
  io_completed_.wait(lock, [&] { return io_succeeded_.has_value(); });
  return *std::exchange(io_succeeded_, std::nullopt);
}

}  // namespace tenon::connect
