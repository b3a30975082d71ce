#include "execution/spill/spill_writer.hpp"

#include <absl/cleanup/cleanup.h>

#include "runtime/task_context.hpp"
#include "vector/batch_serializer.hpp"

namespace tenon {

SpillableBatch::SpillableBatch(Batch batch) : batch_(std::move(batch)), byte_count_(estimate_byte_size(batch_)) {}

SpillableBatch::SpillFile::SpillFile(const Batch& first_batch, const Settings& settings)
    : file(settings), types(get_types(first_batch)) {}

Batch SpillableBatch::load() const& {
  check_cancelled();
  if (!file_) return batch_;
  const Buffer bytes(byte_count_);
  file_->file.read_into(bytes.as<char>(), offset_, byte_count_);
  return deserialize_batch(bytes, file_->types);
}

std::size_t get_total_row_count(std::span<const SpillableBatch> batches) {
  std::size_t row_count = 0;
  for (const SpillableBatch& batch : batches) row_count += batch.row_count();
  return row_count;
}

std::size_t get_total_byte_count(std::span<const SpillableBatch> batches) {
  std::size_t byte_count = 0;
  for (const SpillableBatch& batch : batches) byte_count += batch.byte_count();
  return byte_count;
}

SpillableBatch SpilledBatchList::get_batch(std::size_t index) const {
  SpillableBatch result;
  result.batch_.row_count = entries_[index].row_count;
  result.file_ = file_;
  result.offset_ = offset_ + entries_[index].offset;
  result.byte_count_ = entries_[index + 1].offset - entries_[index].offset;
  return result;
}

std::pair<std::shared_ptr<const SpillableBatch::SpillFile>, std::size_t> SpillWriter::append(std::string_view bytes,
                                                                                             const Batch& batch) {
  check_cancelled();
  std::unique_lock lock(mutex_);
  FileSlot& slot = *std::ranges::min_element(file_slots_, {}, &FileSlot::writer_count);
  if (!slot.file) slot.file = std::make_shared<SpillableBatch::SpillFile>(batch, settings_);
  ++slot.writer_count;
  lock.unlock();
  const absl::Cleanup release_slot = [&] {
    lock.lock();
    --slot.writer_count;
  };
  return {slot.file, slot.file->file.append(bytes)};
}

SpillableBatch SpillWriter::write(const Batch& batch) {
  const PaddedBytes serialized = serialize_batch(batch);
  SpillableBatch result;
  std::tie(result.file_, result.offset_) = append(serialized.bytes, batch);
  result.batch_.row_count = batch.row_count;
  result.byte_count_ = serialized.bytes.size();
  return result;
}

SpilledBatchList SpillWriter::write_list(std::span<const Batch> batches) {
  SpilledBatchList list;
  list.entries_ = TypedBuffer<SpilledBatchList::Entry>(batches.size() + 1);
  std::vector<PaddedBytes> serialized(batches.size());
  std::size_t byte_count = 0;
  for (std::size_t i = 0; i < batches.size(); ++i) {
    if (batches[i].row_count > 0) serialized[i] = serialize_batch(batches[i]);
    list.entries_[i] = {.offset = byte_count, .row_count = batches[i].row_count};
    byte_count += serialized[i].bytes.size();
  }
  list.entries_[batches.size()] = {.offset = byte_count, .row_count = 0};
  if (byte_count == 0) return list;

  const TypedBuffer<char> bytes(byte_count);
  for (std::size_t i = 0; i < batches.size(); ++i)
    std::ranges::copy(std::exchange(serialized[i], {}).bytes, bytes.data() + list.entries_[i].offset);
  const Batch& first_batch = *std::ranges::find_if(batches, &Batch::row_count);
  std::tie(list.file_, list.offset_) = append({bytes.data(), byte_count}, first_batch);
  return list;
}

bool SpillWriter::try_reserve(const Batch& batch) {
  return reservation_.try_reserve(estimate_byte_size(batch)) != MemoryReservation::ReservationResult::MustSpill;
}

SpillableBatch SpillWriter::buffer_or_spill(Batch batch) {
  SpillableBatch result(std::move(batch));
  switch (reservation_.try_reserve(result.byte_count())) {
    case MemoryReservation::ReservationResult::Granted: return result;
    case MemoryReservation::ReservationResult::BelowMinSpillSize: return SpillableBatch(compact_batch(result.batch_));
    default: return write(result.batch_);
  }
}

}  // namespace tenon
