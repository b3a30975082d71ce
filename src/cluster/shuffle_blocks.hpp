#pragma once

#include "catalog/ordered_writer.hpp"
#include "cluster/stage.hpp"
#include "runtime/memory_reservation.hpp"
#include "runtime/temporary_file.hpp"

// A shuffle block is opaque to Spark. It holds the index of the task that wrote it, its index in that task, its row
// count, and the rows as a compressed Arrow stream.
namespace tenon::cluster {

StructType make_shuffle_schema(const Exprs& columns);
std::string encode_shuffle_block(const Batch& rows, std::size_t task_index = 0, std::size_t block_index = 0);
std::vector<Batch> decode_shuffle_block(std::string_view block, const StructType& schema);
std::size_t get_block_row_count(std::string_view block);

/// The blocks that a task receives, spilled if they exceed the memory limit. They are read in the order in which they
/// were written, so a retried task sees the same rows in the same order.
class ShuffleReadTable : public TableProvider {
 public:
  ShuffleReadTable(StructType schema, const Settings& settings)
      : schema_(std::move(schema)),
        settings_(settings),
        reservation_(MemoryReservation::SpillThreshold::Storage, settings) {}

  void add_block(std::string_view block);

  const StructType& schema() const override { return schema_; }
  std::string describe() const override { return "exchange"; }
  double estimate_row_count() const override { return static_cast<double>(row_count_); }
  MorselSource scan(const ScanRequest& request) const override;

 private:
  struct StoredBlock {
    std::pair<std::uint64_t, std::uint64_t> sequence_key;
    std::size_t size;
    /// Empty if the block is spilled to `file_`.
    Buffer bytes{};
    std::size_t offset = 0;
  };

  StructType schema_;
  const Settings& settings_;
  MemoryReservation reservation_;
  std::optional<TemporaryFile> file_;
  std::vector<StoredBlock> blocks_;
  std::size_t row_count_ = 0;
};

/// Partitions rows as `output` specifies, and calls `emit` with blocks of about 1 MiB. Its input batches have the
/// stage's columns, followed by `output.keys`.
std::unique_ptr<OrderedWriter> create_shuffle_writer(
    const StageOutput& output, std::size_t task_index, const Settings& settings,
    std::function<void(std::size_t partition, const std::string& block)> emit);

}  // namespace tenon::cluster
