#include "formats/csv/layout.hpp"

#include <numeric>
#include <ranges>

#include <fmt/format.h>
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "common/utf8_repair.hpp"
#include "formats/csv/tokenizer.hpp"
#include "formats/line_files.hpp"
#include "vector/text/parse.hpp"

namespace tenon {
namespace {

constexpr std::size_t kSampleRecordCount = 40;
constexpr std::size_t kMaxTitleRecordCount = 12;
constexpr std::size_t kMaxColumns = 100'000;

struct Record {
  std::size_t count_nonblank_fields() const {
    return static_cast<std::size_t>(
        std::ranges::count_if(fields, [](const std::string& field) { return !trim_whitespace(field).empty(); }));
  }

  /// Returns the number of fields, excluding trailing empty fields.
  std::size_t get_used_width() const {
    std::size_t width = fields.size();
    while (width > 0 && fields[width - 1].empty()) --width;
    return width;
  }

  std::vector<std::string> fields;
  std::size_t begin;
  std::size_t end;
  bool follows_blank_line;
  std::string text;
};

std::vector<Record> read_first_records(const InputFile& file, const CsvDialect& dialect, std::size_t start,
                                       std::size_t max_record_count) {
  for (std::size_t size = 1 << 16;; size *= 4) {
    const PaddedBytes chunk = file.read(start, start + size);
    const bool is_end_of_file = start + size >= file.size();
    std::vector<Record> records;
    std::size_t previous_end = 0;
    for (CsvTokenizer tokenizer(dialect, chunk); records.size() < max_record_count && !tokenizer.is_at_end();) {
      const std::size_t field_count = CsvTokenizer(tokenizer).read_records({}, 1).field_counts[0];
      if (field_count > kMaxColumns)
        throw_line_error(file, start + tokenizer.get_consumed_size(),
                         fmt::format("has {} fields, and the limit is {}", field_count, kMaxColumns));
      std::vector<std::size_t> positions(field_count);
      std::iota(positions.begin(), positions.end(), 0);
      const CsvRecords tokenized = tokenizer.read_records(positions, 1);
      if (tokenizer.is_at_end() && !is_end_of_file) break;
      const std::size_t begin = tokenizer.get_offset(tokenized.record_texts[0]);
      if (dialect.is_lossless) check_encoding(file, tokenized.record_texts[0], start + begin);
      if (dialect.is_lossless && tokenized.ends_in_quotes)
        throw_line_error(file, start + begin, "has a quote that is never closed");
      const std::string_view gap = chunk.bytes.substr(previous_end, begin - previous_end);
      Record& record =
          records.emplace_back(std::vector<std::string>{}, start + begin, start + tokenizer.get_consumed_size(),
                               std::ranges::count(gap, '\n') > 1, std::string(tokenized.record_texts[0]));
      for (const Vector& field : tokenized.fields.columns)
        record.fields.push_back(replace_invalid_utf8(field.get_string(0)));
      previous_end = begin + tokenized.record_texts[0].size();
    }
    if (is_end_of_file || !records.empty()) return records;
  }
}

bool looks_like_data(std::string_view field) {
  field = trim_whitespace(field);
  return std::ranges::any_of(field, is_digit) && std::ranges::count_if(field, is_letter) <= 2 && !is_letter(field[0]) &&
         (field[0] & 0x80) == 0;
}

std::size_t get_most_common_width(std::span<const Record> records) {
  std::map<std::size_t, std::size_t> counts;
  for (const Record& record : records) ++counts[record.fields.size()];
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return std::pair(entry.second, entry.first); })
      ->first;
}

