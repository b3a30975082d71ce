#pragma once

#include <sys/types.h>
#include <mutex>
#include <optional>
#include <string>
#include <vector>
#include "filesystem/file_descriptor.hpp"
#include "filesystem/output.hpp"

namespace tenon {

/// A process that assigns a worker to each connection to its private socket. It starts on first use, restarts after it
/// has exited, and exits when its standard input closes.
class WorkerHost {
 public:
  /// The socket path is appended to `command`. A failure to start throws `error_condition` with `error_hint`. If
  /// `error_hint` is empty, the host's output is captured, and its last lines become the error message.
  WorkerHost(std::vector<std::string> command, std::string error_hint, std::string error_condition = "WORKER_FAILED")
      : command_(std::move(command)),
        error_hint_(std::move(error_hint)),
        error_condition_(std::move(error_condition)) {}
  ~WorkerHost();

  FileDescriptor connect();
  /// Returns and removes what a worker wrote to its file beside the socket as it crashed. Empty if it wrote nothing.
  std::string take_crash_report(pid_t worker_process_id);

 private:
  void start();
  bool is_alive();
  std::string read_log_tail() const;

  std::vector<std::string> command_;
  std::string error_hint_;
  std::string error_condition_;
  std::mutex mutex_;
  std::optional<TemporaryDirectory> directory_;
  FileDescriptor stdin_pipe_;
  pid_t process_id_ = 0;
};

}  // namespace tenon
