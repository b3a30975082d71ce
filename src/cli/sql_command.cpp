#include <algorithm>
#include <ranges>

#include "api/dataframe_state.hpp"
#include "cli/query_monitor.hpp"
#include "cli/side_outputs.hpp"
#include "commands/variable_commands.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "common/terminal_text.hpp"
#include "connectors/directory/directory_connector.hpp"
#include "plan/script.hpp"
#include "sql/sql.hpp"
#include "sql/variables.hpp"

namespace tenon::cli {
namespace {

bool has_printed_result(const ast::Statement& statement) {
  const auto* script = std::get_if<ast::ScriptPtr>(&statement);
  return script ? (*script)->has_query : !std::holds_alternative<ast::Command>(statement);
}

template <class Kind, class Command>
bool is_command(const ast::Statement& statement) {
  const auto* command = std::get_if<Kind>(&statement);
  return command && std::holds_alternative<Command>(*command);
}

bool is_storage_command(const ast::Statement& statement) {
  return is_command<ast::Command, ast::StorageCommand>(statement);
}

bool has_variables(const std::string& text) { return text.contains("${"); }

/// Applies `statement` to `settings` if it may change how later statements are parsed.
void apply_syntax_settings(const ast::Statement& statement, Settings& settings) {
  const auto* command = std::get_if<ast::Command>(&statement);
  if (const auto* assignment = std::get_if<ast::SetSetting>(command);
      assignment && assignment->key.starts_with("spark.sql."))
    settings.set(assignment->key, assignment->value);
  if (const auto* reset = std::get_if<ast::ResetSetting>(command)) {
    if (!reset->key) settings = Settings();
    if (reset->key && reset->key->starts_with("spark.sql.")) settings.reset(*reset->key);
  }
}

/// Checks the syntax of `statement_texts`, so that an error near the end does not waste the work before it. Returns
/// has_printed_result for each, or nullopt if that depends on the statements before it. A script with no query has
/// the result of its last statement on a stored object.
std::vector<std::optional<bool>> check_statements(const std::vector<std::string>& statement_texts, Settings settings) {
  std::vector<std::optional<bool>> results;
  std::optional<std::size_t> last_storage_index;
  for (const std::string& text : statement_texts) {
    std::optional<bool>& result = results.emplace_back();
    if (has_variables(text)) continue;
    const ast::Statement statement = sql::check_statement_syntax(text, settings);
    if (!std::holds_alternative<ast::ExecuteImmediate>(statement)) result = has_printed_result(statement);
    if (is_storage_command(statement)) last_storage_index = results.size() - 1;
    apply_syntax_settings(statement, settings);
  }
  if (last_storage_index && !std::ranges::contains(results, true)) results[*last_storage_index] = true;
  return results;
}

/// Checks the directories and globs that check_script_inputs cannot distinguish from other strings.
void check_files_read(const DataFrame& result, const OutputOptions& output) {
  if (output.report_path.empty() && output.profile_path.empty()) return;
  transform_up(result.state()->analyzed->plan, [&](const PlanPtr& plan) {
    if (const auto* scan = plan->as<plan::Scan>()) {
      for (const std::string& root : get_root_paths(*scan->table)) check_input_is_not_output(root, output);
    }
    return plan;
  });
}

}  // namespace

void run_sql(const SparkSession& spark, std::string_view script, const OutputOptions& output) {
  check_script_inputs(script, output);
  const std::vector<std::string> statement_texts = sql::split_statements(script);
  if (statement_texts.empty()) throw_error("PARSE_EMPTY_STATEMENT", "There is no statement to run.");
  std::vector<std::optional<bool>> has_result = check_statements(statement_texts, spark.state()->get_settings());
  for (const auto& [text, has_own_result] : std::views::zip(statement_texts, has_result)) {
    if (has_variables(text))
      check_script_inputs(sql::substitute_variables(text, spark.state()->get_settings()), output);
    const ast::Statement statement = prepare_statement(text, {}, *spark.state());
    if (!is_storage_command(statement) || !has_own_result) has_own_result = has_printed_result(statement);
    const auto query_count = output.path.empty() ? 1 : std::ranges::count(has_result, true);
    if (query_count > 1 || (query_count == 0 && !std::ranges::contains(has_result, std::optional<bool>())))
      throw_error("INVALID_OPTIONS", "-o takes the result of exactly one query, and there are {}.", query_count);
    if (QueryContext* query = get_task_context().query)
      query->title = is_command<ast::Command, ast::SetSetting>(statement) ? "SET" : trim_whitespace(text);
    const ScopedQuery scope(spark.state()->get_settings());
    const DataFrame result = run_statement(spark.state(), statement);
    check_files_read(result, output);
    QueryMonitor::clear_progress_bar();
    if (is_command<ast::MetadataCommand, ast::Explain>(statement) && output.path.empty() && output.format != "json") {
      print_output(escape_lines(result.collect()[0].getAs<std::string>(0)));
    } else if (*has_own_result && (std::holds_alternative<ast::RelationPtr>(statement) || !result.columns().empty())) {
      write_output(result, output);
    } else if (is_storage_command(statement) && !result.columns().empty()) {
      // The output file and the reports belong to the query.
      write_output(result, {.path = "",
                            .format = output.format,
                            .max_row_count = output.max_row_count,
                            .disables_truncation = output.disables_truncation});
    }
  }
}

}  // namespace tenon::cli
