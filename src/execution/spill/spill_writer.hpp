#pragma once

#include <array>
#include <mutex>

#include "runtime/memory_reservation.hpp"
#include "runtime/temporary_file.hpp"
#include "vector/vector.hpp"

namespace tenon {

/// A batch that is either in memory or in a temporary file.
class SpillableBatch {
 public:
  SpillableBatch() = default;
  explicit SpillableBatch(Batch batch);

  std::size_t row_count() const { return batch_.row_count; }
  /// The size in memory after load().
  std::size_t byte_count() const { return byte_count_; }
  bool is_in_memory() const { return !file_; }
  Batch load() const&;
  /// Moves the batch out if it is in memory.
  Batch load() && { return file_ ? load() : std::move(batch_); }

 private:
  friend class SpilledBatchList;
  friend class SpillWriter;

  struct SpillFile {
    SpillFile(const Batch& first_batch, const Settings& settings);

    TemporaryFile file;
    std::vector<DataType> types;
  };

  Batch batch_;
  std::shared_ptr<const SpillFile> file_;
  std::size_t offset_ = 0;
  std::size_t byte_count_ = 0;
};

using SpillableBatches = std::vector<SpillableBatch>;

std::size_t get_total_row_count(std::span<const SpillableBatch> batches);
std::size_t get_total_byte_count(std::span<const SpillableBatch> batches);

/// Batches that are adjacent in one temporary file. It needs a quarter of the memory of SpillableBatches.
class SpilledBatchList {
 public:
  SpillableBatch get_batch(std::size_t index) const;
  std::size_t count_bytes(IndexRange batches) const {
    return entries_[batches.end()].offset - entries_[batches.offset].offset;
  }

 private:
  friend class SpillWriter;

  struct Entry {
    /// Relative to `offset_`.
    std::size_t offset;
    std::size_t row_count;
  };

  std::shared_ptr<const SpillableBatch::SpillFile> file_;
  std::size_t offset_ = 0;
  /// One entry for each batch, and one for the end.
  TypedBuffer<Entry> entries_;
};

/// Spills batches of one layout. Thread-safe. Each file is deleted with the last SpillableBatch in it.
class SpillWriter {
 public:
  explicit SpillWriter(const Settings& settings)
      : settings_(settings), reservation_(MemoryReservation::SpillThreshold::Storage, settings) {}

  SpillableBatch write(const Batch& batch);
  /// Writes `batches` with one system call. An empty batch takes no space, and must not be loaded.
  SpilledBatchList write_list(std::span<const Batch> batches);
  /// Returns whether `batch` may stay in memory.
  bool try_reserve(const Batch& batch);
  /// Keeps `batch` in memory if it can be reserved, and otherwise writes it.
  SpillableBatch buffer_or_spill(Batch batch);

 private:
  struct FileSlot {
    std::shared_ptr<SpillableBatch::SpillFile> file;
    std::size_t writer_count = 0;
  };

  /// A file system serializes writes to one file, so concurrent writers use up to this many.
  static constexpr std::size_t kMaxFileCount = 8;

  /// Returns the file that `bytes` were appended to, and their offset. `batch` gives the column types.
  std::pair<std::shared_ptr<const SpillableBatch::SpillFile>, std::size_t> append(std::string_view bytes,
                                                                                  const Batch& batch);

  const Settings& settings_;
  MemoryReservation reservation_;
  std::mutex mutex_;
  std::array<FileSlot, kMaxFileCount> file_slots_;
};

}  // namespace tenon
