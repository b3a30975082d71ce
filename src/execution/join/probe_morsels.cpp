#include "execution/join/probe_morsels.hpp"

#include "execution/spill/materialized_rows.hpp"
#include "runtime/parallel.hpp"

namespace tenon {
namespace {

constexpr std::size_t kMorselsPerThread = 8;
/// A morsel has at most about this many candidate pairs, in units of the default morsel size.
constexpr std::size_t kMaxPairsPerDefaultRow = 256;

std::size_t get_default_morsel_row_count(const Settings& settings) { return kBatchesPerMorsel * settings.batch_rows; }

/// Consecutive rows of one batch. `pair_count` counts each row, and each of its candidates.
struct BatchSlice {
  std::size_t batch_index;
  std::size_t offset = 0;
  std::size_t row_count = 0;
  std::size_t pair_count = 0;
};

/// Cuts each batch into slices of about one default morsel of pairs.
std::vector<std::vector<BatchSlice>> slice_batches(const SpillableBatches& batches, const JoinPlan& plan,
                                                   const JoinTable& table, const Settings& settings) {
  std::vector<std::vector<BatchSlice>> slices(batches.size());
  parallel_while(settings.thread_count, batches.size(), [&](std::size_t index, std::size_t worker_index) {
    const Batch batch = batches[index].load();
    const Matches matches =
        table.find_matches(plan.probe_key_projection.apply(batch).columns, batch.row_count, worker_index);
    BatchSlice slice{.batch_index = index};
    for (std::size_t row = 0; row < batch.row_count; ++row) {
      ++slice.row_count;
      slice.pair_count += 1 + std::size_t{matches.get_count(row)};
      if (slice.pair_count >= get_default_morsel_row_count(settings) || row + 1 == batch.row_count)
        slices[index].push_back(std::exchange(slice, {.batch_index = index, .offset = row + 1}));
    }
    return true;
  });
  return slices;
}

/// Returns morsels with similar numbers of candidate pairs.
MorselSource make_weighted_source(SpillableBatches batches, const JoinPlan& plan, const JoinTable& table,
                                  const Settings& settings) {
  const std::vector<std::vector<BatchSlice>> slices = slice_batches(batches, plan, table, settings);
  std::size_t total_pair_count = 0;
  for (const BatchSlice& slice : slices | std::views::join) total_pair_count += slice.pair_count;
  const std::size_t pairs_per_morsel = std::min(total_pair_count / (kMorselsPerThread * settings.thread_count),
                                                kMaxPairsPerDefaultRow * get_default_morsel_row_count(settings));
  struct Morsels {
    SpillableBatches batches;
    std::vector<std::vector<BatchSlice>> slices{};
  };
  const auto morsels = std::make_shared<Morsels>(std::move(batches));
  std::size_t pair_count = 0;
  for (const BatchSlice& slice : slices | std::views::join) {
    if (morsels->slices.empty() || pair_count >= pairs_per_morsel) {
      morsels->slices.emplace_back();
      pair_count = 0;
    }
    std::vector<BatchSlice>& morsel = morsels->slices.back();
    if (!morsel.empty() && morsel.back().batch_index == slice.batch_index) {
      morsel.back().row_count += slice.row_count;
    } else {
      morsel.push_back(slice);
    }
    pair_count += slice.pair_count;
  }
  const auto read = [morsels](std::size_t morsel_index, BatchConsumer consume) {
    for (const BatchSlice& slice : morsels->slices[morsel_index]) {
      if (!consume(morsels->batches[slice.batch_index].load().slice(slice.offset, slice.row_count))) return;
    }
  };
  return {.morsel_count = morsels->slices.size(),
          .estimated_row_count = static_cast<double>(get_total_row_count(morsels->batches)),
          .read = read};
}

/// Returns morsels with equal numbers of rows, each of which may have `run_length` candidates.
MorselSource make_uniform_source(SpillableBatches batches, std::size_t run_length, const Settings& settings) {
  // Indexes and early exits often skip most candidates, so a long run alone does not justify fewer rows than this.
  constexpr std::size_t kMinRowCountForLongRuns = 256;
  const std::size_t default_row_count = get_default_morsel_row_count(settings);
  const std::size_t rows_per_morsel =
      std::min({default_row_count, get_total_row_count(batches) / (kMorselsPerThread * settings.thread_count),
                kMaxPairsPerDefaultRow * default_row_count / run_length + kMinRowCountForLongRuns});
  return make_spillable_source(std::move(batches), settings, rows_per_morsel + 1);
}

/// Returns whether some key has so many more build rows than the others that its probe rows can dominate the join.
bool has_hot_key(const JoinTable& table, const Settings& settings) {
  constexpr std::size_t kMinRatioToMean = 16;
  const std::size_t max_run_length = table.get_max_run_length();
  return max_run_length >= settings.batch_rows &&
         max_run_length * table.get_run_count() >= kMinRatioToMean * table.row_count();
}

/// Returns whether evaluating the probe keys twice is unobservable.
bool has_repeatable_keys(const JoinPlan& plan) {
  const auto is_udf = [](const ExprPtr& expr) { return expr->kernel && expr->kernel->is_udf; };
  return std::ranges::all_of(
      plan.probe_keys, [&](const ExprPtr& key) { return is_deterministic(key) && !any_subexpression(key, is_udf); });
}

/// Returns whether the probe side is too coarse for its fan-out, and small enough to materialize.
bool should_balance(std::size_t morsel_count, double row_count, std::size_t max_run_length, bool is_skewed,
                    const Settings& settings) {
  constexpr std::size_t kMinRunLength = 16;
  // Both are in units of the default morsel size.
  constexpr double kMinPairCount = 16;
  constexpr std::size_t kMaxMaterializedSize = 64;
  // With this many morsels for each thread, the input is balanced well enough.
  constexpr std::size_t kSufficientUniformMorsels = 4;
  constexpr std::size_t kSufficientSkewedMorsels = 16;
  const std::size_t default_row_count = get_default_morsel_row_count(settings);
  const std::size_t sufficient_morsel_count =
      (is_skewed ? kSufficientSkewedMorsels : kSufficientUniformMorsels) * settings.thread_count;
  // A larger input is worth materializing if one of its rows can be as much work as a whole morsel.
  const std::size_t max_size = is_skewed && max_run_length >= default_row_count
                                   ? std::max(kMaxMaterializedSize, sufficient_morsel_count)
                                   : kMaxMaterializedSize;
  const double size = row_count / static_cast<double>(default_row_count);
  return settings.thread_count > 1 && morsel_count < sufficient_morsel_count && max_run_length >= kMinRunLength &&
         size * static_cast<double>(max_run_length) >= kMinPairCount && size <= static_cast<double>(max_size);
}

}  // namespace

PipelineList balance_probe_morsels(PipelineList probe, double estimated_row_count, const JoinPlan& plan,
                                   const JoinTable& table, const Settings& settings) {
  const bool is_skewed = !plan.ranks_matches && has_hot_key(table, settings) && has_repeatable_keys(plan);
  if (!should_balance(count_morsels(probe), estimated_row_count, table.get_max_run_length(), is_skewed, settings))
    return probe;

  const bool is_reordered = std::ranges::any_of(probe, &Pipeline::is_reordered);
  SpillableBatches batches = materialize_rows(probe, settings);
  MorselSource source = is_skewed ? make_weighted_source(std::move(batches), plan, table, settings)
                                  : make_uniform_source(std::move(batches), table.get_max_run_length(), settings);
  // A source with few rows would run on one thread.
  source.estimated_row_count =
      std::max(source.estimated_row_count, static_cast<double>(get_default_morsel_row_count(settings)));
  return {{.source = std::move(source), .is_reordered = is_reordered}};
}

}  // namespace tenon
