#include <poll.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>
#include <csignal>
#include "support/support.hpp"

namespace tenon::test {
namespace {

/// `tenon sql` on a pseudo-terminal.
class Shell {
 public:
  explicit Shell(const std::string& home_directory) {
    const std::string program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("tenon");
    const std::string variable = "HOME=" + home_directory;
    const char* environment[] = {variable.c_str(), "TERM=dumb", nullptr};
    winsize size{.ws_row = 50, .ws_col = 200};
    process_ = forkpty(&terminal_, nullptr, nullptr, &size);
    if (process_ == 0) {
      // Tests that run in the background inherit an ignored Ctrl-C.
      std::signal(SIGINT, SIG_DFL);
      _exit(execle(program.c_str(), "tenon", "sql", nullptr, environment));
    }

    read_until("tenon> ");
  }
  Shell(const Shell&) = delete;
  Shell& operator=(const Shell&) = delete;
  ~Shell() {
    close(terminal_);
    waitpid(process_, nullptr, 0);
  }

  /// Writes `input` and returns the output up to `terminator`.
  std::string send_input(std::string_view input, std::string_view terminator = "\ntenon> ") {
    EXPECT_EQ(write(terminal_, input.data(), input.size()), std::ssize(input));
    return read_until(terminator);
  }

 private:
  std::string read_until(std::string_view terminator) const {
    std::string output;
    pollfd poll_request{terminal_, POLLIN, 0};
    for (char character = 0;
         !output.ends_with(terminator) && poll(&poll_request, 1, 20'000) > 0 && read(terminal_, &character, 1) == 1;)
      output += character;
    // The line editor prints its prompt before it switches the terminal to raw mode.
    termios mode{};
    for (int attempt_count = 0; terminator.ends_with("> ") && attempt_count < 2000 &&
                                tcgetattr(terminal_, &mode) == 0 && (mode.c_lflag & ICANON);
         ++attempt_count)
      usleep(1000);
    return output;
  }

  int terminal_ = -1;
  pid_t process_;
};

TEST(Shell, SupportsTimingCompletionAndHistory) {
  const TempDirectory home_directory;
  {
    Shell shell(home_directory.get_path());
    EXPECT_TRUE(contains_all(shell.send_input("CREATE TEMP VIEW zebras AS SELECT 6 * 7 AS answer;\n"), {"Time: "}));
    EXPECT_TRUE(contains_all(shell.send_input("SELECT nothing;\n"), {"UNRESOLVED_COLUMN"}));
    EXPECT_TRUE(contains_all(shell.send_input("SELECT answ\t FROM zeb\t;\n"), {"|    42|"}));
    EXPECT_TRUE(contains_all(shell.send_input("SELECT 'a;' ||\n'b' AS c;\n"), {"|a;b|"}));
  }
  // Ctrl-P recalls the previous line.
  EXPECT_TRUE(contains_all(Shell(home_directory.get_path()).send_input("\x10\n"), {"|a;b|"}));
}

TEST(Shell, ReadsScriptUpToItsEnd) {
  const TempDirectory home_directory;
  Shell shell(home_directory.get_path());
  EXPECT_TRUE(contains_all(shell.send_input("BEGIN\nDECLARE x = 6;\nSELECT x * 7;\nEND;\n"), {"42|"}));
}

TEST(Shell, ShowsProgressAndContinuesAfterInterrupt) {
  const TempDirectory home_directory;
  Shell shell(home_directory.get_path());
  EXPECT_TRUE(contains_all(shell.send_input("SELECT max(hash(id)) FROM range(1000000000000);\n", "%"), {"]   0%"}));
  EXPECT_TRUE(contains_all(shell.send_input("\x03"), {"OPERATION_CANCELED"}));
  EXPECT_TRUE(contains_all(shell.send_input("SELECT 6 * 7;\n"), {"42|"}));
}

}  // namespace
}  // namespace tenon::test
