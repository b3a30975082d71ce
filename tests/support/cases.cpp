#include "support/cases.hpp"

#include <simdjson.h>

#include "common/strings.hpp"

namespace tenon::test {

std::vector<SqlTestCase> read_cases(const std::filesystem::path& path) {
  const auto get_string = [](simdjson::dom::element object, const char* key) {
    std::string_view text;
    return object[key].get(text) == simdjson::SUCCESS ? std::optional<std::string>(text) : std::nullopt;
  };
  const auto get_array = [](simdjson::dom::element object, const char* key) {
    std::vector<simdjson::dom::element> elements;
    if (simdjson::dom::array array; object[key].get(array) == simdjson::SUCCESS) {
      for (const simdjson::dom::element element : array) elements.push_back(element);
    }
    return elements;
  };
  simdjson::dom::parser parser;
  std::vector<SqlTestCase> cases;
  for (auto parsed : parser.load_many(path.string())) {
    const simdjson::dom::element line = parsed.value();
    const bool has_expected_result = line["expect"].is_object();
    const simdjson::dom::element expect = has_expected_result ? line["expect"].value() : line;
    SqlTestCase& test_case =
        cases.emplace_back(SqlTestCase{.name = std::string(line["name"]),
                                       .sql = get_string(line, "sql").value_or(""),
                                       .is_ordered = line["ordered"].is_bool() && bool(line["ordered"]),
                                       .has_expected_result = has_expected_result,
                                       .error = get_string(expect, "error"),
                                       .value = get_string(expect, "value"),
                                       .schema = get_string(expect, "schema").value_or("")});
    for (const simdjson::dom::element statement : get_array(line, "setup")) test_case.setup.emplace_back(statement);
    for (const simdjson::dom::element row : get_array(expect, "rows")) {
      std::vector<std::string> cells;
      for (const simdjson::dom::element cell : row.get_array())
        cells.emplace_back(cell.is_null() ? "NULL" : std::string_view(cell));
      test_case.rows.push_back(join_strings(cells, ","));
    }
  }
  return cases;
}

}  // namespace tenon::test
