#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include "support/cases.hpp"
#include "support/support.hpp"

namespace tenon::test {
namespace {

/// Runs `example` and returns its output under each "# heading".
std::map<std::string, std::string> get_output_sections(const std::string& example) {
  const ProgramResult result = TempDirectory().run_program(example);
  EXPECT_EQ(result.exit_code, 0) << result.err;
  std::map<std::string, std::string> sections;
  for (const std::string_view section : absl::StrSplit(result.out, "# ", absl::SkipEmpty()))
    sections.emplace(std::pair<std::string, std::string>(absl::StrSplit(section, absl::MaxSplits('\n', 1))));
  return sections;
}

/// Returns the sorted rows of a table printed by show(), without the header.
Lines parse_table_rows(const std::string& table) {
  Lines rows;
  for (const std::string_view line : absl::StrSplit(table, '\n')) {
    if (line.starts_with('|'))
      rows.push_back(absl::StrReplaceAll(line.substr(1, line.size() - 2), {{" ", ""}, {"|", ","}}));
  }
  return sort_lines({rows.begin() + !rows.empty(), rows.end()});
}

TEST(Examples, PrintTheirJoins) {
  EXPECT_EQ(parse_table_rows(get_output_sections("example_union")["By name"]),
            (Lines{"1,Alice", "2,Bob", "3,Charlie", "4,David"}));
  EXPECT_EQ(parse_table_rows(get_output_sections("example_join_types")["three key columns"]),
            (Lines{"HR,34,3000,Alice,Manager", "IT,45,4000,Bob,Developer"}));
  EXPECT_EQ(parse_table_rows(get_output_sections("example_text_lines")["SQL over views"]),
            (Lines{"reba,old", "tony,young"}));
}

TEST(Examples, MatchSparkResultsForWalkthroughs) {
  const std::filesystem::path path = get_shared_directory() / "conformance/walkthroughs.jsonl";
  if (!exists(path)) GTEST_SKIP() << "TENON_SHARED is not set";
  std::map<std::string, std::string> sections;
  for (const auto& [example, prefix] : {std::pair("example_union", "union: "),
                                        {"example_join_types", "join types: "},
                                        {"example_text_lines", "text lines: "}}) {
    for (const auto& [heading, text] : get_output_sections(example)) sections[prefix + heading] = text;
  }
  const std::map<std::string, std::string> headings{
      {"union: show", "union: The second table"},
      {"union: by position with swapped columns fails", "union: By position, names meet numbers"},
      {"union: by position with swapped columns and ANSI off",
       "union: With ANSI off, both columns quietly become strings"},
      {"union: by name", "union: By name"},
      {"join types: show of an empty result", "join types: left_anti"}};
  for (const SqlTestCase& test_case : read_cases(path)) {
    SCOPED_TRACE(test_case.name);
    const std::string& text =
        sections.at(headings.contains(test_case.name) ? headings.at(test_case.name) : test_case.name);
    if (test_case.error) {
      EXPECT_TRUE(contains_all(text, {*test_case.error}));
    } else if (test_case.value) {
      EXPECT_EQ(text, absl::StrReplaceAll(*test_case.value, {{"'", ""}, {"\\n", "\n"}}) + "\n");
    } else {
      EXPECT_EQ(parse_table_rows(text), sort_lines(test_case.rows));
    }
  }
}

}  // namespace
}  // namespace tenon::test
