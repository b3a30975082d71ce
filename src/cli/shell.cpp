#include <absl/cleanup/cleanup.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <editline/readline.h>
#include <fmt/format.h>
#include <algorithm>
#include <chrono>
#include <clocale>
#include <csignal>
#include <cstring>
#include "api/dataframe_state.hpp"
#include "cli/query_monitor.hpp"
#include "cli/side_outputs.hpp"
#include "common/redaction.hpp"
#include "common/strings.hpp"
#include "common/terminal_text.hpp"
#include "sql/sql.hpp"

namespace tenon::cli {
namespace {

/// The line editor's callbacks take no context.
const SparkSession* completion_session = nullptr;
volatile std::sig_atomic_t interrupted = 0;

std::vector<std::string> list_completion_words(const SparkSession& spark) {
  std::vector<std::string> words = absl::StrSplit(
      "ANTI BETWEEN CACHE CASE CAST CREATE CROSS DESCRIBE DISTINCT DROP ELSE EXCEPT EXISTS EXPLAIN FROM FULL FUNCTIONS "
      "GROUP HAVING INNER INTERSECT JOIN "
      "LATERAL LEFT LIKE LIMIT NATURAL NULL ORDER OVER PARTITION PIVOT RECURSIVE REPLACE RIGHT SELECT SEMI SHOW TABLE "
      "TABLES TEMPORARY THEN UNION UNPIVOT USING VALUES VIEW WHEN WHERE WITH",
      ' ');
  for (const Row& function : spark.sql("SHOW FUNCTIONS").collect()) words.push_back(function.getAs<std::string>(0));
  for (const Row& view : spark.sql("SHOW TABLES").collect()) {
    const std::string name = words.emplace_back(view.getAs<std::string>(1));
    try {
      std::ranges::move(spark.table(quote_identifier(name)).columns(), std::back_inserter(words));
    } catch (const Error&) {
      // Skip a view whose files no longer exist.
      continue;
    }
  }
  return words;
}

char* get_next_completion(const char* prefix, int match_index) {
  static std::vector<std::string> words;
  if (match_index == 0) {
    words = list_completion_words(*completion_session);
    std::erase_if(words, [&](const std::string& word) {
      return !absl::StartsWithIgnoreCase(word, prefix) || word != escape_control_characters(word);
    });
  }
  return match_index < std::ssize(words) ? strdup(words[static_cast<std::size_t>(match_index)].c_str()) : nullptr;
}

/// Inside quotes, the editor completes file names itself.
char** find_completions(const char* prefix, int start, int) {
  rl_attempted_completion_over = std::count(rl_line_buffer, rl_line_buffer + start, '\'') % 2 == 0;
  return rl_attempted_completion_over ? rl_completion_matches(prefix, get_next_completion) : nullptr;
}

/// Reads lines up to the end of a statement. Ctrl-C discards the pending input. Returns nullopt at the end of input.
std::optional<std::string> read_statements() {
  struct sigaction on_interrupt{};
  on_interrupt.sa_handler = [](int) { interrupted = 1; };
  struct sigaction previous_action{};
  sigaction(SIGINT, &on_interrupt, &previous_action);
  const absl::Cleanup restore_handler = [&] { sigaction(SIGINT, &previous_action, nullptr); };

  std::string text;
  while (!sql::ends_with_complete_statement(text)) {
    interrupted = 0;
    const std::unique_ptr<char, decltype(&std::free)> line(readline(text.empty() ? "tenon> " : "     > "), std::free);
    if (!line) fmt::print("\n");
    if (!line && !interrupted) return std::nullopt;
    const std::string word = to_ascii_lower(trim_whitespace(absl::StripSuffix(line ? line.get() : "", ";")));
    if (text.empty() && (word == "exit" || word == "quit")) return std::nullopt;
    if (!line) text.clear();
    if (line && !(text.empty() && word.empty())) text.append(line.get()).append("\n");
  }
  return text;
}

}  // namespace

void run_shell(const SparkSession& spark, const OutputOptions& output, QueryLog* log) {
  const char* home = std::getenv("HOME");
  const std::string history_path = home ? std::string(home) + "/.tenon_history" : "";
  std::setlocale(LC_CTYPE, "");
  completion_session = &spark;
  rl_attempted_completion_function = find_completions;
  rl_completer_word_break_characters = const_cast<char*>(" \t\n\"'`(),=<>+*;");
  stifle_history(1000);
  read_history(history_path.c_str());
  fmt::println("End each statement with a semicolon. Tab completes, and Ctrl-D leaves.");

  while (const std::optional<std::string> text = read_statements()) {
    add_history(Redactor(spark.state()->get_settings()).redact_sql(trim_whitespace(*text)).c_str());
    write_history(history_path.c_str());
    const auto start = std::chrono::steady_clock::now();
    try {
      const QueryMonitor monitor(log, *text, true, false);
      run_sql(spark, *text, output);
      fmt::println("Time: {:.3f} s", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    } catch (const Error& error) {
      // Leaving the shell normally would write the profile.
      if (is_side_output_conflict(error)) throw;
      print_message(error.what());
    } catch (const std::exception& error) {
      print_message(error.what());
    }
  }
}

}  // namespace tenon::cli
