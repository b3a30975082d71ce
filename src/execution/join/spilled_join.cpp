#include "execution/join/spilled_join.hpp"

#include <bit>

#include "execution/join/join_partitioner.hpp"
#include "execution/join/join_prober.hpp"
#include "execution/spill/materialized_rows.hpp"
#include "runtime/mmap_allocator.hpp"
#include "runtime/parallel.hpp"

namespace tenon {
namespace {

using SideOutputMode = JoinPlan::SideOutputMode;

/// The rows of both sides that can match each other.
struct Partition {
  SpillableBatches build;
  SpillableBatches probe;
  /// The peak memory of building a table from `build`.
  std::size_t build_bytes;
};

/// Counts the loaded rows, their copy in the row store, and the table's arrays.
std::size_t estimate_build_bytes(const JoinPlan& plan, std::span<const SpillableBatch> batches) {
  return 2 * get_total_byte_count(batches) + get_total_row_count(batches) * estimate_table_bytes_per_row(plan);
}

/// Returns how many tables the rows may be divided among. However little memory is available, a table gets one batch
/// of narrow rows, or the bytes of a few batches of wide rows.
std::size_t count_min_size_tables(std::size_t row_count, std::size_t build_bytes, const Settings& settings) {
  constexpr std::size_t kMinBatchesPerTable = 4;
  return std::max(row_count / settings.batch_rows, build_bytes / (kMinBatchesPerTable * get_max_batch_bytes(settings)));
}

std::vector<SpillableBatches> partition_input(const JoinPlanPtr& plan, const PipelineList& input,
                                              const JoinPartitioner::Options& options, SpillWriter& spill_writer,
                                              const Settings& settings) {
  JoinPartitioner partitioner(plan, options, spill_writer, settings);
  partitioner.add_all(input);
  return partitioner.finish();
}

/// Repartitions until each partition's table fits in `max_build_bytes`, or is dominated by one key.
class Repartitioner {
 public:
  Repartitioner(JoinPlanPtr plan, std::size_t max_build_bytes, const Settings& settings)
      : plan_(std::move(plan)),
        max_build_bytes_(max_build_bytes),
        settings_(settings),
        build_writer_(settings),
        probe_writer_(settings) {}

  /// Appends the partitions that can produce output to `result`. `seed` is the one that gave `build` and `probe`.
  void refine(std::vector<SpillableBatches> build, std::vector<SpillableBatches> probe, std::uint64_t seed,
              std::vector<Partition>& result) {
    std::size_t parent_row_count = 0;
    for (const SpillableBatches& batches : build) parent_row_count += get_total_row_count(batches);
    for (std::size_t i = 0; i < build.size(); ++i) {
      if (probe[i].empty() && plan_->build_output_mode == SideOutputMode::None) continue;
      if (build[i].empty() && !plan_->needs_every_probe_row()) continue;
      const std::size_t build_bytes = estimate_build_bytes(*plan_, build[i]);
      const std::size_t partition_count =
          choose_partition_count(get_total_row_count(build[i]), build_bytes, parent_row_count);
      if (partition_count == 1) {
        result.push_back({.build = std::move(build[i]), .probe = std::move(probe[i]), .build_bytes = build_bytes});
        continue;
      }
      const auto repartition = [&](bool is_build_side, SpillableBatches batches) {
        const std::size_t rows_per_morsel = get_rows_per_task(get_total_row_count(batches), settings_);
        return partition_input(plan_, {{make_spillable_source(std::move(batches), settings_, rows_per_morsel)}},
                               {.is_build_side = is_build_side, .partition_count = partition_count, .seed = seed + 1},
                               is_build_side ? build_writer_ : probe_writer_, settings_);
      };
      refine(repartition(true, std::move(build[i])), repartition(false, std::move(probe[i])), seed + 1, result);
    }
  }

 private:
  std::size_t choose_partition_count(std::size_t row_count, std::size_t build_bytes,
                                     std::size_t parent_row_count) const {
    constexpr std::size_t kPartitionsPerBudget = 4;
    const std::size_t max_table_count = count_min_size_tables(row_count, build_bytes, settings_);
    // A partition that holds most of its parent's rows is dominated by one key.
    const bool is_dominated = plan_->probe_keys.empty() || row_count * 4 >= parent_row_count * 3;
    if (build_bytes <= max_build_bytes_ || is_dominated || max_table_count <= kPartitionsPerBudget) return 1;
    const std::size_t required_count = kPartitionsPerBudget * ceil_div(build_bytes, max_build_bytes_ + 1);
    return std::bit_ceil(std::min({required_count, max_table_count, JoinPartitioner::kMaxPartitionCount}));
  }

