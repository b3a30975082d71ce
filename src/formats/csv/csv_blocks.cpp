#include "formats/csv/csv_blocks.hpp"

#include "formats/csv/tokenizer.hpp"
#include "runtime/parallel.hpp"

namespace tenon {
namespace {

/// Moves each line boundary that is inside a quoted field to the next record.
///
/// Only a scan from the start of a record can tell whether a line is inside quotes. So all blocks are scanned in
/// parallel as if each started a record, and a block whose start then moves is scanned again.
class RecordAligner {
 public:
  RecordAligner(const InputFile& file, const CsvDialect& dialect, std::vector<std::size_t> line_offsets)
      : file_(file),
        dialect_(dialect),
        line_offsets_(std::move(line_offsets)),
        boundaries_(line_offsets_),
        scanned_from_(line_offsets_.size() - 1) {}

  std::vector<std::size_t> align(std::size_t block_size, const Settings& settings) {
    // A scan from inside a field nearly always finds the right end too, so a second round confirms most blocks.
    constexpr int kParallelRoundCount = 2;
    // It may also take a closing quote for an opening one that is never closed, so it reads only this far past its end.
    const std::size_t max_overrun = block_size;
    for (int round = 0; round < kParallelRoundCount; ++round) {
      std::vector<std::size_t> pending_blocks;
      for (std::size_t block = 0; block < scanned_from_.size(); ++block) {
        if (needs_scan(block)) pending_blocks.push_back(block);
      }
      const std::vector<std::size_t> starts = boundaries_;
      parallel_for(settings.thread_count, pending_blocks.size(),
                   [&](std::size_t i) { scan_block(pending_blocks[i], starts[pending_blocks[i]], max_overrun); });
    }
    for (std::size_t block = 0; block < scanned_from_.size(); ++block) {
      if (needs_scan(block)) scan_block(block, boundaries_[block], std::nullopt);
    }
    return std::move(boundaries_);
  }

 private:
  bool needs_scan(std::size_t block) const {
    return line_offsets_[block + 1] < file_.size() && scanned_from_[block] != boundaries_[block];
  }

  /// Sets the end of `block`, given that a record starts at `begin`. Changes nothing if that record ends more than
  /// about `max_overrun` bytes after the block's last line.
  void scan_block(std::size_t block, std::size_t begin, std::optional<std::size_t> max_overrun) {
    if (const std::optional<std::size_t> end = find_next_record(begin, line_offsets_[block + 1], max_overrun)) {
      boundaries_[block + 1] = *end;
      scanned_from_[block] = begin;
    }
  }

  std::optional<std::size_t> find_next_record(std::size_t begin, std::size_t target,
                                              std::optional<std::size_t> max_overrun) const {
    constexpr std::size_t kFirstOverrun = 4 << 10;
    constexpr std::size_t kOverrunGrowth = 8;
    constexpr std::size_t kMaxOverrunStep = 64 << 20;
    if (begin >= target) return begin;
    for (std::size_t overrun = kFirstOverrun;;
         overrun = std::min(kOverrunGrowth * overrun, overrun + kMaxOverrunStep)) {
      const std::size_t end = target + overrun;
      const std::size_t found = find_record_start(file_.read(begin, end).bytes, target - begin, dialect_);
      if (found != std::string_view::npos) return begin + found;
      if (end >= file_.size()) return file_.size();
      if (max_overrun && overrun >= *max_overrun) return std::nullopt;
      file_.check_record_size(target, end);
    }
  }

  const InputFile& file_;
  const CsvDialect& dialect_;
  std::vector<std::size_t> line_offsets_;
  std::vector<std::size_t> boundaries_;
  /// For each block, the start from which its end was computed.
  std::vector<std::optional<std::size_t>> scanned_from_;
};

}  // namespace

LineEndMatcher get_line_end_matcher(const CsvDialect& dialect) {
  return {.find = [&dialect](std::string_view text) { return dialect.find_line_end(text); }};
}

TextBlocks find_csv_blocks(const InputFile& file, const BlockGrid& grid, const CsvDialect& dialect,
                           const Settings& settings) {
  TextBlocks blocks = find_line_blocks(file, grid, get_line_end_matcher(dialect), settings);
  if (dialect.is_multi_line && dialect.quote)
    blocks.boundaries = RecordAligner(file, dialect, std::move(blocks.boundaries)).align(grid.block_size, settings);
  return blocks;
}

}  // namespace tenon
