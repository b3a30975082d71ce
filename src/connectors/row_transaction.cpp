#include "connectors/row_transaction.hpp"

namespace tenon {

std::int64_t RowChangeSummary::count_rows(RowAction action, std::optional<MatchKind> match_kind) const {
  std::int64_t row_count = 0;
  for (const Clause& clause : clauses) {
    if (clause.action == action && (!match_kind || clause.match_kind == match_kind)) row_count += clause.row_count;
  }
  return row_count;
}

}  // namespace tenon
