#pragma once

#include "connectors/delta/write/transaction.hpp"

namespace tenon::delta {

/// A condition that must be true for every written row.
struct RowCheck {
  ast::ExprPtr condition;
  std::string error_condition;
  std::string message;
  /// The values of the columns in `condition` follow the message.
  bool shows_values = true;
};

struct RowPreparation {
  /// For MERGE, whose rows have every column: a NULL in an identity column is replaced by a new value.
  bool generates_null_identities = false;
  std::vector<RowCheck> extra_checks{};
};

/// Returns the argument of Transaction::write_files for `rows`, which have some of the table's columns, with their
/// names and types. A missing column is computed if it is generated, numbered if it is an identity, and otherwise gets
/// its default. Evaluating the result throws for a row that violates NOT NULL, an invariant, a CHECK constraint, a CHAR
/// or VARCHAR length, or the expression of a generated column. Write the result before the next call, so that identity
/// values are not repeated.
ast::RelationPtr prepare_rows(Transaction& transaction, const ast::RelationPtr& rows,
                              const RowPreparation& preparation = {});

}  // namespace tenon::delta
