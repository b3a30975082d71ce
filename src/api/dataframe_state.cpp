#include "api/dataframe_state.hpp"

#include "commands/script_interpreter.hpp"
#include "commands/statement_results.hpp"
#include "commands/variable_commands.hpp"
#include "vector/row_conversion.hpp"

namespace tenon {

DataFrame make_dataframe(const SessionPtr& session, AnalyzedRelationPtr analyzed) {
  return DataFrame(std::make_shared<DataFrame::State>(session, std::move(analyzed)));
}

DataFrame make_dataframe(const SessionPtr& session, const ast::RelationPtr& relation) {
  return make_dataframe(session, session->analyze(relation));
}

DataFrame make_table_dataframe(const SessionPtr& session, TableProviderPtr table) {
  return make_dataframe(session, ast::make_relation(ast::Source{std::move(table)}));
}

DataFrame make_local_dataframe(const SessionPtr& session, const std::vector<Row>& rows, const StructType& schema) {
  return make_table_dataframe(session, make_memory_table(schema, {rows_to_batch(rows, schema)}));
}

ast::RelationPtr get_relation(const DataFrame& dataframe) {
  return ast::make_relation(ast::Resolved{dataframe.state()->analyzed});
}

DataFrame apply_relation(const DataFrame& input, ast::Relation::Node node) {
  return make_dataframe(input.state()->session, ast::make_relation(std::move(node), {get_relation(input)}));
}

std::vector<Column> get_columns_by_position(const DataFrame& dataframe) {
  std::vector<Column> columns;
  for (const NamePtr& visible_column : dataframe.state()->analyzed->visible)
    columns.emplace_back(
        ast::make_expr(ast::Name{{visible_column->name}, dataframe.state()->analyzed, columns.size()}));
  return columns;
}

ast::Exprs to_ast_exprs(const Columns& columns) {
  ast::Exprs exprs;
  for (const Column& column : columns.columns) exprs.push_back(column.tree());
  return exprs;
}

DataFrame run_statement(const SessionPtr& session, const ast::Statement& statement) {
  if (const auto* query = std::get_if<ast::RelationPtr>(&statement)) return make_dataframe(session, *query);
  if (const auto* execute = std::get_if<ast::ExecuteImmediate>(&statement))
    return run_statement(session, expand_execute_immediate(*execute, StatementScope(*session)));
  if (const auto* script = std::get_if<ast::ScriptPtr>(&statement))
    return make_table_dataframe(session, run_script(**script, *session));
  const auto* command = std::get_if<ast::Command>(&statement);
  const StatementResult result = command ? execute_statement(*command, *session)
                                         : execute_statement(std::get<ast::MetadataCommand>(statement), *session);
  return make_local_dataframe(session, result.rows, result.schema);
}

}  // namespace tenon
