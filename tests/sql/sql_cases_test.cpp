#include <algorithm>
#include "common/strings.hpp"
#include "support/cases.hpp"

namespace tenon::test {
namespace {

/// The schema and rows of a query, or its error.
struct QueryResult {
  std::string schema;
  Lines rows;
  std::optional<std::string> error;
  std::string message;
};

/// Runs a case with default settings, with tiny batches on several threads, and with the optimizer disabled.
class SqlCase : public testing::Test {
 public:
  explicit SqlCase(SqlTestCase test_case) : case_(std::move(test_case)) {}

  void TestBody() override {
    SCOPED_TRACE(case_.sql);
    const SparkSession unoptimized = make_session();
    unoptimized.conf().set("spark.tenon.optimizer.enabled", false);
    const QueryResult unoptimized_result = run_case(unoptimized);
    const QueryResult expected = case_.has_expected_result
                                     ? QueryResult{case_.schema, normalize_order(case_.rows), case_.error, ""}
                                     : unoptimized_result;
    ASSERT_TRUE(case_.has_expected_result || !unoptimized_result.error) << unoptimized_result.message;
    for (const QueryResult& actual : {run_case(make_session()), run_case(make_session(3, 2)), unoptimized_result}) {
      ASSERT_EQ(actual.error, expected.error)
          << (actual.error ? "Unexpected error: " + actual.message : "Missing error");
      ASSERT_EQ(actual.rows, expected.rows) << "Wrong rows";
      ASSERT_EQ(actual.schema, expected.schema) << "Wrong schema";
    }
  }

 private:
  Lines normalize_order(const Lines& rows) const { return case_.is_ordered ? rows : sort_lines(rows); }

  QueryResult run_case(const SparkSession& spark) const try {
    for (const std::string& statement : case_.setup) spark.sql(statement);
    const DataFrame result = spark.sql(case_.sql);
    return {result.schema().simpleString(), normalize_order(collect_lines(result)), std::nullopt, ""};
  } catch (const Error& error) {
    return {"", {}, error.condition().substr(0, error.condition().find('.')), error.what()};
  }

  SqlTestCase case_;
};

void register_file(const std::string& suite, const std::filesystem::path& path) {
  for (const SqlTestCase& test_case : read_cases(path)) {
    std::string name = test_case.name;
    std::ranges::replace_if(name, [](char c) { return !is_letter(c) && !is_digit(c); }, '_');
    testing::RegisterTest(suite.c_str(), name.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                          [test_case]() -> testing::Test* { return new SqlCase(test_case); });
  }
}

}  // namespace

void register_sql_cases() {
  for (const auto& [prefix, directory] : {std::pair<std::string, std::filesystem::path>{"own_", "tests/cases"},
                                          {"shared_", get_shared_directory() / "conformance"},
                                          {"more_", get_directory_from_env("TENON_CASES")}}) {
    if (!exists(directory)) continue;
    for (const std::filesystem::path& path : std::filesystem::directory_iterator(directory)) {
      if (path.filename().string().starts_with("sql_")) register_file(prefix + path.stem().string(), path);
    }
  }
}

}  // namespace tenon::test
