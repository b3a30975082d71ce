#pragma once

#include <vector>

#include "runtime/temporary_file.hpp"

namespace tenon {

/// Text that was decompressed or converted to UTF-8. Unless it is short, it is stored in one temporary file that all
/// instances share, so that thousands of instances use little memory and one descriptor.
class DecompressedFile {
 public:
  explicit DecompressedFile(Settings settings) : settings_(std::move(settings)) {}
  ~DecompressedFile();
  DecompressedFile(const DecompressedFile&) = delete;
  DecompressedFile& operator=(const DecompressedFile&) = delete;

  void append(std::string_view bytes);
  /// Called after the last append.
  void finish();
  std::size_t size() const { return stored_size_ + tail_.size(); }
  void read_into(char* destination, std::size_t offset, std::size_t byte_count) const;

 private:
  static constexpr std::size_t kBlockBytes = 64 << 10;

  void store_blocks(std::size_t byte_count);

  Settings settings_;
  std::shared_ptr<TemporaryFile> file_;
  std::vector<std::size_t> block_offsets_;
  std::size_t stored_size_ = 0;
  std::string tail_;
  /// The part of the process's total that `tail_` accounts for.
  std::size_t retained_bytes_ = 0;
};

}  // namespace tenon