/// Returns the number of records before the header.
std::size_t count_title_records(const InputFile& file, std::span<const Record> records) {
  const std::size_t width = get_most_common_width(records);
  std::size_t max_nonblank_count = 0;
  std::size_t used_width = 0;
  for (const Record& record : records) {
    if (record.fields.size() != width) continue;
    max_nonblank_count = std::max(max_nonblank_count, record.count_nonblank_fields());
    used_width = std::max(used_width, record.get_used_width());
  }
  if (max_nonblank_count == 0) return 0;
  // A spreadsheet pads a title with empty cells. A header may leave its first names out, as pandas does for an index.
  const auto is_title = [&](const Record& record) {
    return record.fields.size() < used_width || (record.count_nonblank_fields() * 2 <= max_nonblank_count &&
                                                 trim_whitespace(record.fields[max_nonblank_count - 1]).empty());
  };
  const auto title_record_count =
      static_cast<std::size_t>(std::ranges::find_if_not(records, is_title) - records.begin());
  if (title_record_count == 0 || title_record_count > kMaxTitleRecordCount || title_record_count >= records.size())
    return 0;
  const Record& header = records[title_record_count];
  if (header.fields.size() > width || std::ranges::any_of(header.fields, looks_like_data)) return 0;

  // A single line of several names could also be an incomplete header.
  const auto looks_like_name = [](const std::string& field) {
    return !field.empty() && field[0] != ' ' && !looks_like_data(field);
  };
  const bool may_be_header = title_record_count == 1 && records[0].fields.size() > 1 &&
                             std::ranges::all_of(records[0].fields, looks_like_name);
  const bool is_above_data = !may_be_header && title_record_count + 1 < records.size() &&
                             std::ranges::any_of(records[title_record_count + 1].fields, looks_like_data);
  const bool is_prose =
      width > 2 && records[0].count_nonblank_fields() == 1 && records[0].fields[0].find(' ') != std::string::npos;
  if (is_above_data || is_prose || header.follows_blank_line || records[0].fields[0].starts_with("sep="))
    return title_record_count;
  const std::size_t line = file.get_line_number(header.begin);
  throw_line_error(
      file, header.begin,
      fmt::format("has more fields than the first. If it is the header, under a title, pass --skip-lines {}. "
                  "If the first line is the header, pass --skip-lines 0",
                  line - 1));
}

}  // namespace

void throw_line_error(const InputFile& file, std::size_t offset, std::string_view reason) {
  throw_error("FAILED_READ_FILE.NO_HINT", "Line {} {}.", file.get_line_number(offset), reason);
}

void check_encoding(const InputFile& file, std::string_view text, std::size_t begin) {
  // UTF-16 with no byte order mark is valid UTF-8, but has NUL bytes.
  const auto is_valid = [begin](std::string_view segment) {
    return is_valid_utf8(segment) && (begin > 0 || segment.substr(0, 4).find('\0') == std::string_view::npos);
  };
  for (std::string_view remaining = is_valid(text) ? "" : text; !remaining.empty();) {
    const std::size_t offset = begin + text.size() - remaining.size();
    if (!is_valid(take_line(remaining)))
      throw_line_error(file, offset,
                       "is not UTF-8. Name the file's encoding, as in --encoding windows-1252 or --encoding UTF-16");
  }
}

CsvLayout find_layout(const InputFile& file, const CsvDialect& dialect, const Options& options) {
  const std::optional<std::string> skip_option = dialect.is_lossless ? options.get_string("skipLines") : std::nullopt;
  const std::optional<std::int64_t> skipped_line_count = parse_integer(skip_option.value_or("0"));
  if (!skipped_line_count || *skipped_line_count < 0) options.throw_invalid_value("skipLines", "a whole number");
  std::size_t start = 0;
  for (std::int64_t line = 0; line < skipped_line_count.value_or(0) && start < file.size(); ++line)
    start = file.find_line_start(start + 1);

  const bool detects_title = dialect.is_lossless && dialect.has_header;
  const std::vector<Record> records = read_first_records(file, dialect, start, detects_title ? kSampleRecordCount : 1);
  if (records.empty()) return {{}, file.size()};
  const std::span table =
      std::span(records).subspan(detects_title && !skip_option ? count_title_records(file, records) : 0);
  const Record& first = table[0];
  const std::size_t first_end = first.begin + first.text.size();
  CsvLayout layout{.first_record = first.fields,
                   .data_start = dialect.has_header ? first.end : start,
                   .first_line = first.text,
                   .has_crlf = file.read(first_end, first_end + 2).bytes == "\r\n"};
  if (!detects_title) return layout;
  // Trailing empty fields are dropped if the header has them, or if every row does. In only some rows, they may
  // indicate a delimiter inside a value.
  std::size_t used_width = 1;
  for (const Record& record : table) used_width = std::max(used_width, record.get_used_width());
  if (used_width > first.fields.size()) return layout;
  const std::span rows = table.subspan(1);
  const std::size_t min_row_width =
      rows.empty()
          ? 0
          : std::ranges::min(rows | std::views::transform([](const Record& row) { return row.fields.size(); }));
  layout.first_record.resize(used_width);
  layout.empty_column_count = std::max(first.fields.size(), min_row_width) - used_width;
  return layout;
}

}  // namespace tenon
