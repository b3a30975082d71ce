#include <absl/functional/overload.h>
#include <fmt/format.h>

#include "commands/run_query.hpp"
#include "commands/table_commands.hpp"

namespace tenon {
namespace {

struct NamedWrite {
  std::string title;
  PreparedWrite write;
};

NamedWrite prepare_named_write(const ast::Insert& insert, const StatementScope& scope) {
  const std::string_view action = insert.mode == ast::Insert::Mode::Append ? "InsertInto" : "InsertOverwrite";
  return {fmt::format("{} {}", action, insert.identifier.to_string()), prepare_insert(insert, WriteOrigin::Sql, scope)};
}

NamedWrite prepare_named_write(const ast::InsertDirectory& insert, const StatementScope& scope) {
  return {"InsertOverwriteDirectory " + insert.format, prepare_insert(insert, scope)};
}

/// Every query is analyzed before the first write, so none reads the rows that another inserts.
std::vector<NamedWrite> prepare_writes(const ast::TableCommand& command, const StatementScope& scope) {
  std::vector<NamedWrite> writes;
  const auto add_write = [&](const auto& insert) { writes.push_back(prepare_named_write(insert, scope)); };
  if (const auto* insert = std::get_if<ast::Insert>(&command.node)) add_write(*insert);
  if (const auto* insert = std::get_if<ast::InsertDirectory>(&command.node)) add_write(*insert);
  if (const auto* multiple = std::get_if<ast::MultiInsert>(&command.node)) {
    for (const auto& insert : multiple->inserts) std::visit(add_write, insert);
  }
  return writes;
}

std::string explain_table_command(const ast::TableCommand& command, const StatementScope& scope) {
  // In the order of TableCommand::node.
  static constexpr std::string_view kNames[] = {
      "CreateTable",   "AlterTable",     "Insert",         "InsertDirectory", "MultiInsert",
      "TruncateTable", "AddPartitions",  "DropPartitions", "RenamePartition", "SetPartitionLocation",
      "RepairTable",   "ShowPartitions", "AnalyzeTable",   "AnalyzeTables"};
  static_assert(std::size(kNames) == std::variant_size_v<decltype(command.node)>);
  const auto explain_rows = [&](const AnalyzedRelationPtr& rows) {
    return explain_result(use_cached_results(rows->to_query()), scope.session.get_settings());
  };
  std::string text;
  for (const auto& [title, write] : prepare_writes(command, scope)) text += title + "\n" + explain_rows(write.rows);
  if (!text.empty()) return text;
  text = kNames[command.node.index()];
  std::visit(
      [&](const auto& statement) {
        if constexpr (requires { statement.identifier; }) text += " " + statement.identifier.to_string();
      },
      command.node);
  const auto* create = std::get_if<ast::CreateTable>(&command.node);
  return text + "\n" + (create && create->query ? explain_rows(analyze_query(create->query, scope)) : "");
}

}  // namespace

StatementResult execute_table_command(const ast::TableCommand& command, const StatementScope& scope) {
  if (command.is_explained)
    return {.schema = StructType().add("plan", StringType), .rows = {Row{explain_table_command(command, scope)}}};
  StatementResult result;
  const auto run_writes = [&] {
    for (const NamedWrite& named : prepare_writes(command, scope)) named.write.run();
  };
  std::visit(absl::Overload{
                 [&](const ast::CreateTable& create) { create_table(create, {}, scope); },
                 [&](const ast::Insert&) { run_writes(); },
                 [&](const ast::InsertDirectory&) { run_writes(); },
                 [&](const ast::MultiInsert&) { run_writes(); },
                 [&](const ast::ShowPartitions& show) { result = execute_command(show, scope.session); },
                 [&](const auto& statement) { execute_command(statement, scope.session); },
             },
             command.node);
  return result;
}

StatementResult execute_statement(const ast::TableCommand& command, SessionState& session) {
  return execute_table_command(command, StatementScope(session));
}

}  // namespace tenon
