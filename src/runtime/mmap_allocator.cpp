#include "runtime/mmap_allocator.hpp"

#include <sys/mman.h>
#include <sys/statvfs.h>

#include <condition_variable>
#include <thread>

#include "runtime/memory_reservation.hpp"
#include "runtime/parallel.hpp"
#include "runtime/temporary_file.hpp"

namespace tenon {

class ScopedMmapAllocator::MappedFile {
 public:
  explicit MappedFile(const Settings& settings) : file_(settings) {
    struct statvfs disk{};
    fstatvfs(file_.descriptor(), &disk);
    // Addresses are not reused, though disk space is.
    size_ = std::min<std::size_t>(4 * disk.f_bavail * disk.f_frsize, std::size_t{1} << 40);
    start_ = static_cast<std::byte*>(mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, file_.descriptor(), 0));
    if (start_ == MAP_FAILED) file_.throw_io_error(errno);
    eviction_thread_ = std::jthread([this](const std::stop_token& stop) { evict_until_stopped(stop); });
  }

  ~MappedFile() {
    eviction_thread_ = {};
    munmap(start_, size_);
  }

  std::byte* allocate(std::size_t byte_count) {
    if (file_.size() + byte_count > size_) file_.throw_io_error(ENOSPC);
    return start_ + file_.extend(byte_count);
  }

  void deallocate(const std::byte* data, std::size_t byte_count) const {
    file_.discard(static_cast<std::size_t>(data - start_), byte_count);
  }

 private:
  /// Evicted pages remain in the file, and are faulted in again on access.
  void evict_until_stopped(const std::stop_token& stop) const {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    for (std::condition_variable_any timer; !stop.stop_requested();) {
      timer.wait_for(lock, stop, std::chrono::milliseconds(2), [] { return false; });
      madvise(start_, file_.size(), MADV_DONTNEED);
    }
  }

  TemporaryFile file_;
  std::size_t size_;
  std::byte* start_;
  std::jthread eviction_thread_;
};

std::shared_ptr<std::byte> ScopedMmapAllocator::allocate(std::size_t byte_count) {
  constexpr std::size_t kMinMappedBytes = 64 << 10;
  if (byte_count < kMinMappedBytes || byte_count + settings_.memory_limit / 4 < get_available_bytes(settings_))
    return {};
  if (!mapped_file_) mapped_file_ = std::make_shared<MappedFile>(settings_);
  byte_count = ceil_div(byte_count, 4096) * 4096;
  return {mapped_file_->allocate(byte_count), [mapped_file = mapped_file_, byte_count](const std::byte* data) {
            mapped_file->deallocate(data, byte_count);
          }};
}

}  // namespace tenon
