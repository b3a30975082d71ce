#include "execution/join/nearest/nearest_index.hpp"

#include "common/errors.hpp"
#include "execution/join/lazy_value.hpp"
#include "execution/join/nearest/pair_ranker.hpp"
#include "execution/join/order_preserving_keys.hpp"
#include "execution/join/pair_block.hpp"
#include "execution/parallel_vector.hpp"
#include "runtime/query_context.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

using physical::JoinDistance;
using Metric = JoinDistance::Metric;

/// For fewer probe rows, scanning the build side is cheaper than building a search structure.
constexpr std::size_t kMinSearchedRowCount = 8;
/// With residual conditions, a search finds this many more rows, so that the conditions may reject that many.
constexpr std::size_t kMaxRejectedCount = 8;
/// The matches of the probe rows that are ranked together fill at most this many batches.
constexpr std::size_t kMaxRankedBatchCount = 16;

/// Returns the result of `compute`, or nullopt if it raises an error. It evaluates subexpressions for rows that the
/// ranking might never reach, and an error that the ranking raises too is thrown later.
template <class Compute>
auto try_eagerly(Compute compute) -> std::optional<decltype(compute())> {
  try {
    return compute();
  } catch (const Error&) {
    if (is_cancelled()) throw;
    return std::nullopt;
  }
}

/// Returns the values of `exprs` for all rows of `table`.
Batch evaluate_for_build_rows(const Exprs& exprs, const ResidualSpec& residual_spec, const JoinTable& table,
                              const Settings& settings) {
  Batch result{table.row_count()};
  for (const ExprPtr& expr : exprs) {
    // Gathering a nested column does not copy its entries.
    if (expr->is_column() && is_nested(expr->type)) {
      const std::array store_columns{residual_spec.store_columns[residual_spec.build_columns.get_index(expr)]};
      result.columns.append_range(table.store().gather(store_columns, make_row_sequence(table.row_count())));
      continue;
    }
    const Projection projection({expr}, residual_spec.build_columns);
    std::vector<Vector> vectors;
    for (Batch& batch : residual_spec.transform_build_columns(
             table, settings, [&](std::size_t, const Batch& columns) { return projection.apply(columns); }))
      vectors.push_back(std::move(batch.columns[0]));
    result.columns.push_back(concatenate_in_parallel(expr->type, std::move(vectors), settings));
  }
  return result;
}

class NearestIndex final : public NonEquiJoinIndex {
 public:
  NearestIndex(plan::Nearest nearest, std::optional<JoinDistance> distance, ResidualSpec residual_spec,
               const JoinTable& table, const Settings& settings)
      : nearest_(std::move(nearest)),
        distance_(std::move(distance)),
        residual_spec_(std::move(residual_spec)),
        table_(table),
        settings_(settings),
        probe_columns_(residual_spec_.probe_columns.columns(), residual_spec_.probe_layout),
        probe_coordinates_(distance_ ? distance_->probe_coordinates : Exprs{}, residual_spec_.probe_columns),
        ranking_(make_ranking()) {}

  void find_candidates(const Batch& probe, Candidates& candidates) const override {
    const Batch columns = probe_columns_.apply(probe);
    const Matches key_matches = candidates;
    candidates = {{SelectionVector(probe.row_count)}, {}, &no_conditions_};
    if (ranking_.match_count == 1) {
      const RankedMatches matches = rank_rows(columns, key_matches, 0, probe.row_count);
      for (std::size_t row = 0; row < probe.row_count; ++row)
        candidates.first[row] = matches.counts[row] > 0 ? matches.positions[row] : kNoRow;
      return;
    }
    for (std::size_t row = 0; row < probe.row_count; ++row)
      candidates.first[row] = key_matches.get_count(row) > 0 ? 0 : kNoRow;
    candidates.sizes = SelectionVector(probe.row_count, 1);
    candidates.fetch_candidates = MatchCursor{.index = *this, .columns = columns, .key_matches = key_matches};
  }

 private:
  /// Ranks a bounded group of probe rows when the first of them is fetched.
  struct MatchCursor {
    std::size_t operator()(RowIndex row, RowIndex& offset, RowIndex& remaining_count, RowIndex* out,
                           std::size_t max_count) {
      const std::size_t match_count = index.ranking_.match_count;
      if (row >= first_row + matches.counts.size()) {
        const std::size_t group_size = std::max(kMaxRankedBatchCount * index.settings_.batch_rows / match_count, 1UZ);
        first_row = row;
        matches = index.rank_rows(columns, key_matches, row, std::min(group_size, columns.row_count - row));
      }
      const RowIndex row_match_count = matches.counts[row - first_row];
      const auto count = static_cast<RowIndex>(std::min<std::size_t>(row_match_count - offset, max_count));
      std::copy_n(&matches.positions[(row - first_row) * match_count + offset], count, out);
      offset += count;
      remaining_count = row_match_count - offset;
      return count;
    }

    const NearestIndex& index;
    Batch columns;
    Matches key_matches;
    std::size_t first_row = 0;
    RankedMatches matches{};
  };

  PairRanking make_ranking() const {
    std::optional<PairRanking> ranking = try_eagerly([&] { return bind_ranking(/*precomputes_calls=*/true); });
    return ranking ? *std::move(ranking) : bind_ranking(/*precomputes_calls=*/false);
  }

