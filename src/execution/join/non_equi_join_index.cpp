#include "execution/join/non_equi_join_index.hpp"

#include <numeric>

#include "execution/join/pair_block.hpp"
#include "runtime/parallel.hpp"
#include "runtime/query_context.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

std::size_t get_scan_row_count(const Settings& settings) { return 4 * settings.batch_rows; }

class BlockScan : public NonEquiJoinIndex {
 public:
  BlockScan(const ResidualSpec& residual_spec, const JoinTable& table, const Settings& settings)
      : probe_columns_(residual_spec.probe_columns.columns(), residual_spec.probe_layout),
        conditions_(residual_spec.bind_predicate(residual_spec.conditions)),
        empty_predicate_(residual_spec.bind_predicate({})),
        min_run_length_(settings.batch_rows / 64),
        build_{table.row_count(),
               table.store().gather(residual_spec.store_columns, make_row_sequence(table.row_count()))} {}

  void find_candidates(const Batch& probe, Candidates& candidates) const override {
    if (candidates.sizes.empty() || !has_long_runs(candidates, min_run_length_)) return;
    candidates.residual = &empty_predicate_;
    candidates.fetches_blocks = true;
    candidates.fetch_candidates =
        [this, columns = probe_columns_.apply(probe), build = make_private_references(build_)](
            RowIndex row, RowIndex& first, RowIndex& size, RowIndex* out, std::size_t max_count) {
          check_cancelled();
          const Batch block = make_pair_block(columns, row, build, first, std::min<std::size_t>(size, max_count));
          const SelectionVector passing_rows = conditions_.select_rows(block);
          std::ranges::transform(passing_rows, out, [first](RowIndex offset) { return first + offset; });
          first += static_cast<RowIndex>(block.row_count);
          size -= static_cast<RowIndex>(block.row_count);
          return passing_rows.size();
        };
  }

 private:
  Projection probe_columns_;
  Predicate conditions_;
  Predicate empty_predicate_;
  std::size_t min_run_length_;
  Batch build_;
};

}  // namespace

Predicate ResidualSpec::bind_predicate(const Exprs& selected_conditions) const {
  Layout combined_layout = probe_columns;
  for (const ExprPtr& column : build_columns.columns()) combined_layout.add(column);
  return {selected_conditions, combined_layout};
}

void ResidualSpec::scan_build_columns(const JoinTable& table, const Settings& settings,
                                      absl::FunctionRef<void(std::size_t, const Batch&)> visit) const {
  parallel_ranges(settings.thread_count, table.row_count(), get_scan_row_count(settings),
                  [&](std::size_t begin, std::size_t end) {
                    const SelectionVector rows(end - begin);
                    std::iota(rows.begin(), rows.end(), begin);
                    visit(begin, {rows.size(), table.store().gather(store_columns, rows)});
                  });
}

std::vector<Batch> ResidualSpec::transform_build_columns(
    const JoinTable& table, const Settings& settings,
    absl::FunctionRef<Batch(std::size_t, const Batch&)> transform) const {
  const std::size_t step = get_scan_row_count(settings);
  std::vector<Batch> batches(ceil_div(table.row_count(), step));
  scan_build_columns(table, settings, [&](std::size_t first_position, const Batch& columns) {
    batches[first_position / step] = transform(first_position, columns);
  });
  return batches;
}

bool has_long_runs(const Matches& matches, std::size_t min_run_length) {
  std::size_t matched_row_count = 0;
  std::size_t pair_count = 0;
  for (std::size_t row = 0; row < matches.first.size(); ++row) {
    matched_row_count += matches.get_count(row) > 0;
    pair_count += matches.get_count(row);
  }
  return pair_count >= matched_row_count * min_run_length;
}

std::size_t sum_byte_widths(const Exprs& exprs) {
  std::size_t byte_count = 0;
  for (const ExprPtr& expr : exprs) byte_count += get_byte_width(expr->type);
  return byte_count;
}

JoinIndexSpec bind_block_scan(const ResidualSpec& residual_spec) {
  const auto build = [residual_spec](const JoinTable& table, const Settings& settings) {
    return std::make_unique<BlockScan>(residual_spec, table, settings);
  };
  return {.run_divisor = 16,
          .bytes_per_row = sizeof(RowIndex) + sum_byte_widths(residual_spec.build_columns.columns()),
          .build = build};
}

}  // namespace tenon
