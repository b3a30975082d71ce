#include "connectors/file_scan/deletion_vector.hpp"

#include <roaring/roaring64.h>

#include <array>
#include <new>

namespace tenon {

namespace api = roaring::api;

struct DeletionVector::Bitmap {
  explicit Bitmap(api::roaring64_bitmap_t* owned) : handle(owned, api::roaring64_bitmap_free) {
    if (!owned) throw std::bad_alloc();
  }

  api::roaring64_bitmap_t* get() const { return handle.get(); }

  std::unique_ptr<api::roaring64_bitmap_t, decltype(&api::roaring64_bitmap_free)> handle;
};

std::optional<DeletionVector> DeletionVector::from_portable_bytes(std::string_view bytes) {
  api::roaring64_bitmap_t* parsed = api::roaring64_bitmap_portable_deserialize_safe(bytes.data(), bytes.size());
  if (!parsed) return std::nullopt;
  DeletionVector result;
  result.bitmap_ = std::make_shared<Bitmap>(parsed);
  const char* reason = nullptr;
  if (!api::roaring64_bitmap_internal_validate(parsed, &reason)) return std::nullopt;
  return result;
}

std::string DeletionVector::to_portable_bytes() const {
  DeletionVector copy = *this;
  api::roaring64_bitmap_t* bitmap = copy.get_mutable_bitmap().get();
  api::roaring64_bitmap_run_optimize(bitmap);
  std::string bytes(api::roaring64_bitmap_portable_size_in_bytes(bitmap), '\0');
  api::roaring64_bitmap_portable_serialize(bitmap, bytes.data());
  return bytes;
}

void DeletionVector::add(std::uint64_t row_index) { api::roaring64_bitmap_add(get_mutable_bitmap().get(), row_index); }

void DeletionVector::add_all(std::span<const std::int64_t> row_indices) {
  api::roaring64_bitmap_add_many(get_mutable_bitmap().get(), row_indices.size(),
                                 reinterpret_cast<const std::uint64_t*>(row_indices.data()));
}

void DeletionVector::add_range(std::uint64_t begin, std::uint64_t end) {
  api::roaring64_bitmap_add_range(get_mutable_bitmap().get(), begin, end);
}

void DeletionVector::merge(const DeletionVector& other) {
  if (other.empty() || other.bitmap_ == bitmap_) return;
  if (empty()) {
    bitmap_ = other.bitmap_;
  } else {
    api::roaring64_bitmap_or_inplace(get_mutable_bitmap().get(), other.bitmap_->get());
  }
}

void DeletionVector::subtract(const DeletionVector& other) {
  if (empty() || other.empty()) return;
  bitmap_ = std::make_shared<Bitmap>(api::roaring64_bitmap_andnot(bitmap_->get(), other.bitmap_->get()));
}

bool DeletionVector::empty() const { return !bitmap_ || api::roaring64_bitmap_is_empty(bitmap_->get()); }

std::uint64_t DeletionVector::get_cardinality() const {
  return bitmap_ ? api::roaring64_bitmap_get_cardinality(bitmap_->get()) : 0;
}

bool DeletionVector::contains(std::uint64_t row_index) const {
  return bitmap_ && api::roaring64_bitmap_contains(bitmap_->get(), row_index);
}

std::uint64_t DeletionVector::count_range(std::uint64_t begin, std::uint64_t end) const {
  return bitmap_ ? api::roaring64_bitmap_range_cardinality(bitmap_->get(), begin, end) : 0;
}

void DeletionVector::clear_deleted(std::uint64_t first_row, std::span<std::uint8_t> mask) const {
  constexpr std::size_t kBlockSize = 256;
  if (!bitmap_) return;
  const std::unique_ptr<api::roaring64_iterator_t, decltype(&api::roaring64_iterator_free)> iterator(
      api::roaring64_iterator_create(bitmap_->get()), api::roaring64_iterator_free);
  if (!api::roaring64_iterator_move_equalorlarger(iterator.get(), first_row)) return;
  std::array<std::uint64_t, kBlockSize> block{};
  while (const std::size_t count = api::roaring64_iterator_read(iterator.get(), block.data(), block.size())) {
    for (const std::uint64_t row : std::span(block).first(count)) {
      if (row - first_row >= mask.size()) return;
      mask[row - first_row] = 0;
    }
  }
}

DeletionVector::Bitmap& DeletionVector::get_mutable_bitmap() {
  if (!bitmap_) bitmap_ = std::make_shared<Bitmap>(api::roaring64_bitmap_create());
  if (bitmap_.use_count() > 1) bitmap_ = std::make_shared<Bitmap>(api::roaring64_bitmap_copy(bitmap_->get()));
  return *bitmap_;
}

}  // namespace tenon
