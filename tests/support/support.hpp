#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <tenon/tenon.hpp>

namespace tenon::test {

/// One string per row: its values cast to STRING and joined by commas. NULL is "NULL".
using Lines = std::vector<std::string>;

Lines collect_lines(const DataFrame& dataframe);
Lines sort_lines(Lines lines);
/// Runs `action` and returns the message of the Error that it throws, or "no error".
std::string get_error_message(const std::function<void()>& action);
testing::AssertionResult contains_all(const std::string& text, const std::vector<std::string>& substrings);

/// Returns a session in UTC. A small `batch_rows` makes small inputs take the code paths of large ones.
SparkSession make_session(int thread_count = 2, int batch_rows = 4096);

/// Returns the directory of reference results in TENON_SHARED, or an empty path.
std::filesystem::path get_shared_directory();
std::filesystem::path get_directory_from_env(const char* variable);
std::string read_file(const std::filesystem::path& path);

struct ProgramResult {
  int exit_code;
  std::string out;
  std::string err;
};

/// A temporary directory, removed recursively on destruction.
class TempDirectory {
 public:
  TempDirectory();
  ~TempDirectory();
  TempDirectory(const TempDirectory&) = delete;
  TempDirectory& operator=(const TempDirectory&) = delete;

  std::string get_path(const std::string& name = "") const { return root_ / name; }
  /// Returns the file's path.
  std::string write_file(const std::string& name, std::string_view content) const;
  /// Returns the sorted file names in the subdirectory `name`.
  Lines list_files(const std::string& name = "") const;
  /// Runs `program` from the build's bin directory, with this directory as the working directory.
  ProgramResult run_program(const std::string& program, const std::vector<std::string>& args = {}) const;

 private:
  std::filesystem::path root_;
};

/// A fixture with a session and a temporary directory.
class SessionTest : public testing::Test {
 protected:
  Lines run_query(const std::string& sql) const { return collect_lines(spark.sql(sql)); }
  std::string get_query_error(const std::string& sql) const {
    return get_error_message([&] { run_query(sql); });
  }

  SparkSession spark = make_session();
  TempDirectory directory;
};

}  // namespace tenon::test
