#include "api/dataframe_state.hpp"
#include "commands/statement_results.hpp"
#include "plan/row_command.hpp"
#include "sql/sql.hpp"
#include "tenon/merge.hpp"

namespace tenon {

struct MergeIntoWriter::State {
  SessionPtr session;
  ast::MergeInto merge;
};

namespace {

using MergeAction = ast::MergeClause::Action;
using MergeClauseList = std::vector<ast::MergeClause> ast::MergeInto::*;

ast::MergeClause make_merge_clause(MergeAction action, const MergeIntoWriter::Assignments& assignments = {}) {
  ast::MergeClause clause{.action = action};
  for (const auto& [name, value] : assignments)
    clause.assignments.push_back({sql::parse_column_name(name), value.tree()});
  return clause;
}

MergeIntoWriter add_merge_clause(MergeIntoWriter::State state, MergeClauseList list,
                                 const std::optional<Column>& condition, ast::MergeClause clause) {
  if (condition) clause.condition = condition->tree();
  (state.merge.*list).push_back(std::move(clause));
  return MergeIntoWriter(std::make_shared<const MergeIntoWriter::State>(std::move(state)));
}

}  // namespace

MergeIntoWriter DataFrame::mergeInto(std::string_view table, const Column& condition) const {
  const ast::MergeInto merge{
      .target = ast::make_relation(ast::TableName{sql::parse_table_identifier(table).to_parts()}),
      .source = get_relation(*this),
      .condition = condition.tree()};
  return MergeIntoWriter(std::make_shared<const MergeIntoWriter::State>(state()->session, merge));
}

MergeIntoWriter::WhenMatched MergeIntoWriter::whenMatched(const std::optional<Column>& condition) const {
  return {state_, condition};
}

MergeIntoWriter::WhenNotMatched MergeIntoWriter::whenNotMatched(const std::optional<Column>& condition) const {
  return {state_, condition};
}

MergeIntoWriter::WhenNotMatchedBySource MergeIntoWriter::whenNotMatchedBySource(
    const std::optional<Column>& condition) const {
  return {state_, condition};
}

MergeIntoWriter MergeIntoWriter::withSchemaEvolution() const {
  const auto state = std::make_shared<State>(*state_);
  state->merge.evolves_schema = true;
  return MergeIntoWriter(state);
}

void MergeIntoWriter::merge() const { execute_statement(ast::RowCommand{state_->merge}, *state_->session); }

MergeIntoWriter MergeIntoWriter::WhenMatched::updateAll() const {
  return add_merge_clause(*state, &ast::MergeInto::matched_clauses, condition,
                          {.action = MergeAction::Update, .is_star = true});
}

MergeIntoWriter MergeIntoWriter::WhenMatched::update(const Assignments& assignments) const {
  return add_merge_clause(*state, &ast::MergeInto::matched_clauses, condition,
                          make_merge_clause(MergeAction::Update, assignments));
}

MergeIntoWriter MergeIntoWriter::WhenMatched::remove() const {
  return add_merge_clause(*state, &ast::MergeInto::matched_clauses, condition, make_merge_clause(MergeAction::Delete));
}

MergeIntoWriter MergeIntoWriter::WhenNotMatched::insertAll() const {
  return add_merge_clause(*state, &ast::MergeInto::not_matched_clauses, condition,
                          {.action = MergeAction::Insert, .is_star = true});
}

MergeIntoWriter MergeIntoWriter::WhenNotMatched::insert(const Assignments& assignments) const {
  return add_merge_clause(*state, &ast::MergeInto::not_matched_clauses, condition,
                          make_merge_clause(MergeAction::Insert, assignments));
}

MergeIntoWriter MergeIntoWriter::WhenNotMatchedBySource::update(const Assignments& assignments) const {
  return add_merge_clause(*state, &ast::MergeInto::not_matched_by_source_clauses, condition,
                          make_merge_clause(MergeAction::Update, assignments));
}

MergeIntoWriter MergeIntoWriter::WhenNotMatchedBySource::remove() const {
  return add_merge_clause(*state, &ast::MergeInto::not_matched_by_source_clauses, condition,
                          make_merge_clause(MergeAction::Delete));
}

}  // namespace tenon
