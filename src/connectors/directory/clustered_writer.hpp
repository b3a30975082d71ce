#pragma once

#include <map>
#include <mutex>

#include "catalog/table_writer.hpp"

namespace tenon {

/// Writes rows that are sorted by an INT id in their last column, with a separate writer for each id. Only the first
/// and the last id of a chunk in flight have an open writer, however many ids there are.
class ClusteredWriter : public TaskWriter {
 public:
  /// Called concurrently, at most once for each id. Its writer does not receive the id column.
  using WriterFactory = std::function<std::unique_ptr<TaskWriter>(std::size_t id)>;

  ClusteredWriter(std::size_t chunk_row_count, WriterFactory create_writer)
      : chunk_row_count_(chunk_row_count), create_writer_(std::move(create_writer)) {}

  /// Returns the writer of `id`, which the first call creates.
  TaskWriter& open_writer(std::size_t id);

  std::size_t get_chunk_row_count() const override { return chunk_row_count_; }
  Commit encode(std::vector<Batch> chunk) override;
  void finish() override { finish_writers_before(SIZE_MAX); }
  CommitMessage get_commit_message() const override { return message_; }

 private:
  void finish_writers_before(std::size_t end_id);
  void finish_writer(TaskWriter& writer);

  std::size_t chunk_row_count_;
  WriterFactory create_writer_;
  std::mutex mutex_;
  std::map<std::size_t, std::unique_ptr<TaskWriter>> open_writers_;
  CommitMessage message_;
};

}  // namespace tenon
