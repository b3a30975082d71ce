#include "execution/parallel_vector.hpp"

#include <cstring>
#include <numeric>

#include "catalog/table_provider.hpp"
#include "runtime/parallel.hpp"
#include "vector/gather.hpp"
#include "vector/string_heap.hpp"

namespace tenon {
namespace {

Buffer concatenate_validity(std::span<const Vector> vectors, const BatchTasks& tasks) {
  if (std::ranges::none_of(vectors, [](const Vector& vector) { return static_cast<bool>(vector.validity); })) return {};
  const TypedBuffer<std::uint8_t> validity(tasks.get_row_count());
  tasks.for_each_batch([&](std::size_t i) {
    std::uint8_t* destination = validity.data() + tasks.get_first_row(i);
    if (const Buffer source = get_flat_validity(vectors[i])) {
      std::copy_n(source.as<std::uint8_t>(), vectors[i].size, destination);
    } else {
      std::fill_n(destination, vectors[i].size, 1);
    }
  });
  return validity.buffer();
}

Vector concatenate_scalars(const DataType& type, std::span<Vector> vectors, const BatchTasks& tasks) {
  Vector result = Vector::allocate(type, tasks.get_row_count());
  const std::size_t width = get_byte_width(type);
  std::vector<BufferOwner> string_owners(vectors.size());
  tasks.for_each_batch([&](std::size_t i) {
    if (vectors[i].size == 0) return;
    const Vector source = flatten(std::exchange(vectors[i], {}));
    std::memcpy(result.data<char>() + tasks.get_first_row(i) * width, source.data<char>(), source.size * width);
    string_owners[i] = source.string_owner;
  });
  StringHeap heap;
  for (BufferOwner& owner : string_owners) heap.retain(std::move(owner));
  result.string_owner = heap.owner();
  return result;
}

Vector concatenate_nested(const DataType& type, std::span<Vector> vectors, const BatchTasks& tasks,
                          const Settings& settings) {
  const bool is_collection = type != TypeId::Struct;
  const TypedBuffer<IndexRange> ranges(is_collection ? tasks.get_row_count() : 0);
  std::vector child_vectors(type.fields().size(), std::vector<Vector>(vectors.size()));
  tasks.for_each_batch([&](std::size_t i) {
    const Vector source = flatten(std::exchange(vectors[i], {}));
    const CollectionEntries entries = is_collection ? get_collection_entries(source) : CollectionEntries{};
    if (is_collection) std::ranges::copy(entries.ranges, ranges.data() + tasks.get_first_row(i));
    for (std::size_t field = 0; field < child_vectors.size(); ++field)
      child_vectors[field][i] = is_collection ? take(source.child(field), entries.child_indices) : source.child(field);
  });
  if (is_collection) {
    const BatchTasks entry_tasks(child_vectors[0], settings);
    tasks.for_each_batch([&](std::size_t i) {
      const auto first_entry = static_cast<RowIndex>(entry_tasks.get_first_row(i));
      for (std::size_t row = tasks.get_first_row(i); row < tasks.get_first_row(i + 1); ++row)
        ranges[row].offset += first_entry;
    });
  }
  std::vector<Vector> children;
  children.reserve(child_vectors.size());
  for (std::size_t field = 0; field < child_vectors.size(); ++field)
    children.push_back(concatenate_in_parallel(type.child(field), std::move(child_vectors[field]), settings));
  return Vector::make_nested(type, tasks.get_row_count(), ranges.buffer(), std::move(children));
}

}  // namespace

std::size_t get_rows_per_task(std::size_t row_count, const Settings& settings) {
  constexpr std::size_t kTasksPerThread = 4;
  constexpr std::size_t kMinBatchesPerTask = 4;
  return std::clamp(ceil_div(row_count, kTasksPerThread * settings.thread_count),
                    kMinBatchesPerTask * settings.batch_rows, kBatchesPerMorsel * settings.batch_rows);
}

void parallel_row_ranges(std::size_t row_count, const Settings& settings,
                         absl::FunctionRef<void(std::size_t, std::size_t)> task) {
  parallel_ranges(settings.thread_count, row_count, get_rows_per_task(row_count, settings), task);
}

BatchTasks::BatchTasks(std::span<const Batch> batches, const Settings& settings)
    : thread_count_(settings.thread_count) {
  for (const Batch& batch : batches) first_rows_.push_back(first_rows_.back() + batch.row_count);
  assign_batches(settings);
}

BatchTasks::BatchTasks(std::span<const Vector> vectors, const Settings& settings)
    : thread_count_(settings.thread_count) {
  for (const Vector& vector : vectors) first_rows_.push_back(first_rows_.back() + vector.size);
  assign_batches(settings);
}

void BatchTasks::assign_batches(const Settings& settings) {
  const std::size_t rows_per_task = get_rows_per_task(get_row_count(), settings);
  for (std::size_t end = 1; end < first_rows_.size(); ++end) {
    if (end + 1 == first_rows_.size() || first_rows_[end] - first_rows_[first_batches_.back()] >= rows_per_task)
      first_batches_.push_back(end);
  }
}

void BatchTasks::for_each_task(absl::FunctionRef<void(const Task&)> visit) const {
  parallel_while(get_worker_count(), size(), [&](std::size_t index, std::size_t worker_index) {
    visit({.index = index,
           .worker_index = worker_index,
           .begin = first_batches_[index],
           .end = first_batches_[index + 1]});
    return true;
  });
}

void BatchTasks::for_each_batch(absl::FunctionRef<void(std::size_t)> visit) const {
  for_each_task([&](const Task& task) {
    for (std::size_t i = task.begin; i < task.end; ++i) visit(i);
  });
}

SelectionVector make_row_sequence_in_parallel(std::size_t size, const Settings& settings) {
  check_row_count(size);
  SelectionVector rows(size);
  parallel_row_ranges(size, settings, [&](std::size_t begin, std::size_t end) {
    std::iota(rows.data() + begin, rows.data() + end, static_cast<RowIndex>(begin));
  });
  return rows;
}

Vector concatenate_in_parallel(const DataType& type, std::vector<Vector> vectors, const Settings& settings) {
  const BatchTasks tasks(vectors, settings);
  if (tasks.size() <= 1) return concat(type, vectors);
  check_row_count(tasks.get_row_count());
  Buffer validity = concatenate_validity(vectors, tasks);
  Vector result =
      is_nested(type) ? concatenate_nested(type, vectors, tasks, settings) : concatenate_scalars(type, vectors, tasks);
  result.validity = std::move(validity);
  return result;
}

}  // namespace tenon
