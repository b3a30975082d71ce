#include <fmt/format.h>

#include "common/strings.hpp"
#include "common/terminal_text.hpp"
#include "join_report/report_messages.hpp"

namespace tenon {

std::string JoinReport::text() const {
  std::string out = joins.empty() ? "The query has no joins.\n" : "";
  const auto append_line = [&out](std::string_view line) { out += escape_control_characters(line) + "\n"; };
  for (std::size_t i = 0; i < joins.size(); ++i) {
    const Join& join = joins[i];
    if (i > 0) out += '\n';
    append_line(format_join_heading(join, i + 1));
    const std::size_t name_width = std::max(count_characters(join.left.name), count_characters(join.right.name));
    const std::size_t cell_width =
        std::max<std::size_t>(format_grouped_digits(std::max(join.left.rows, join.right.rows)).size(), 9) + 2;
    const auto append_table_row = [&](std::string_view side, std::string_view name,
                                      std::initializer_list<std::string> cells) {
      std::string line = fmt::format("  {:<6} {:<{}}", side, name, name_width);
      for (const std::string& cell : cells) line += fmt::format("{:>{}}", cell, cell_width);
      append_line(line);
    };
    if (join.skipped.empty()) {
      append_table_row("", "", {"rows", "matched", "unmatched", "null key"});
      for (const auto& [name, side] : {std::pair("left", &join.left), std::pair("right", &join.right)})
        append_table_row(name, side->name,
                         {format_grouped_digits(side->rows), format_grouped_digits(side->matched),
                          format_grouped_digits(side->unmatched), format_grouped_digits(side->nullKeys)});
    }
    append_line("  " + format_join_summary(join));
    if (!join.repeatedKeys.empty()) out += "  The keys that give the most rows:\n";
    for (const RepeatedKey& key : join.repeatedKeys)
      append_line(fmt::format("    {}: {}", key.key, format_key_multiplicity(key)));
    for (const std::string& finding : format_join_findings(join)) append_line("  " + finding);
  }
  return out;
}

}  // namespace tenon
