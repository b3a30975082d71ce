#pragma once

#include "support/support.hpp"

namespace tenon::test {

/// Runs the `tenon` command in the test's directory.
class Command : public SessionTest {
 protected:
  std::string get_output(const std::vector<std::string>& args) const {
    const ProgramResult result = directory.run_program("tenon", args);
    EXPECT_EQ(result.exit_code, 0) << result.err;
    return result.out;
  }

  std::string get_error(const std::vector<std::string>& args) const {
    const ProgramResult result = directory.run_program("tenon", args);
    EXPECT_NE(result.exit_code, 0);
    EXPECT_EQ(result.out, "");
    return result.err;
  }

  /// In `script`, "$0" is the path of the command.
  ProgramResult run_shell(const std::string& script) const {
    return directory.run_program(
        "/bin/bash", {"-c", script, std::filesystem::read_symlink("/proc/self/exe").replace_filename("tenon")});
  }
};

}  // namespace tenon::test
