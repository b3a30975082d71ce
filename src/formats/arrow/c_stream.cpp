#include "formats/arrow/c_stream.hpp"

#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "common/arrow_status.hpp"
#include "formats/arrow/convert.hpp"
#include "runtime/memory_reservation.hpp"
#include "runtime/task_scheduler.hpp"
#include "vector/batch_serializer.hpp"

namespace tenon {
namespace {

class QueryReader : public arrow::RecordBatchReader, private OrderedWriter {
 public:
  QueryReader(std::shared_ptr<arrow::Schema> schema, std::function<void(OrderedWriter&)> produce,
              const Settings& settings)
      : schema_(std::move(schema)),
        produce_(std::move(produce)),
        max_queued_bytes_(kQueuedFullBatchCount * get_max_batch_bytes(settings)) {}

  ~QueryReader() override {
    update_state([&] { is_released_ = true; });
    if (producer_.joinable()) producer_.join();
  }

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    if (!producer_.joinable()) producer_ = std::thread([this] { run_producer(); });
    std::unique_lock lock(mutex_);
    state_changed_.wait(lock, [&] { return !queued_batches_.empty() || final_status_; });
    *batch = nullptr;
    if (queued_batches_.empty()) return final_status_.value_or(arrow::Status::OK());
    *batch = std::move(queued_batches_.front().batch);
    queued_bytes_ -= queued_batches_.front().byte_count;
    queued_batches_.pop_front();
    state_changed_.notify_all();
    return arrow::Status::OK();
  }

 private:
  static constexpr std::size_t kMaxQueuedBatches = 32;
  /// The queue holds the bytes of this many batches of the maximum size.
  static constexpr std::size_t kQueuedFullBatchCount = 4;

  struct QueuedBatch {
    std::shared_ptr<arrow::RecordBatch> batch;
    std::size_t byte_count;
  };

  std::size_t get_chunk_row_count() const override { return 1; }
  void finish() override {}

  Commit encode(std::vector<Batch> chunk) override {
    std::vector<QueuedBatch> batches;
    for (const Batch& batch : chunk)
      batches.push_back({.batch = to_arrow(batch, schema_), .byte_count = estimate_byte_size(batch)});
    return [this, batches = std::move(batches)] {
      std::unique_lock lock(mutex_);
      const auto can_continue = [&] {
        return is_released_ || (queued_batches_.size() < kMaxQueuedBatches && queued_bytes_ < max_queued_bytes_);
      };
      if (!can_continue()) {
        const ScopedBlockingRegion blocking;
        state_changed_.wait(lock, can_continue);
      }
      queued_batches_.append_range(batches);
      for (const QueuedBatch& queued : batches) queued_bytes_ += queued.byte_count;
      state_changed_.notify_all();
      return !is_released_;
    };
  }

  void run_producer() {
    arrow::Status status;
    try {
      produce_(*this);
    } catch (const std::exception& error) {
      status = arrow::Status::ExecutionError(error.what());
    }
    update_state([&] { final_status_ = status; });
  }

  template <class Mutator>
  void update_state(Mutator mutate) {
    const std::scoped_lock lock(mutex_);
    mutate();
    state_changed_.notify_all();
  }

  std::shared_ptr<arrow::Schema> schema_;
  std::function<void(OrderedWriter&)> produce_;
  std::size_t max_queued_bytes_;
  std::thread producer_;
  std::mutex mutex_;
  std::condition_variable state_changed_;
  std::deque<QueuedBatch> queued_batches_;
  std::size_t queued_bytes_ = 0;
  std::optional<arrow::Status> final_status_;
  bool is_released_ = false;
};

}  // namespace

TableProviderPtr import_arrow_stream(ArrowArrayStream* stream) {
  const auto reader = unwrap(arrow::ImportRecordBatchReader(stream));
  const StructType schema = from_arrow_schema(*reader->schema());
  return make_memory_table(schema, from_arrow(*reader, schema));
}

void export_arrow_stream(const StructType& schema, const Settings& settings,
                         std::function<void(OrderedWriter&)> produce, ArrowArrayStream* out) {
  check_arrow_status(arrow::ExportRecordBatchReader(
      std::make_shared<QueryReader>(to_arrow_schema(schema, settings.time_zone.name()), std::move(produce), settings),
      out));
}

}  // namespace tenon
