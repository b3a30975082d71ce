#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "plan/statement.hpp"

// MERGE, UPDATE and DELETE. A `target` reads one whole table: it is a TableName, a temporary view of one or a DataFrame
// of one, with or without a SubqueryAlias.
namespace tenon::ast {

struct ColumnAssignment {
  /// A Name: a column of the target, or a field in one.
  ExprPtr column;
  /// The Name `DEFAULT` is the column's default value, unless it resolves to a column.
  ExprPtr value;
};

struct MergeClause {
  enum class Action : std::uint8_t { Delete, Update, Insert };

  Action action;
  /// Null if the clause has none.
  ExprPtr condition{};
  std::vector<ColumnAssignment> assignments{};
  /// UPDATE SET * or INSERT *.
  bool is_star = false;
};

struct MergeInto {
  RelationPtr target{};
  RelationPtr source{};
  ExprPtr condition{};
  /// In each list, a row takes the first clause whose condition it satisfies.
  std::vector<MergeClause> matched_clauses{};
  std::vector<MergeClause> not_matched_clauses{};
  std::vector<MergeClause> not_matched_by_source_clauses{};
  /// WITH SCHEMA EVOLUTION.
  bool evolves_schema = false;
};

struct UpdateRows {
  RelationPtr target{};
  std::vector<ColumnAssignment> assignments{};
  /// Null for all rows.
  ExprPtr condition{};
};

struct DeleteRows {
  RelationPtr target{};
  /// Null for all rows.
  ExprPtr condition{};
};

struct RowCommand {
  std::variant<MergeInto, UpdateRows, DeleteRows> node;
  /// The WITH clause before the statement.
  std::optional<With> common_tables{};
  /// If set, the statement is only explained, and the table does not change.
  std::optional<Explain::Mode> explain_mode{};
};

}  // namespace tenon::ast
