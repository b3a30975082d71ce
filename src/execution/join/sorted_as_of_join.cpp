#include <atomic>

#include "execution/join/join_prober.hpp"
#include "execution/join/spilled_join.hpp"
#include "execution/sort/sort_rows.hpp"
#include "execution/sort/sorted_rows.hpp"
#include "runtime/mmap_allocator.hpp"
#include "runtime/parallel.hpp"
#include "vector/batch_serializer.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

/// Spills sorted rows in blocks, and records the keys and time of the first row of each block.
class BlockWriter : public OrderedWriter {
 public:
  BlockWriter(std::size_t value_column_count, const Settings& settings)
      : value_column_count_(value_column_count), settings_(settings), spill_writer_(settings) {}

  std::size_t get_chunk_row_count() const override { return settings_.batch_rows; }
  void finish() override {}

  Commit encode(std::vector<Batch> chunk) override {
    Batch block = concat(chunk);
    Batch first_key = block.slice(0, 1);
    first_key.columns.erase(first_key.columns.begin(),
                            first_key.columns.begin() + static_cast<std::ptrdiff_t>(value_column_count_));
    block.columns.resize(value_column_count_);
    return [this, spilled_block = spill_writer_.write(block), first_key = compact_batch(first_key)] {
      blocks.push_back(spilled_block);
      first_keys.push_back(first_key);
      return true;
    };
  }

  SpillableBatches blocks;
  std::vector<Batch> first_keys;

 private:
  std::size_t value_column_count_;
  const Settings& settings_;
  SpillWriter spill_writer_;
};

struct SortedBuild {
  /// Returns the number of blocks that start before `row`, and the number that start at or before it, comparing the
  /// first `key_count` keys.
  std::pair<std::size_t, std::size_t> find_block_range(const Batch& row_keys, std::size_t row,
                                                       std::size_t key_count) const {
    const auto compare_block = [&](std::size_t block) {
      return compare_rows(first_keys.columns, block, row_keys.columns, row, std::span(probe_order).first(key_count));
    };
    const std::size_t first_block =
        find_partition_point(0, blocks.size(), [&](std::size_t block) { return compare_block(block) < 0; });
    return {first_block, find_partition_point(first_block, blocks.size(),
                                              [&](std::size_t block) { return compare_block(block) == 0; })};
  }

  /// A row's nearest match is adjacent to its insertion point. With a residual predicate, it may be any row with the
  /// same key.
  bool push(const Batch& batch, BatchConsumer next) const {
    const bool needs_only_adjacent_blocks = plan->residual.empty();
    const std::size_t key_count = probe_order.size() - (needs_only_adjacent_blocks ? 0 : 1);
    const Batch row_keys = order_keys.apply(batch);
    for (std::size_t begin = 0, end = 0; begin < batch.row_count; begin = end) {
      const auto block_range = find_block_range(row_keys, begin, key_count);
      end = find_partition_point(begin, batch.row_count, [&](std::size_t row) {
        return find_block_range(row_keys, row, key_count) == block_range;
      });
      const auto [first_block, end_block] = block_range;
      std::vector<std::size_t> block_indices;
      for (std::size_t block = first_block - (first_block > 0); block <= end_block && block < blocks.size(); ++block) {
        if (!needs_only_adjacent_blocks || block <= first_block || block + 1 >= end_block)
          block_indices.push_back(block);
      }
      const JoinProber prober = build_prober(block_indices, !needs_only_adjacent_blocks);
      const auto emit = [&](Batch result) { return consume_bounded(std::move(result), max_batch_bytes, next); };
      if (!prober.push(batch.slice(begin, end - begin), 0, emit)) return false;
      if (!match_counts.empty()) add_match_counts(prober, block_indices);
    }
    return true;
  }

  JoinProber build_prober(std::span<const std::size_t> block_indices, bool may_exceed_memory) const {
    const ScopedMmapAllocator mmap_allocator(serial_settings, may_exceed_memory);
    std::vector<Batch> build_batches;
    for (const std::size_t block : block_indices) build_batches.push_back(blocks[block].load());
    return {plan, std::move(build_batches), 0, serial_settings};
  }

