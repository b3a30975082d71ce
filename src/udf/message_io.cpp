#include "udf/message_io.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

#include "runtime/task_scheduler.hpp"

namespace tenon {
namespace {

constexpr int kCancellationCheckIntervalMillis = 50;

ssize_t write_some(int descriptor, const char* bytes, std::size_t size) {
  const ssize_t sent_bytes = send(descriptor, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL);
  return sent_bytes < 0 && errno == ENOTSOCK ? write(descriptor, bytes, size) : sent_bytes;
}

bool transfer_bytes(int descriptor, char* bytes, std::size_t size, bool is_write) {
  // It begins at the first wait, so a transfer that does not wait keeps its worker.
  std::optional<ScopedBlockingRegion> blocking;
  while (size > 0) {
    check_cancelled();
    pollfd poll_request{.fd = descriptor, .events = static_cast<short>(is_write ? POLLOUT : POLLIN)};
    if (poll(&poll_request, 1, blocking ? kCancellationCheckIntervalMillis : 0) <= 0) {
      if (!blocking) blocking.emplace();
      continue;
    }
    const ssize_t transferred_bytes = is_write ? write_some(descriptor, bytes, size) : read(descriptor, bytes, size);
    if (transferred_bytes < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    if (transferred_bytes <= 0) return false;
    bytes += transferred_bytes;
    size -= static_cast<std::size_t>(transferred_bytes);
  }
  return true;
}

std::optional<std::size_t> receive_length(int descriptor) {
  std::uint64_t size = 0;
  return transfer_bytes(descriptor, reinterpret_cast<char*>(&size), sizeof(size), false) ? std::optional(size)
                                                                                         : std::nullopt;
}

}  // namespace

bool send_message(int descriptor, std::string_view message) {
  std::uint64_t size = message.size();
  return transfer_bytes(descriptor, reinterpret_cast<char*>(&size), sizeof(size), true) &&
         transfer_bytes(descriptor, const_cast<char*>(message.data()), message.size(), true);
}

bool wait_for_message(int descriptor, std::chrono::seconds timeout) {
  const ScopedBlockingRegion blocking;
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!is_cancelled() && std::chrono::steady_clock::now() < deadline) {
    pollfd poll_request{.fd = descriptor, .events = POLLIN};
    if (poll(&poll_request, 1, kCancellationCheckIntervalMillis) > 0) return true;
  }
  return false;
}

std::optional<std::string> receive_message(int descriptor) {
  const std::optional<std::size_t> size = receive_length(descriptor);
  if (!size) return std::nullopt;
  std::string message(*size, '\0');
  if (!transfer_bytes(descriptor, message.data(), *size, false)) return std::nullopt;
  return message;
}

std::optional<PaddedBytes> receive_tracked_message(int descriptor) {
  const std::optional<std::size_t> size = receive_length(descriptor);
  if (!size) return std::nullopt;
  const Buffer buffer(*size);
  if (!transfer_bytes(descriptor, buffer.as<char>(), *size, false)) return std::nullopt;
  return PaddedBytes{.bytes = {buffer.as<char>(), *size}, .buffer = buffer};
}

}  // namespace tenon
