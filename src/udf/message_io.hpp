#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "vector/buffer.hpp"

// A message between Tenon and a helper process is a 64-bit little-endian length followed by that many bytes. While
// these functions wait, the thread's worker runs other tasks, and they throw if the query is cancelled.
namespace tenon {

/// Writes `message` to a socket or a pipe. Returns false if the peer has closed it.
bool send_message(int descriptor, std::string_view message);
/// Returns false if `descriptor` is not readable within `timeout`, or if the query is cancelled first.
bool wait_for_message(int descriptor, std::chrono::seconds timeout);
/// Returns nullopt if the peer has closed `descriptor`.
std::optional<std::string> receive_message(int descriptor);
/// The same, into memory that counts toward the memory limit.
std::optional<PaddedBytes> receive_tracked_message(int descriptor);

}  // namespace tenon
