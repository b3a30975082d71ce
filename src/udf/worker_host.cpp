#include "udf/worker_host.hpp"
#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>
#include <csignal>
#include <fstream>
#include <thread>
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "runtime/query_context.hpp"
#include "runtime/task_scheduler.hpp"

namespace tenon {

WorkerHost::~WorkerHost() {
  if (!is_alive()) return;
  kill(-process_id_, SIGKILL);
  waitpid(process_id_, nullptr, 0);
}

bool WorkerHost::is_alive() {
  if (process_id_ != 0 && waitpid(process_id_, nullptr, WNOHANG) != 0) process_id_ = 0;
  return process_id_ != 0;
}

void WorkerHost::start() {
  std::vector<std::string> command = command_;
  command.push_back(directory_.emplace().path() / "socket");
  std::vector<char*> argv_pointers;
  for (std::string& argument : command) argv_pointers.push_back(argument.data());
  argv_pointers.push_back(nullptr);

  int pipe_descriptors[2] = {-1, -1};
  if (pipe2(pipe_descriptors, O_CLOEXEC) != 0)
    throw_error("WORKER_FAILED", "Cannot start a worker: {}.", std::generic_category().message(errno));
  const FileDescriptor input(pipe_descriptors[0]);
  stdin_pipe_ = FileDescriptor(pipe_descriptors[1]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO);
  const std::string log_path = directory_->path() / "log";
  if (error_hint_.empty())
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log_path.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  // A new session, so that one signal kills the host and its workers, and an empty signal mask.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
  const int error = posix_spawnp(&process_id_, argv_pointers[0], &actions, &attributes, argv_pointers.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    throw_error("WORKER_FAILED", "Cannot run {}: {}. {}", command[0], std::generic_category().message(error),
                error_hint_);
}

/// Omits Spark's INFO and WARN lines, and Java stack frames.
std::string WorkerHost::read_log_tail() const {
  constexpr std::size_t kMaxLineCount = 6;
  std::vector<std::string> lines;
  std::ifstream log(directory_ ? directory_->path() / "log" : "");
  for (std::string line; std::getline(log, line);) {
    const auto contains = [&](const char* text) { return line.find(text) != std::string::npos; };
    if (!line.starts_with('\t') && !contains(" INFO ") && !contains("WARN") && !contains("log4j"))
      lines.push_back(line);
  }
  return join_strings(std::span(lines).last(std::min(lines.size(), kMaxLineCount)), "\n");
}

std::string WorkerHost::take_crash_report(pid_t worker_process_id) {
  const std::scoped_lock lock(mutex_);
  if (!directory_) return "";
  const std::filesystem::path path = directory_->path() / ("crash-" + std::to_string(worker_process_id));
  std::ifstream file(path);
  std::error_code ignored;
  std::filesystem::remove(path, ignored);
  return {std::istreambuf_iterator<char>(file), {}};
}

FileDescriptor WorkerHost::connect() {
  // The host may take seconds to start.
  const ScopedBlockingRegion blocking;
  const std::scoped_lock lock(mutex_);
  if (!is_alive()) start();
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::string path = directory_->path() / "socket";
  if (path.size() >= sizeof(address.sun_path))
    throw_error("WORKER_FAILED", "The path {} is too long for a socket. Set TMPDIR to a shorter one.", path);
  path.copy(address.sun_path, path.size());
  while (is_alive()) {
    FileDescriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (::connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0)
      return connection;
    check_cancelled();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  if (error_hint_.empty()) {
    const std::string log_tail = read_log_tail();
    directory_.reset();
    throw_error(error_condition_, "{}", log_tail);
  }
  throw_error(error_condition_, "{} ended as it started; its output is in the server's. {}", command_[0], error_hint_);
}

}  // namespace tenon
