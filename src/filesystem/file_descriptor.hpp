#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <utility>

namespace tenon {

[[noreturn]] inline void throw_system_error(int error = errno) {
  throw std::system_error(error, std::generic_category());
}

inline bool is_not_found_error(int error) { return error == ENOENT || error == ENOTDIR; }

/// Owns a file descriptor, or -1.
class FileDescriptor {
 public:
  explicit FileDescriptor(int value = -1) : value_(value) {}
  /// On failure the result is not open, and errno has the cause.
  FileDescriptor(const std::filesystem::path& path, int flags, mode_t mode = 0)
      : value_(::open(path.c_str(), flags | O_CLOEXEC, mode)) {}
  FileDescriptor(FileDescriptor&& other) noexcept : value_(std::exchange(other.value_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~FileDescriptor() {
    if (is_open()) ::close(value_);
  }

  bool is_open() const { return value_ >= 0; }
  int get() const { return value_; }
  /// Unlike the destructor, reports the write errors that a network file system defers until the close.
  void close() {
    if (is_open() && ::close(std::exchange(value_, -1)) != 0) throw_system_error();
  }

 private:
  int value_;
};

inline FileDescriptor open_or_throw(const std::filesystem::path& path, int flags, mode_t mode = 0) {
  FileDescriptor file(path, flags, mode);
  if (!file.is_open()) throw_system_error();
  return file;
}

}  // namespace tenon