  /// Adds the counts of `prober`, which was built from `block_indices`, to `match_counts`.
  void add_match_counts(const JoinProber& prober, std::span<const std::size_t> block_indices) const {
    const TypedBuffer<std::int64_t> counts = prober.build_match_counts().get_totals(0, prober.table().row_count());
    std::size_t table_row = 0;
    for (const std::size_t block : block_indices) {
      for (std::size_t row = first_rows[block]; row < first_rows[block + 1]; ++row, ++table_row) {
        if (const std::int64_t count = counts[prober.table().get_position(table_row)]; count > 0)
          std::atomic_ref(match_counts[row]).fetch_add(count, std::memory_order_relaxed);
      }
    }
  }

  /// Returns the rows of `block` with their match counts.
  Batch make_counted_rows(std::size_t block) const {
    Batch result = pad_build_rows(*plan, blocks[block].load().select(plan->build_output_columns));
    result.columns.push_back(make_build_count_column(*plan, {&match_counts[first_rows[block]], result.row_count}));
    return result;
  }

  JoinPlanPtr plan;
  /// Each task builds its own tables, on one thread.
  Settings serial_settings;
  std::size_t max_batch_bytes;
  std::vector<SortKey> probe_order;
  Projection order_keys;
  SpillableBatches blocks;
  Batch first_keys;
  /// For a match-count join: the number of rows before each block, and the match count of each row.
  std::vector<std::size_t> first_rows{0};
  TypedBuffer<std::int64_t> match_counts{};
};

/// Allocates the match counts of `sorted_build`. Returns the source of its counted rows, to be read after the probe.
MorselSource start_counting_matches(const std::shared_ptr<SortedBuild>& sorted_build, const Settings& settings) {
  std::vector<std::size_t>& first_rows = sorted_build->first_rows;
  for (const SpillableBatch& block : sorted_build->blocks) first_rows.push_back(first_rows.back() + block.row_count());
  const ScopedMmapAllocator mmap_allocator(settings);
  sorted_build->match_counts = make_filled_buffer<std::int64_t>(first_rows.back(), 0, settings);
  const auto read_block = [sorted_build](std::size_t block, BatchConsumer consume) {
    consume_bounded(sorted_build->make_counted_rows(block), sorted_build->max_batch_bytes, consume);
  };
  return {.morsel_count = sorted_build->blocks.size(),
          .estimated_row_count = static_cast<double>(first_rows.back()),
          .read = read_block};
}

}  // namespace

std::vector<SortKey> get_as_of_sort_keys(const JoinPlan& plan, bool is_build_side) {
  std::vector<SortKey> keys;
  for (std::size_t i = 0; i < plan.probe_keys.size(); ++i)
    keys.push_back({is_build_side ? plan.build_values[plan.table_spec.key_columns[i]] : plan.probe_keys[i]});
  if (plan.as_of) keys.push_back({is_build_side ? plan.as_of->right_time : plan.as_of->left_time});
  return keys;
}

PipelineList join_sorted_as_of(const JoinPlanPtr& plan, const PipelineList& build, const PipelineList& probe,
                               const Settings& settings) {
  BlockWriter writer(plan->build_values.size(), settings);
  write_in_order(build, writer, settings);
  const std::vector<SortKey> order = get_as_of_sort_keys(*plan, false);
  const Layout& layout = plan->residual_spec.probe_layout;
  const auto sorted_build =
      std::make_shared<SortedBuild>(SortedBuild{.plan = plan,
                                                .serial_settings = settings,
                                                .max_batch_bytes = get_max_batch_bytes(settings),
                                                .probe_order = order,
                                                .order_keys = Projection(append_sort_keys({}, order), layout),
                                                .blocks = std::move(writer.blocks),
                                                .first_keys = concat(writer.first_keys)});
  sorted_build->serial_settings.thread_count = 1;

  const PipelineList keyed_probe = add_projection(probe, append_sort_keys(layout.columns(), order), layout, settings);
  PipelineList joined = add_transform(
      coalesce_batches(sort_pipelines(keyed_probe, layout.columns(), order, settings), 4 * settings.batch_rows,
                       settings),
      [sorted_build](const Batch& batch, std::size_t, BatchConsumer next) { return sorted_build->push(batch, next); });
  if (plan->build_output_mode == JoinPlan::SideOutputMode::Counted)
    joined.push_back({.source = start_counting_matches(sorted_build, settings), .depends_on_previous = true});
  for (Pipeline& pipeline : joined) pipeline.is_reordered = true;
  return joined;
}

}  // namespace tenon