  /// With `precomputes_calls`, a call that references only the build row is evaluated once, and not for each pair.
  PairRanking bind_ranking(bool precomputes_calls) const {
    const ColumnSet build_ids = get_column_ids(residual_spec_.build_columns.columns());
    const auto is_parameter = [](const ExprPtr& expr) { return expr->kind == Expr::Kind::Parameter; };
    Layout layout = residual_spec_.probe_columns;
    Exprs build_values;
    const auto extract_build_value = [&](const ExprPtr& expr) -> ExprPtr {
      if (!refers_to_any(expr, build_ids) || !refers_only_to(expr, build_ids)) return nullptr;
      if (!expr->is_column() && (!precomputes_calls || !is_deterministic(expr) || expr->is_call("lambda") ||
                                 any_subexpression(expr, is_parameter)))
        return nullptr;
      ExprPtr column = expr->is_column() ? expr : make_column("build_value", expr->type, expr->nullable);
      if (!layout.contains(column->id)) build_values.push_back(expr);
      layout.add(column);
      return column;
    };
    const ExprPtr ranking = rewrite(nearest_.ranking, extract_build_value);
    Exprs conditions;
    for (const ExprPtr& condition : residual_spec_.conditions)
      conditions.push_back(rewrite(condition, extract_build_value));
    return {.ranking = {ranking, layout},
            .conditions = {conditions, layout},
            .build = evaluate_for_build_rows(build_values, residual_spec_, table_, settings_),
            .is_similarity = nearest_.is_similarity,
            .match_count = std::min(nearest_.match_count, table_.get_max_run_length()),
            .batch_rows = settings_.batch_rows};
  }

  std::size_t get_max_rejected_count() const { return ranking_.conditions.empty() ? 0 : kMaxRejectedCount; }

  std::unique_ptr<NearestSearch> create_search(const JoinDistance& distance) const {
    const NearestSearchSpec spec{.distance = distance,
                                 .match_count = ranking_.match_count + get_max_rejected_count(),
                                 .is_nan_first = nearest_.is_similarity};
    if (distance.metric == Metric::OneDimensional) return make_sorted_search(spec, residual_spec_, table_, settings_);
    const Batch points = evaluate_for_build_rows(distance.build_coordinates, residual_spec_, table_, settings_);
    if (distance.metric == Metric::Euclidean || distance.metric == Metric::Manhattan)
      return make_kd_tree(spec, points, settings_);
    return make_vector_search(spec, points.columns[0], settings_);
  }

  /// Returns null if the next `row_count` probe rows should scan the build side.
  const NearestSearch* get_search(std::size_t row_count) const {
    if (!distance_) return nullptr;
    if (!search_.has_value() && scanned_row_count_.fetch_add(row_count) + row_count < kMinSearchedRowCount)
      return nullptr;
    const auto create = [&] { return try_eagerly([&] { return create_search(*distance_); }).value_or(nullptr); };
    return search_.get_or_create(create).get();
  }

  Batch evaluate_coordinates(const Batch& probe) const {
    Batch coordinates = probe_coordinates_.apply(probe);
    for (Vector& column : coordinates.columns) column = flatten(column);
    return coordinates;
  }

  RankedMatches rank_rows(const Batch& columns, const Matches& key_matches, std::size_t first_row,
                          std::size_t row_count) const {
    const Batch probe = columns.slice(first_row, row_count);
    const Matches runs{SelectionVector(row_count), SelectionVector(row_count)};
    for (std::size_t row = 0; row < row_count; ++row) {
      runs.first[row] = key_matches.first[first_row + row];
      runs.sizes[row] = key_matches.get_count(first_row + row);
    }
    PairRanking ranking = ranking_;
    ranking.build = make_private_references(ranking_.build);
    PairRanker ranker(ranking, probe, runs, get_max_rejected_count());
    const NearestSearch* search = get_search(row_count);
    if (const auto coordinates = search ? try_eagerly([&] { return evaluate_coordinates(probe); }) : std::nullopt) {
      search->search(*coordinates, runs, ranker);
    } else {
      for (RowIndex row = 0; row < row_count; ++row) {
        if (runs.first[row] != kNoRow) ranker.add_run(row);
      }
    }
    return std::move(ranker).finish();
  }

  plan::Nearest nearest_;
  std::optional<JoinDistance> distance_;
  ResidualSpec residual_spec_;
  const JoinTable& table_;
  Settings settings_;
  Projection probe_columns_;
  Projection probe_coordinates_;
  PairRanking ranking_;
  Predicate no_conditions_;
  mutable std::atomic<std::size_t> scanned_row_count_ = 0;
  mutable LazyValue<std::unique_ptr<NearestSearch>> search_;
};

std::size_t estimate_search_bytes_per_row(const JoinDistance& distance) {
  // A k-d tree has sort items, nodes and positions, and two copies of the coordinates.
  constexpr std::size_t kTreeBytesPerRow = 24;
  if (distance.metric == Metric::OneDimensional)
    return estimate_sorted_bytes_per_row(distance.build_coordinates[0]->type);
  return kTreeBytesPerRow + 2 * sum_byte_widths(distance.build_coordinates);
}

}  // namespace

JoinIndexSpec bind_nearest_index(const plan::Nearest& nearest, const std::optional<JoinDistance>& distance,
                                 const ResidualSpec& residual_spec) {
  const auto build = [=](const JoinTable& table, const Settings& settings) {
    return std::make_unique<NearestIndex>(nearest, distance, residual_spec, table, settings);
  };
  return {.run_divisor = SIZE_MAX,
          .bytes_per_row = 2 * sum_byte_widths(residual_spec.build_columns.columns()) +
                           (distance ? estimate_search_bytes_per_row(*distance) : 0),
          .build = build};
}

}  // namespace tenon
