#include "formats/csv/csv_file.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <numeric>

#include "casts/key_normalization.hpp"
#include "formats/bounded_batches.hpp"
#include "formats/csv/csv_blocks.hpp"
#include "formats/csv/csv_options.hpp"

// Opening a CSV file, and the passes that precede a scan. csv_scan.cpp has the scan.
namespace tenon {
namespace {

constexpr std::size_t kSampleBytes = 1 << 16;
constexpr std::size_t kSampleRowCount = 256;

/// Returns true if a space follows every delimiter of the first two lines, as in "id, name".
bool has_space_after_delimiters(std::string_view text, const std::string& delimiter) {
  for (int line = 0; line < 2; ++line) {
    const std::vector<std::string_view> fields = absl::StrSplit(take_line(text), delimiter);
    if (fields.size() < 2 || !std::all_of(fields.begin() + 1, fields.end(),
                                          [](std::string_view field) { return field.empty() || field[0] == ' '; }))
      return false;
    if (line == 0 && fields[1].empty()) return false;
  }
  return true;
}

CsvDialect detect_dialect(const InputFile& file, const Options& options) {
  CsvDialect dialect(options, false);
  if (!dialect.is_lossless) {
    if (dialect.is_multi_line && !options.get_string("lineSep")) {
      const std::size_t line_end = find_next_line(file, 0, file.size(), {.find = find_line_end});
      dialect.detect_line_separator(file.read(line_end - std::min<std::size_t>(line_end, 2), line_end).bytes);
    }
    return dialect;
  }
  const PaddedBytes start = file.read(0, kSampleBytes);
  if (!options.get_string("sep") && !options.get_string("delimiter")) dialect.delimiter = detect_delimiter(start.bytes);
  if (!options.get_string("ignoreLeadingWhiteSpace"))
    dialect.trims_leading = has_space_after_delimiters(start.bytes, dialect.delimiter);
  return dialect;
}

}  // namespace

std::vector<std::string> make_column_names(const std::vector<std::string>& first_record, const CsvDialect& dialect,
                                           const Settings& settings) {
  std::vector<std::string> names;
  absl::flat_hash_map<std::string, int> name_counts;
  for (const std::string& field : first_record) {
    std::string& name = names.emplace_back();
    if (dialect.has_header) name = dialect.is_lossless ? trim_unicode_spaces(field) : field;
    ++name_counts[settings.normalize_name(name)];
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty() || name_counts[settings.normalize_name(names[i])] > 1)
      names[i] = fmt::format("{}{}", names[i].empty() ? "_c" : names[i], i);
  }
  return names;
}

CsvFile::CsvFile(const std::filesystem::path& path, const Options& options, const Settings& settings)
    : options_(resolve_csv_options(options, settings)),
      file_(open_text_file(path, options, settings)),
      dialect_(detect_dialect(file_, options)),
      converter_(dialect_, options, settings),
      mode_(get_parse_mode(options)),
      layout_(find_layout(file_, dialect_, options)),
      names_(make_column_names(layout_.first_record, dialect_, settings)) {}

std::optional<std::size_t> CsvFile::find_column(const std::string& name, const Settings& settings) const {
  const auto found = std::ranges::find_if(
      names_, [&](const std::string& candidate) { return settings.is_same_name(candidate, name); });
  return found == names_.end() ? std::nullopt : std::optional<std::size_t>(found - names_.begin());
}

std::shared_ptr<const TextBlocks> CsvFile::get_blocks(const Settings& settings) const {
  const BlockGrid grid = BlockGrid::plan(file_, layout_.data_start, settings);
  return blocks_.get_or_compute(grid, [&] { return find_csv_blocks(file_, grid, dialect_, settings); });
}

std::size_t CsvFile::get_batch_rows(std::size_t field_count, const Settings& settings) {
  return limit_batch_rows(settings.batch_rows, field_count * sizeof(StringView), settings);
}

void CsvFile::visit_blocks(const Settings& settings, BlockVisitor visit) const {
  const std::shared_ptr<const TextBlocks> blocks = get_blocks(settings);
  parallel_while(settings.thread_count, blocks->size(), [&](std::size_t block, std::size_t) {
    if (blocks->is_empty(block)) return true;
    CsvTokenizer tokenizer(dialect_, file_.read(blocks->boundaries[block], blocks->boundaries[block + 1]));
    return visit(tokenizer);
  });
}

Batch CsvFile::read_sample(const Settings& settings) const {
  const std::shared_ptr<const TextBlocks> blocks = get_blocks(settings);
  std::vector<std::size_t> fields(names_.size());
  std::iota(fields.begin(), fields.end(), 0);
  const std::size_t start = layout_.data_start;
  const std::size_t first_task_end = blocks->boundaries[std::min(blocks->blocks_per_task, blocks->size())];
  const std::size_t end = std::min(
      first_task_end, find_next_line(file_, start + kSampleBytes, first_task_end, get_line_end_matcher(dialect_)));
  return CsvTokenizer(dialect_, file_.read(start, end))
      .read_records(fields, std::min(kSampleRowCount, (end - start) / std::max<std::size_t>(1, fields.size()) + 2))
      .fields;
}

const std::vector<ColumnLocale>& CsvFile::get_column_locales(const Settings& settings) const {
  const std::scoped_lock lock(column_locales_mutex_);
  if (column_locales_.empty())
    column_locales_ = choose_column_locales(collect_locale_candidates(settings), dialect_.delimiter == ",", options_);
  return column_locales_;
}

/// Scans the whole file only for columns whose first values are localized, or for all numeric columns if decimal commas
/// are likely.
std::vector<LocaleCandidates> CsvFile::collect_locale_candidates(const Settings& settings) const {
  std::vector<LocaleCandidates> columns(names_.size());
  std::vector<std::size_t> fields;
  const Batch sample = read_sample(settings);
  const bool expects_commas = dialect_.delimiter == ";" || options_.get_string("decimal");
  for (std::size_t field = 0; field < columns.size(); ++field) {
    LocaleCandidates& column = columns[field];
    column.observe(sample.columns[field]);
    const bool may_become_localized =
        !column.has_no_candidates() && !column.has_words && (column.is_empty() || expects_commas);
    if (column.is_localized() || may_become_localized) fields.push_back(field);
  }
  if (fields.empty()) return columns;
  const std::vector<LocaleCandidates> sample_columns = columns;
  std::mutex mutex;
  visit_blocks(settings, [&](CsvTokenizer& tokenizer) {
    std::vector<LocaleCandidates> block_columns = sample_columns;
    while (!tokenizer.is_at_end()) {
      const Batch batch = tokenizer.read_records(fields, get_batch_rows(fields.size(), settings)).fields;
      for (std::size_t i = 0; i < fields.size(); ++i) block_columns[fields[i]].observe(batch.columns[i]);
    }
    const std::scoped_lock lock(mutex);
    for (const std::size_t field : fields) columns[field].merge(block_columns[field]);
    return true;
  });
  return columns;
}

}  // namespace tenon
