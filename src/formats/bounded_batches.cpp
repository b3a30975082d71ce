#include "formats/bounded_batches.hpp"

#include "runtime/memory_reservation.hpp"
#include "runtime/parallel.hpp"
#include "vector/batch_serializer.hpp"

namespace tenon {

std::size_t limit_batch_rows(std::size_t max_row_count, std::size_t row_bytes, const Settings& settings) {
  return std::clamp<std::size_t>(get_max_batch_bytes(settings) / std::max<std::size_t>(row_bytes, 1), 1, max_row_count);
}

std::size_t get_fixed_value_bytes(const DataType& type) {
  if (type != TypeId::Struct) return get_byte_width(type);
  std::size_t byte_count = 0;
  for (const StructField& field : type.fields()) byte_count += get_fixed_value_bytes(field.dataType);
  return byte_count;
}

bool consume_in_sized_slices(Batch batch, std::size_t max_bytes, BatchConsumer consume) {
  const std::size_t slice_count = ceil_div(estimate_byte_size(batch), max_bytes);
  const std::size_t slice_rows = std::max<std::size_t>(ceil_div(batch.row_count, slice_count), 1);
  return consume_in_slices(std::move(batch), slice_rows, consume);
}

}  // namespace tenon
