#include "support/support.hpp"

#include <absl/strings/str_replace.h>
#include <sys/wait.h>

#include <atomic>
#include <fstream>
#include <sstream>

#include <algorithm>
#include "common/strings.hpp"

namespace tenon::test {

Lines collect_lines(const DataFrame& dataframe) {
  std::vector<std::string> names(dataframe.columns().size());
  std::vector<Column> string_columns;
  for (std::string& name : names)
    string_columns.push_back(col(name = "c" + std::to_string(string_columns.size())).cast(StringType));
  Lines lines;
  for (const Row& row : dataframe.toDF(names).select(string_columns).collect()) {
    std::vector<std::string> cells;
    for (const Value& value : row.values()) cells.push_back(value.isNull() ? "NULL" : value.as<std::string>());
    lines.push_back(join_strings(cells, ","));
  }
  return lines;
}

Lines sort_lines(Lines lines) {
  std::ranges::sort(lines);
  return lines;
}

std::string get_error_message(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

testing::AssertionResult contains_all(const std::string& text, const std::vector<std::string>& substrings) {
  for (const std::string& substring : substrings) {
    if (text.find(substring) == std::string::npos)
      return testing::AssertionFailure() << "Expected \"" << substring << "\" in:\n" << text;
  }
  return testing::AssertionSuccess();
}

SparkSession make_session(int thread_count, int batch_rows) {
  static const TempDirectory warehouses;
  static std::atomic<int> session_count = 0;
  return SparkSession::builder()
      .config("spark.sql.warehouse.dir", warehouses.get_path(std::to_string(session_count++)))
      .config("spark.tenon.threads", thread_count)
      .config("spark.tenon.batchRows", batch_rows)
      .config("spark.sql.session.timeZone", "UTC")
      .create();
}

std::filesystem::path get_shared_directory() { return get_directory_from_env("TENON_SHARED"); }

std::filesystem::path get_directory_from_env(const char* variable) {
  const char* directory = std::getenv(variable);
  return directory ? directory : "";
}

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

TempDirectory::TempDirectory() {
  std::string pattern = std::filesystem::temp_directory_path() / "tenon-test-XXXXXX";
  root_ = mkdtemp(pattern.data());
}

TempDirectory::~TempDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

std::string TempDirectory::write_file(const std::string& name, std::string_view content) const {
  std::filesystem::create_directories((root_ / name).parent_path());
  std::ofstream(get_path(name), std::ios::binary) << content;
  return get_path(name);
}

Lines TempDirectory::list_files(const std::string& name) const {
  Lines names;
  for (const auto& entry : std::filesystem::directory_iterator(root_ / name)) names.push_back(entry.path().filename());
  return sort_lines(names);
}

ProgramResult TempDirectory::run_program(const std::string& program, const std::vector<std::string>& args) const {
  const auto quote_argument = [](const std::string& argument) {
    return "'" + absl::StrReplaceAll(argument, {{"'", R"('\'')"}}) + "' ";
  };
  const TempDirectory output_directory;
  std::string command = "cd " + quote_argument(root_) + "&& TZ=UTC " +
                        quote_argument(std::filesystem::read_symlink("/proc/self/exe").parent_path() / program);
  for (const std::string& arg : args) command += quote_argument(arg);
  command +=
      ">" + quote_argument(output_directory.get_path("out")) + "2>" + quote_argument(output_directory.get_path("err"));
  // NOLINTNEXTLINE(bugprone-command-processor): the shell redirects the output, and every argument is quoted.
  const int status = std::system(command.c_str());
  return {WEXITSTATUS(status), read_file(output_directory.get_path("out")),
          read_file(output_directory.get_path("err"))};
}

}  // namespace tenon::test
