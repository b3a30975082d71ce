#include "execution/join/bit_array.hpp"

#include "runtime/parallel.hpp"

namespace tenon {
namespace {

using Words = TypedBuffer<std::uint64_t>;

template <class Layout>
void set_bits(Layout layout, const NormalizedKeys& normalized, const Words& words) {
  constexpr std::size_t kCacheResidentWordCount = 32 << 10;
  const std::uint64_t* __restrict keys = normalized.keys.data();
  const auto* matchable_mask = normalized.matchable_mask.as<std::uint8_t>();
  std::uint64_t* __restrict destination = words.data();
  const std::size_t row_count = normalized.keys.size();
  const std::size_t last_word = words.size() - 1;
  for (std::size_t row = 0; row < row_count; ++row) {
    if (last_word >= kCacheResidentWordCount && row + kPrefetchDistance < row_count)
      prefetch(destination + std::min(layout.get_word_index(keys[row + kPrefetchDistance]), last_word));
    if (!matchable_mask || matchable_mask[row])
      destination[layout.get_word_index(keys[row])] |= Layout::get_bit_mask(keys[row]);
  }
}

/// Each worker fills a private array, and the arrays are then combined.
template <class Layout>
Words build_by_merging(Layout layout, std::size_t word_count, const BatchTasks& tasks, KeyReader read_keys,
                       const Settings& settings) {
  std::vector<Words> copies(tasks.get_worker_count());
  tasks.for_each_task([&](const BatchTasks::Task& task) {
    Words& words = copies[task.worker_index];
    if (words.empty()) words = Words(word_count, 0);
    for (std::size_t i = task.begin; i < task.end; ++i) set_bits(layout, read_keys(i), words);
  });
  std::erase_if(copies, [](const Words& words) { return words.empty(); });
  if (copies.empty()) return Words(word_count, 0);
  if (copies.size() == 1) return copies[0];
  const std::size_t words_per_task = ceil_div(get_rows_per_task(word_count * copies.size(), settings), copies.size());
  parallel_ranges(settings.thread_count, word_count, words_per_task, [&](std::size_t begin, std::size_t end) {
    std::uint64_t* __restrict destination = copies[0].data();
    for (const Words& words : std::span(copies).subspan(1)) {
      const std::uint64_t* __restrict source = words.data();
      for (std::size_t i = begin; i < end; ++i) destination[i] |= source[i];
    }
  });
  return copies[0];
}

/// Partitions keys by ranges of 2^`shift` words.
template <class Layout>
struct WordPartitioning {
  static std::uint64_t to_stored_key(std::uint64_t key) { return key; }
  std::size_t get_partition(std::uint64_t key) const { return layout.get_word_index(key) >> shift; }

  Layout layout;
  int shift;
};

/// One thread fills each range of words.
template <class Layout>
Words build_by_partitioning(Layout layout, std::size_t word_count, const BatchTasks& tasks, KeyReader read_keys,
                            const Settings& settings) {
  constexpr int kMaxPartitionBits = 8;
  const int shift = std::max(0, static_cast<int>(std::bit_width(word_count - 1)) - kMaxPartitionBits);
  const std::size_t words_per_partition = std::size_t{1} << shift;
  const PartitionedKeys keys(WordPartitioning<Layout>{.layout = layout, .shift = shift},
                             ceil_div(word_count, words_per_partition), tasks, read_keys);
  Words words(word_count);
  parallel_ranges(settings.thread_count, word_count, words_per_partition, [&](std::size_t begin, std::size_t end) {
    std::fill(words.data() + begin, words.data() + end, 0);
    keys.for_each(begin >> shift, [layout, destination = words.data()](std::uint64_t key, RowIndex) {
      destination[layout.get_word_index(key)] |= Layout::get_bit_mask(key);
    });
  });
  return words;
}

}  // namespace

template <class Layout>
Words build_bit_array(Layout layout, std::size_t word_count, const BatchTasks& tasks, KeyReader read_keys,
                      const Settings& settings) {
  // Partitioning a row costs about as much as clearing and merging this many words.
  constexpr std::size_t kMaxMergedWordsPerRow = 3;
  if ((tasks.get_worker_count() - 1) * word_count <= kMaxMergedWordsPerRow * tasks.get_row_count())
    return build_by_merging(layout, word_count, tasks, read_keys, settings);
  return build_by_partitioning(layout, word_count, tasks, read_keys, settings);
}

template Words build_bit_array(BitmapLayout, std::size_t, const BatchTasks&, KeyReader, const Settings&);
template Words build_bit_array(BloomFilterLayout, std::size_t, const BatchTasks&, KeyReader, const Settings&);

}  // namespace tenon
