#include "filesystem/decompressed_file.hpp"

#include <mutex>

namespace tenon {
namespace {

/// The bytes that all finished instances hold in memory.
std::atomic<std::size_t> total_retained_bytes = 0;

std::shared_ptr<TemporaryFile> get_shared_temporary_file(const Settings& settings) {
  static std::mutex mutex;
  static std::weak_ptr<TemporaryFile> current;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<TemporaryFile> file = current.lock();
  if (!file) current = file = std::make_shared<TemporaryFile>(settings);
  return file;
}

}  // namespace

DecompressedFile::~DecompressedFile() {
  total_retained_bytes -= retained_bytes_;
  for (std::size_t i = 0; file_.use_count() > 1 && i < block_offsets_.size(); ++i)
    file_->discard(block_offsets_[i], std::min(kBlockBytes, stored_size_ - i * kBlockBytes));
}

void DecompressedFile::append(std::string_view bytes) {
  tail_ += bytes;
  store_blocks(tail_.size() / kBlockBytes * kBlockBytes);
}

void DecompressedFile::finish() {
  constexpr std::size_t kMemoryLimitDivisor = 32;
  if (file_ || total_retained_bytes + tail_.size() > settings_.memory_limit / kMemoryLimitDivisor)
    store_blocks(tail_.size());
  tail_.shrink_to_fit();
  retained_bytes_ = tail_.size();
  total_retained_bytes += retained_bytes_;
}

/// Moves the first `byte_count` bytes of `tail_` to the temporary file.
void DecompressedFile::store_blocks(std::size_t byte_count) {
  if (byte_count == 0) return;
  if (!file_) file_ = get_shared_temporary_file(settings_);
  const std::size_t start_offset = file_->append({tail_.data(), byte_count});
  for (std::size_t offset = 0; offset < byte_count; offset += kBlockBytes)
    block_offsets_.push_back(start_offset + offset);
  stored_size_ += byte_count;
  tail_.erase(0, byte_count);
}

void DecompressedFile::read_into(char* destination, std::size_t offset, std::size_t byte_count) const {
  for (const std::size_t end = offset + byte_count; offset < end;) {
    const std::size_t block = offset / kBlockBytes;
    const std::size_t offset_in_block = offset % kBlockBytes;
    const std::size_t read_size = std::min(end - offset, kBlockBytes - offset_in_block);
    if (block < block_offsets_.size()) {
      file_->read_into(destination, block_offsets_[block] + offset_in_block, read_size);
    } else {
      tail_.copy(destination, read_size, offset_in_block);
    }
    destination += read_size;
    offset += read_size;
  }
}

}  // namespace tenon
