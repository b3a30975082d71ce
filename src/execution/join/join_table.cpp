#include "execution/join/join_table.hpp"

#include "runtime/parallel.hpp"
#include "vector/compare.hpp"
#include "vector/gather.hpp"

namespace tenon {

JoinTable::JoinTable(const Spec& spec, std::vector<Batch> batches, double estimated_probe_row_count,
                     const Settings& settings)
    : spec_(spec), row_count_(count_rows(batches)), dictionary_cache_(settings) {
  check_row_count(row_count_);
  // Dictionary-encoding a string pays if it is gathered at least this many times.
  constexpr double kMinGathersPerRow = 16;
  const bool is_small = row_count_ <= kBatchesPerMorsel * settings.batch_rows;
  RowStore::Options options{.dictionary_encodes_strings =
                                is_small &&
                                estimated_probe_row_count >= kMinGathersPerRow * static_cast<double>(row_count_)};
  const std::vector payload_types(spec.types.begin(),
                                  spec.types.begin() + static_cast<std::ptrdiff_t>(spec.payload_column_count));
  if (spec.key_columns.empty() || row_count_ == 0) {
    store_ = RowStore(payload_types, std::move(batches), options, settings);
    return;
  }
  std::vector<Batch> keys;
  keys.reserve(batches.size());
  for (const Batch& batch : batches) keys.push_back(batch.select(spec.key_columns));
  std::vector<DataType> key_types;
  for (const std::size_t key : spec.key_columns) key_types.push_back(spec.types[key]);
  const std::size_t thread_count = is_small ? 1 : settings.thread_count;
  KeyNormalizer& normalizer = normalizer_.emplace(key_types, spec.null_safe, keys, thread_count);
  while (true) {
    const KeyIndex& index = index_.emplace(normalizer, keys, spec.presence_only, settings);
    options.positions = index.positions();
    // Hashed keys are also stored for comparison. If two distinct keys share a hash, the table is rebuilt with a new
    // seed.
    const bool may_collide = !normalizer.is_exact() && index.has_duplicates();
    if (!may_collide) keys.clear();
    store_ = RowStore(normalizer.is_exact() ? payload_types : spec.types,
                      may_collide ? batches : std::exchange(batches, {}), options, settings);
    if (!may_collide || !has_hash_collision(keys, thread_count)) return;
    normalizer.reseed();
  }
}

bool JoinTable::has_hash_collision(std::span<const Batch> keys, std::size_t thread_count) const {
  return !parallel_while(thread_count, keys.size(), [&](std::size_t i, std::size_t) {
    const SelectionVector build_rows = index_->find(normalizer_->normalize(keys[i].columns, keys[i].row_count));
    return !clear_false_matches(keys[i].columns, build_rows);
  });
}

bool JoinTable::clear_false_matches(Vectors keys, std::span<RowIndex> build_rows) const {
  const SelectionVector matched_rows =
      mask_to_indices(compute_match_mask(build_rows).as<std::uint8_t>(), build_rows.size());
  const SelectionVector candidates(matched_rows.size());
  for (std::size_t i = 0; i < matched_rows.size(); ++i) candidates[i] = build_rows[matched_rows[i]];
  const std::vector<Vector> stored_keys = store_.gather(spec_.key_columns, candidates);
  const TypedBuffer<std::uint8_t> equal(matched_rows.size(), 1);
  for (std::size_t i = 0; i < keys.size(); ++i)
    mask_equal_rows(matched_rows.size() == build_rows.size() ? keys[i] : take(keys[i], matched_rows), stored_keys[i],
                    equal.data());
  if (!std::memchr(equal.data(), 0, equal.size())) return false;
  for (std::size_t i = 0; i < matched_rows.size(); ++i) build_rows[matched_rows[i]] = equal[i] ? candidates[i] : kNoRow;
  return true;
}

SelectionVector JoinTable::find(Vectors keys, std::size_t row_count) const {
  SelectionVector build_rows = index_->find(normalizer_->normalize(keys, row_count));
  if (!normalizer_->is_exact()) clear_false_matches(keys, build_rows);
  return build_rows;
}

std::size_t JoinTable::get_run_count() const {
  if (has_duplicate_runs()) return index_->get_run_count();
  return index_ ? row_count_ : 1;
}

TypedBuffer<IndexRange> JoinTable::get_runs(const Settings& settings) const {
  if (!index_) return TypedBuffer<IndexRange>(1, {.offset = 0, .size = static_cast<RowIndex>(row_count_)});
  if (has_duplicate_runs()) return index_->get_runs(settings);
  TypedBuffer<IndexRange> runs(row_count_);
  parallel_row_ranges(row_count_, settings, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) runs[row] = {.offset = static_cast<RowIndex>(row), .size = 1};
  });
  return runs;
}

SelectionVector JoinTable::compute_run_starts(const Settings& settings) const {
  SelectionVector run_starts = make_filled_buffer(row_count_, kNoRow, settings);
  for_each_run_range(get_runs(settings), settings, [&](IndexRange run, RowIndex begin, RowIndex end) {
    std::fill(run_starts.data() + begin, run_starts.data() + end, run.offset);
  });
  return run_starts;
}

Matches JoinTable::find_matches(Vectors keys, std::size_t row_count, std::size_t worker_index) const {
  if (!index_)
    return {SelectionVector(row_count, row_count_ == 0 ? kNoRow : 0),
            row_count_ > 1 ? SelectionVector(row_count, static_cast<RowIndex>(row_count_)) : SelectionVector()};
  const bool uses_dictionary = keys.size() == 1 && keys[0].is_dictionary() && !(keys[0].validity && spec_.null_safe[0]);
  const auto find_single_key = [this](const Vector& key) { return find({&key, 1}, key.size); };
  Matches matches{uses_dictionary ? dictionary_cache_.find(keys[0], worker_index, find_single_key)
                                  : find(keys, row_count)};
  if (const SelectionVector& run_sizes = index_->run_sizes(); !run_sizes.empty()) {
    matches.sizes = SelectionVector(row_count);
    // Position 0 always starts a run, so it is safe to read for a row with no match.
    for (std::size_t row = 0; row < row_count; ++row)
      matches.sizes[row] = run_sizes[matches.first[row] == kNoRow ? 0 : matches.first[row]];
  }
  return matches;
}

void for_each_run_range(std::span<const IndexRange> runs, const Settings& settings,
                        absl::FunctionRef<void(IndexRange, RowIndex, RowIndex)> visit) {
  parallel_row_ranges(runs.empty() ? 0 : runs.back().end(), settings, [&](std::size_t begin, std::size_t end) {
    for (auto run = std::ranges::upper_bound(runs, begin, {}, &IndexRange::end); run != runs.end() && run->offset < end;
         ++run) {
      if (run->size > 0)
        visit(*run, std::max(run->offset, static_cast<RowIndex>(begin)),
              std::min(run->end(), static_cast<RowIndex>(end)));
    }
  });
}

}  // namespace tenon