  JoinPlanPtr plan_;
  std::size_t max_build_bytes_;
  const Settings& settings_;
  // All levels share these, so the number of open files does not grow with the number of partitions.
  SpillWriter build_writer_;
  SpillWriter probe_writer_;
};

/// Plans the join as a sequence of dependent pipelines, in rounds. A round builds the tables of several partitions at
/// once, and then probes them all, so neither a small nor a large partition leaves a thread idle.
class GraceJoinScheduler {
 public:
  GraceJoinScheduler(JoinPlanPtr plan, std::size_t max_build_bytes, const Settings& settings)
      : state_(std::make_shared<SharedState>(std::move(plan), settings)), max_build_bytes_(max_build_bytes) {}

  PipelineList schedule(std::vector<Partition> partitions) && {
    // The largest tables are built first, before the consumer of the output has taken its share of the memory.
    std::ranges::stable_sort(partitions, std::greater(), &Partition::build_bytes);
    for (std::span remaining(partitions); !remaining.empty();) {
      const std::size_t partition_count = count_round_partitions(remaining);
      if (remaining[0].build_bytes > max_build_bytes_) {
        add_chunked_partition(remaining[0]);
      } else {
        add_round(remaining.first(partition_count), false);
      }
      remaining = remaining.subspan(partition_count);
    }
    add_step([](SharedState& state) { state.release_tables(); });
    return std::move(pipelines_);
  }

 private:
  struct SharedState {
    void release_tables() {
      parallel_for(settings.thread_count, probers.size(), [&](std::size_t i) { probers[i].reset(); });
    }

    JoinPlanPtr plan;
    Settings settings;
    /// One for each partition of the current round.
    std::vector<std::unique_ptr<JoinProber>> probers{};
    /// The match count of each probe row, when the build side has several chunks.
    TypedBuffer<std::int64_t> match_counts{};
  };

  using ProbeBatch = std::function<bool(const SharedState&, const Batch&, std::int64_t* match_counts, BatchConsumer)>;

  const Settings& settings() const { return state_->settings; }

  /// Returns how many of the first `partitions` form a round: enough to occupy all threads, if that many fit.
  std::size_t count_round_partitions(std::span<const Partition> partitions) const {
    constexpr std::size_t kMorselsPerThread = 2;
    const std::size_t target_row_count =
        kMorselsPerThread * settings().thread_count * kBatchesPerMorsel * settings().batch_rows;
    std::size_t count = 0;
    std::size_t build_bytes = 0;
    for (std::size_t row_count = 0; count < partitions.size() && row_count < target_row_count; ++count) {
      build_bytes += partitions[count].build_bytes;
      if (count > 0 && build_bytes > max_build_bytes_) break;
      row_count += get_total_row_count(partitions[count].build);
    }
    return count;
  }

  /// Returns a morsel size that spreads `row_count` probe rows over all threads.
  std::size_t get_rows_per_morsel(std::size_t row_count) const {
    constexpr std::size_t kMorselsPerThread = 4;
    constexpr std::size_t kMaxMorselsPerBatch = 16;
    return std::clamp(row_count / (kMorselsPerThread * settings().thread_count),
                      ceil_div(settings().batch_rows, kMaxMorselsPerBatch), kBatchesPerMorsel * settings().batch_rows);
  }

  void add_pipeline(MorselSource source, bool depends_on_previous) {
    pipelines_.push_back(
        {.source = std::move(source), .depends_on_previous = depends_on_previous, .is_reordered = true});
  }

  void add_step(std::function<void(SharedState&)> step) {
    const auto run_step = [state = state_, step = std::move(step)](std::size_t, BatchConsumer) { step(*state); };
    add_pipeline({.morsel_count = 1, .read = run_step}, true);
  }

  /// With `counts_matches`, `probe_batch` also receives the match counts of the batch's rows.
  MorselSource make_probe_source(SpillableBatches batches, std::size_t rows_per_morsel, bool counts_matches,
                                 ProbeBatch probe_batch) const {
    MorselSource source = make_spillable_source(std::move(batches), settings(), rows_per_morsel);
    source.read = [=, state = state_, read = std::move(source.read), probe_batch = std::move(probe_batch)](
                      std::size_t morsel, BatchConsumer consume) {
      std::size_t next_row = morsel * rows_per_morsel;
      read(morsel, [&](const Batch& batch) {
        std::int64_t* match_counts = counts_matches ? &state->match_counts[next_row] : nullptr;
        next_row += batch.row_count;
        return probe_batch(*state, batch, match_counts, consume);
      });
    };
    return source;
  }

  static std::vector<Batch> load_batches(const SpillableBatches& blocks, const Settings& settings) {
    const std::size_t row_count = get_total_row_count(blocks);
    return collect_batches({{make_spillable_source(blocks, settings, get_rows_per_task(row_count, settings))}},
                           settings);
  }

