#pragma once

#include "commands/session_state.hpp"
#include "plan/statement.hpp"
#include "tenon/dataframe.hpp"

namespace tenon {

struct DataFrame::State {
  /// Returns the query that an action runs, which reads the caches that exist now.
  Query get_query() const { return use_cached_results(analyzed->to_query()); }

  const SessionPtr session;
  const AnalyzedRelationPtr analyzed;
};

DataFrame make_dataframe(const SessionPtr& session, const ast::RelationPtr& relation);
/// For a relation that needs no analysis.
DataFrame make_dataframe(const SessionPtr& session, AnalyzedRelationPtr analyzed);
DataFrame make_table_dataframe(const SessionPtr& session, TableProviderPtr table);
DataFrame make_local_dataframe(const SessionPtr& session, const std::vector<Row>& rows, const StructType& schema);

ast::Exprs to_ast_exprs(const Columns& columns);
/// Returns a reference to each column that is unambiguous even if names are duplicated.
std::vector<Column> get_columns_by_position(const DataFrame& dataframe);
DataFrame apply_relation(const DataFrame& input, ast::Relation::Node node);
ast::RelationPtr get_relation(const DataFrame& dataframe);

// The parts of DataFrame methods that other front ends use too.

/// `name` is parsed as a SQL identifier.
void create_dataframe_view(const DataFrame& dataframe, std::string_view name, CreateMode mode, bool is_global = false);
/// `row_offset` is relative to the current row, or is a constant of Window.
ast::FrameBound make_frame_bound(std::int64_t row_offset);
/// Returns `keys` and then `aggregates` for each group, whatever spark.sql.retainGroupColumns says.
DataFrame aggregate_by(const DataFrame& input, const Columns& keys, const Columns& aggregates);
/// Returns the distinct values of `column`, sorted.
Columns collect_pivot_values(const DataFrame& dataframe, const Column& column);
/// Keeps the rows whose uniform random number is in [lower, upper).
DataFrame sample_range(const DataFrame& dataframe, double lower, double upper, std::optional<std::int64_t> seed);
/// Sorts within partitions, so that samples with the same seed see the rows in the same order.
DataFrame sort_deterministically(const DataFrame& dataframe);
/// Returns one row per distinct key: the key as a struct, and for each input an array of its rows with that key.
DataFrame cogroup_by_key(const std::vector<std::pair<DataFrame, Columns>>& inputs);
/// Spark's joinWith, which returns each side as one column.
DataFrame join_with(const DataFrame& left, const DataFrame& right, const ast::Join& join,
                    std::pair<bool, bool> are_structs);

/// Runs a command at once. A query is only analyzed.
DataFrame run_statement(const SessionPtr& session, const ast::Statement& statement);

}  // namespace tenon
