#include "execution/sort/sort_items.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <mutex>
#include <numeric>

#include "catalog/table_provider.hpp"
#include "runtime/parallel.hpp"

namespace tenon {
namespace {

std::uint64_t to_integer(std::uint64_t value) { return value; }
uint128 to_integer(const SortItem& item) { return uint128{item.hi} << 64 | item.lo; }

/// Splits `items` into ranges of about equal size by sampled splitters, and sorts each range in the form that `pack`
/// returns.
template <class Pack, class Unpack>
void sample_sort(std::span<SortItem> items, const Settings& settings, Pack pack, Unpack unpack) {
  using Packed = decltype(pack(items[0]));
  constexpr std::size_t kSamplesPerRange = 16;
  const std::size_t rows_per_task = kBatchesPerMorsel * settings.batch_rows;
  const std::size_t task_count = ceil_div(items.size(), rows_per_task);
  const std::size_t range_count = settings.thread_count == 1 || task_count <= 2
                                      ? 1
                                      : std::bit_ceil(std::min<std::size_t>(settings.thread_count * 4, 256));
  std::vector<decltype(to_integer(Packed{}))> sample;
  for (std::size_t i = 0; i < range_count * kSamplesPerRange; ++i)
    sample.push_back(to_integer(pack(items[i * items.size() / (range_count * kSamplesPerRange)])));
  std::ranges::sort(sample);

  const TypedBuffer<std::uint8_t> destinations(items.size());
  std::vector<std::size_t> cursors(range_count * task_count + 1);
  parallel_ranges(settings.thread_count, items.size(), rows_per_task, [&](std::size_t begin, std::size_t end) {
    std::vector<std::size_t> counts(range_count);
    for (std::size_t i = begin; i < end; ++i) {
      const auto value = to_integer(pack(items[i]));
      std::size_t range = 0;
      for (std::size_t step = range_count / 2; step > 0; step /= 2)
        range += step * (value >= sample[(range + step) * kSamplesPerRange]);
      destinations[i] = static_cast<std::uint8_t>(range);
      ++counts[range];
    }
    for (std::size_t range = 0; range < range_count; ++range)
      cursors[range * task_count + begin / rows_per_task + 1] = counts[range];
  });
  std::partial_sum(cursors.begin(), cursors.end(), cursors.begin());

  const TypedBuffer<Packed> packed(items.size());
  parallel_ranges(settings.thread_count, items.size(), rows_per_task, [&](std::size_t begin, std::size_t end) {
    std::vector<Packed*> next(range_count);
    for (std::size_t range = 0; range < range_count; ++range)
      next[range] = &packed[cursors[range * task_count + begin / rows_per_task]];
    for (std::size_t i = begin; i < end; ++i) *next[destinations[i]]++ = pack(items[i]);
  });
  parallel_for(settings.thread_count, range_count, [&](std::size_t range) {
    const std::span range_items(&packed[cursors[range * task_count]], &packed[cursors[(range + 1) * task_count]]);
    hwy::VQSort(range_items.data(), range_items.size(), hwy::SortAscending());
    std::ranges::transform(range_items, items.data() + cursors[range * task_count], unpack);
  });
}

}  // namespace

void sort_items(std::span<SortItem> items, const Settings& settings) {
  constexpr std::size_t kMaxInsertionSortSize = 16;
  if (items.size() <= kMaxInsertionSortSize) return std::sort(items.begin(), items.end());
  if (items.size() <= settings.batch_rows / 4) return hwy::VQSort(items.data(), items.size(), hwy::SortAscending());

  struct Extent {
    void add(const Extent& other) {
      *this = {std::min(min_word, other.min_word), std::max(max_word, other.max_word), row_mask | other.row_mask};
    }

    std::uint64_t min_word = UINT64_MAX;
    std::uint64_t max_word = 0;
    std::uint64_t row_mask = 0;
  } extent;
  std::mutex mutex;
  parallel_ranges(settings.thread_count, items.size(), kBatchesPerMorsel * settings.batch_rows,
                  [&](std::size_t begin, std::size_t end) {
                    Extent local_extent;
                    for (const SortItem& item : items.subspan(begin, end - begin))
                      local_extent.add({item.hi, item.hi, item.lo});
                    const std::scoped_lock lock(mutex);
                    extent.add(local_extent);
                  });

  // A word and a row index usually fit in 64 bits together, which sorts more than twice as fast.
  const int row_bit_count = std::bit_width(extent.row_mask);
  if (std::bit_width(extent.max_word - extent.min_word) + row_bit_count > 64)
    return sample_sort(items, settings, [](const SortItem& item) { return item; }, std::identity());
  sample_sort(
      items, settings, [=](const SortItem& item) { return (item.hi - extent.min_word) << row_bit_count | item.lo; },
      [=](std::uint64_t value) {
        return SortItem{value & ((std::uint64_t{1} << row_bit_count) - 1), (value >> row_bit_count) + extent.min_word};
      });
}

}  // namespace tenon