  void add_build_step(std::span<Partition> partitions) {
    std::vector<SpillableBatches> build_sides;
    std::vector<double> probe_row_counts;
    for (Partition& partition : partitions) {
      build_sides.push_back(std::move(partition.build));
      probe_row_counts.push_back(static_cast<double>(get_total_row_count(partition.probe)));
    }
    add_step([build_sides = std::move(build_sides), probe_row_counts](SharedState& state) {
      state.release_tables();
      state.probers.resize(build_sides.size());
      parallel_for(state.settings.thread_count, build_sides.size(), [&](std::size_t i) {
        state.probers[i] = std::make_unique<JoinProber>(state.plan, load_batches(build_sides[i], state.settings),
                                                        probe_row_counts[i], state.settings);
      });
    });
  }

  /// Consumes the rows of `partitions`.
  void add_round(std::span<Partition> partitions, bool counts_matches) {
    std::vector<std::size_t> build_row_counts;
    std::size_t probe_row_count = 0;
    for (const Partition& partition : partitions) {
      build_row_counts.push_back(get_total_row_count(partition.build));
      probe_row_count += get_total_row_count(partition.probe);
    }
    add_build_step(partitions);
    for (std::size_t i = 0; i < partitions.size(); ++i) {
      const auto probe_batch = [i](const SharedState& state, const Batch& batch, std::int64_t* match_counts,
                                   BatchConsumer next) {
        return state.probers[i]->push(batch, get_task_context().worker_index, next, match_counts);
      };
      add_pipeline(make_probe_source(std::move(partitions[i].probe), get_rows_per_morsel(probe_row_count),
                                     counts_matches, probe_batch),
                   i == 0);
    }
    if (state_->plan->build_output_mode == SideOutputMode::None) return;
    for (std::size_t i = 0; i < partitions.size(); ++i) {
      const auto make_output = [state = state_, i](std::size_t begin, std::size_t end) {
        return state->probers[i]->make_build_side_output(begin, end);
      };
      add_pipeline(make_build_side_source(*state_->plan, build_row_counts[i], make_output, settings()), i == 0);
    }
  }

  /// Returns partitions that each have a part of the build rows of `partition`, and all of its probe rows.
  std::vector<Partition> split_into_chunks(const Partition& partition) const {
    std::vector<Partition> chunks;
    std::size_t row_count = 0;
    for (const SpillableBatch& block : partition.build) {
      const std::size_t block_bytes = estimate_build_bytes(*state_->plan, {&block, 1});
      if (chunks.empty() || (chunks.back().build_bytes + block_bytes > max_build_bytes_ &&
                             count_min_size_tables(row_count, chunks.back().build_bytes, settings()) > 0)) {
        chunks.push_back({.build = {}, .probe = partition.probe, .build_bytes = 0});
        row_count = 0;
      }
      chunks.back().build.push_back(block);
      chunks.back().build_bytes += block_bytes;
      row_count += block.row_count();
    }
    return chunks;
  }

  void add_chunked_partition(const Partition& partition) {
    std::vector<Partition> chunks = split_into_chunks(partition);
    const std::size_t probe_row_count = get_total_row_count(partition.probe);
    const bool counts_matches = chunks.size() > 1 && state_->plan->probe_output_mode != SideOutputMode::None;
    if (counts_matches) {
      add_step([probe_row_count](SharedState& state) {
        const ScopedMmapAllocator mmap_allocator(state.settings);
        state.match_counts = make_filled_buffer<std::int64_t>(probe_row_count, 0, state.settings);
      });
    }
    for (Partition& chunk : chunks) add_round({&chunk, 1}, counts_matches);
    if (!counts_matches) return;
    const auto emit_unpaired_rows = [](const SharedState& state, const Batch& batch, const std::int64_t* match_counts,
                                       BatchConsumer next) {
      return consume_bounded(make_probe_side_output(*state.plan, batch, match_counts),
                             get_max_batch_bytes(state.settings), next);
    };
    add_pipeline(make_probe_source(partition.probe, get_rows_per_morsel(probe_row_count), true, emit_unpaired_rows),
                 true);
    add_step([](SharedState& state) { state.match_counts = {}; });
  }

  std::shared_ptr<SharedState> state_;
  std::size_t max_build_bytes_;
  PipelineList pipelines_;
};

}  // namespace

PipelineList join_partitions(const JoinPlanPtr& plan, std::vector<SpillableBatches> build, const PipelineList& probe,
                             const Settings& settings) {
  SpillWriter spill_writer(settings);
  std::vector<SpillableBatches> probe_partitions =
      partition_input(plan, probe, {.is_build_side = false, .partition_count = build.size()}, spill_writer, settings);
  // The other half of the limit is for the consumer of the output.
  const std::size_t max_build_bytes = std::min(get_available_bytes(settings), settings.memory_limit / 2);
  std::vector<Partition> partitions;
  Repartitioner(plan, max_build_bytes, settings).refine(std::move(build), std::move(probe_partitions), 0, partitions);
  return GraceJoinScheduler(plan, max_build_bytes, settings).schedule(std::move(partitions));
}

}  // namespace tenon
