#include "optimizer/statistics/table_sample.hpp"

#include <algorithm>
#include <numeric>

#include "catalog/scan_request.hpp"
#include "functions/evaluate.hpp"
#include "runtime/allocation_limit.hpp"
#include "runtime/parallel.hpp"
#include "runtime/task_context.hpp"
#include "tenon/error.hpp"
#include "vector/batch_serializer.hpp"
#include "vector/gather.hpp"
#include "vector/hash.hpp"
#include "vector/payload_size.hpp"

namespace tenon {
namespace {

constexpr std::size_t kMaxBlockCount = 4;
constexpr std::size_t kMaxBlockRowCount = kMaxSampleRowCount / kMaxBlockCount;
/// Each block decompresses a page of each column, so a smaller table gets half of the blocks.
constexpr double kMinRowCountForAllBlocks = 1e6;
/// Of strings and nested values, in one morsel.
constexpr std::size_t kMaxPayloadBytes = 512 << 10;
/// An expression may allocate this much for a sample, and at most this fraction of the memory limit.
constexpr std::size_t kMaxEvaluationBytes = 16 << 20;
constexpr std::size_t kSampleMemoryDivisor = 8;

/// Returns a deterministic pseudo-random subset of about `fraction` of the rows. A fixed stride could miss periodic
/// values.
Batch select_random_rows(const Batch& batch, std::size_t first_row, double fraction) {
  constexpr double kHashCount = 0x1p64;
  std::vector<RowIndex> rows;
  for (RowIndex row = 0; row < batch.row_count; ++row) {
    if (static_cast<double>(mix_hash(first_row + row + 1)) <= fraction * kHashCount) rows.push_back(row);
  }
  return take(batch, rows);
}

/// Returns about `fraction` of the first rows of a morsel, up to `max_row_count` of them.
std::vector<Batch> read_morsel_rows(const MorselSource& source, std::size_t morsel, double fraction,
                                    std::size_t max_row_count) {
  std::vector<Batch> batches;
  std::size_t read_row_count = 0;
  std::size_t payload_bytes = 0;
  const auto add_slice = [&](const Batch& slice) {
    for (const Vector& column : slice.columns)
      payload_bytes += count_payload_bytes(column, {0, static_cast<RowIndex>(slice.row_count)});
    batches.push_back(slice);
    return payload_bytes < kMaxPayloadBytes;
  };
  source.read(morsel, [&](const Batch& batch) {
    Batch selected = batch.slice(0, std::min(batch.row_count, max_row_count - read_row_count));
    const std::size_t first_row = std::exchange(read_row_count, read_row_count + selected.row_count);
    if (fraction < 1) selected = select_random_rows(selected, first_row, fraction);
    std::vector<std::size_t> all_columns(batch.columns.size());
    std::ranges::iota(all_columns, 0);
    const bool has_capacity =
        selected.row_count == 0 || consume_within_bytes(selected, all_columns, kMaxPayloadBytes, add_slice);
    return has_capacity && read_row_count < max_row_count;
  });
  return batches;
}

std::vector<Batch> read_blocks(const MorselSource& source, double row_count, TableSample::Method method,
                               const Settings& settings) {
  const bool is_uniform = method == TableSample::Method::Uniform;
  const std::size_t max_block_count = row_count < kMinRowCountForAllBlocks ? kMaxBlockCount / 2 : kMaxBlockCount;
  std::vector<Batch> blocks(is_uniform ? source.morsel_count : std::min(source.morsel_count, max_block_count));
  const double fraction = is_uniform ? kMaxSampleRowCount / row_count : 1;
  // `row_count` is an estimate, so a uniform sample also needs a bound.
  const std::size_t max_row_count = is_uniform ? 2 * static_cast<std::size_t>(row_count) : kMaxBlockRowCount;
  parallel_for(is_uniform ? 1 : settings.thread_count, blocks.size(), [&](std::size_t block) {
    const std::size_t morsel = (2 * block + 1) * source.morsel_count / (2 * blocks.size());
    const std::vector<Batch> batches = read_morsel_rows(source, morsel, fraction, max_row_count);
    if (!batches.empty()) blocks[block] = compact_batch(concat(batches));
  });
  std::erase_if(blocks, [](const Batch& block) { return block.row_count == 0; });
  return blocks;
}

}  // namespace

std::optional<std::vector<Vector>> TableSample::evaluate_blocks(const ExprPtr& expr, const Exprs& columns,
                                                                const Settings& settings) const {
  const ScopedAllocationLimit limit(std::min(kMaxEvaluationBytes, settings.memory_limit / kSampleMemoryDivisor));
  std::vector<Vector> results;
  for (const Batch& block : blocks) {
    Bindings bindings{block.row_count};
    for (std::size_t i = 0; i < columns.size(); ++i) bindings.columns.emplace_back(columns[i]->id, block.columns[i]);
    try {
      results.push_back(evaluate(expr, bindings));
    } catch (const Error&) {
      return std::nullopt;
    } catch (const AllocationLimitExceeded&) {
      return std::nullopt;
    }
  }
  return results;
}

std::size_t TableSample::count_bytes() const {
  std::size_t byte_count = 0;
  for (const Batch& block : blocks) byte_count += estimate_byte_size(block);
  return byte_count;
}

TableSample read_table_sample(const TableProvider& table, double row_count,
                              const std::vector<std::size_t>& column_indices, TableSample::Method method,
                              const Settings& settings) {
  // A fixed thread count divides a large row group into the same morsels, and so gives the same plan, on any machine.
  Settings scan_settings = settings;
  scan_settings.thread_count = 2;
  const ScanRequest request{.columns = column_indices,
                            .filters = {},
                            .settings = scan_settings,
                            .allows_adaptive_morsels = method == TableSample::Method::Blocks};
  try {
    return {.method = method, .blocks = read_blocks(table.scan(request), row_count, method, settings)};
  } catch (const Error&) {
    // The query may never read those rows. If it does, it reports this.
    check_cancelled();
    return {.method = method};
  }
}

}  // namespace tenon
