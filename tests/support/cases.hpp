#pragma once

#include <optional>

#include "support/support.hpp"

namespace tenon::test {

/// A query and Spark's result, from a JSON Lines file. tests/cases/README.md describes the format.
struct SqlTestCase {
  std::string name;
  std::vector<std::string> setup;
  std::string sql;
  bool is_ordered = false;
  bool has_expected_result = false;
  std::optional<std::string> error;
  std::optional<std::string> value;
  std::string schema;
  Lines rows;
};

std::vector<SqlTestCase> read_cases(const std::filesystem::path& path);
/// Registers a test for each case in each file of SQL cases.
void register_sql_cases();

}  // namespace tenon::test
