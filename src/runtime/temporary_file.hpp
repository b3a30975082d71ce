#pragma once

#include <atomic>
#include <string>

#include "common/settings.hpp"

namespace tenon {

/// An unlinked file, so that only this process can read it and it is deleted however the process exits.
class TemporaryFile {
 public:
  explicit TemporaryFile(const Settings& settings);
  ~TemporaryFile();
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;

  /// Returns the file offset of `bytes`.
  std::size_t append(std::string_view bytes);
  /// Allocates disk space for `byte_count` bytes that will be written through a mapping, and returns their offset.
  std::size_t extend(std::size_t byte_count);
  void read_into(char* destination, std::size_t offset, std::size_t byte_count) const;
  /// Frees the disk space of the range.
  void discard(std::size_t offset, std::size_t byte_count) const;
  std::size_t size() const { return size_; }
  int descriptor() const { return descriptor_; }
  [[noreturn]] void throw_io_error(int error_number) const;

 private:
  std::string directory_;
  int descriptor_;
  std::atomic<std::size_t> size_ = 0;
};

}  // namespace tenon
