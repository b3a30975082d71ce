#include "api/show.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "common/strings.hpp"
#include "common/terminal_text.hpp"
#include "vector/text/format.hpp"

namespace tenon {
namespace {

using Cells = std::vector<std::string>;

constexpr std::size_t kMinColumnWidth = 3;

/// Spark measures text in UTF-16 units.
std::size_t count_utf16_units(char32_t code_point) { return code_point > 0xFFFF ? 2 : 1; }

std::size_t get_display_width(std::string_view text) {
  static constexpr std::pair<char32_t, char32_t> kFullWidth[] = {{0x1100, 0x115F}, {0x2E80, 0xA4CF}, {0xAC00, 0xD7A3},
                                                                 {0xF900, 0xFAFF}, {0xFE10, 0xFE19}, {0xFE30, 0xFE6F},
                                                                 {0xFF00, 0xFF60}, {0xFFE0, 0xFFE6}};
  std::size_t width = 0;
  for (const char32_t code_point : to_code_points(text)) {
    width += count_utf16_units(code_point) + std::ranges::any_of(kFullWidth, [&](const auto& range) {
               return code_point >= range.first && code_point <= range.second;
             });
  }
  return width;
}

std::string format_cell(std::string value, std::size_t max_width, bool escapes_controls) {
  if (escapes_controls) value = escape_control_characters(value);
  const std::u32string characters = to_code_points(absl::StrReplaceAll(
      value,
      {{"\n", "\\n"}, {"\r", "\\r"}, {"\t", "\\t"}, {"\f", "\\f"}, {"\b", "\\b"}, {"\v", "\\v"}, {"\a", "\\a"}}));
  std::size_t unit_count = 0;
  for (const char32_t code_point : characters) unit_count += count_utf16_units(code_point);
  if (max_width == 0 || unit_count <= max_width) return to_utf8(characters);
  const std::string_view ellipsis = max_width < 4 ? "" : "...";
  std::string text;
  for (std::size_t remaining_units = max_width - ellipsis.size(), i = 0; remaining_units > 0;
       remaining_units -= std::min(remaining_units, count_utf16_units(characters[i++]))) {
    append_code_point(text, count_utf16_units(characters[i]) <= remaining_units ? characters[i] : U'?');
  }
  return text.append(ellipsis);
}

std::string pad_cell(const std::string& text, std::size_t width, bool is_right_aligned) {
  const std::string padding(width - get_display_width(text), ' ');
  return is_right_aligned ? padding + text : text + padding;
}

std::string format_table(const std::vector<Cells>& lines, bool is_right_aligned) {
  std::vector<std::size_t> widths(lines[0].size(), kMinColumnWidth);
  for (const Cells& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i) widths[i] = std::max(widths[i], get_display_width(line[i]));
  }
  Cells dashes;
  for (const std::size_t width : widths) dashes.emplace_back(width, '-');
  const std::string border = "+" + join_strings(dashes, "+") + "+\n";
  std::string text = border;
  for (const Cells& line : lines) {
    Cells cells;
    for (std::size_t i = 0; i < line.size(); ++i) cells.push_back(pad_cell(line[i], widths[i], is_right_aligned));
    text += "|" + join_strings(cells, "|") + "|\n" + (&line == lines.data() ? border : "");
  }
  return text + border;
}

std::string format_html(const std::vector<Cells>& lines) {
  std::string text = "<table border='1'>\n";
  for (const Cells& line : lines) {
    text += "<tr>";
    for (const std::string& cell : line)
      text += fmt::format("<{0}>{1}</{0}>", &line == lines.data() ? "th" : "td",
                          absl::StrReplaceAll(cell, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}}));
    text += "</tr>\n";
  }
  return text + "</table>\n";
}

std::string format_records(const std::vector<Cells>& lines) {
  if (lines.size() == 1) return "(0 rows)";
  std::size_t name_width = kMinColumnWidth;
  std::size_t value_width = kMinColumnWidth;
  for (const Cells& line : lines) {
    std::size_t& width = &line == lines.data() ? name_width : value_width;
    for (const std::string& cell : line) width = std::max(width, get_display_width(cell));
  }
  std::string text;
  for (std::size_t row = 1; row < lines.size(); ++row) {
    text += fmt::format("{:-<{}}\n", fmt::format("-RECORD {}", row - 1), name_width + value_width + 5);
    for (std::size_t i = 0; i < lines[0].size(); ++i)
      text += fmt::format(" {} | {} \n", pad_cell(lines[0][i], name_width, false),
                          pad_cell(lines[row][i], value_width, false));
  }
  return text;
}

}  // namespace

std::string format_batches(const std::vector<std::string>& names, std::span<const Batch> batches,
                           const ShowOptions& options, const TimeZone& zone) {
  std::vector<Cells> lines(1);
  for (const std::string& name : names) lines[0].push_back(format_cell(name, 0, options.escapes_controls));
  for (const Batch& batch : batches) {
    for (std::size_t row = 0; row < batch.row_count && lines.size() <= options.max_row_count; ++row) {
      Cells& line = lines.emplace_back();
      for (const Vector& column : batch.columns)
        line.push_back(format_cell(format_value(column, row, zone), options.max_cell_width, options.escapes_controls));
    }
  }
  const bool is_vertical = options.layout == ShowOptions::Layout::Records;
  const bool is_html = options.layout == ShowOptions::Layout::Html;
  std::string text = is_html       ? format_html(lines)
                     : is_vertical ? format_records(lines)
                                   : format_table(lines, options.max_cell_width > 0);
  if (count_rows(batches) > options.max_row_count && !(is_vertical && options.max_row_count == 0))
    text += fmt::format("only showing top {} row{}{}", options.max_row_count, options.max_row_count == 1 ? "" : "s",
                        is_html ? "\n" : "");
  return text;
}

}  // namespace tenon
