#pragma once

#include "commands/session_state.hpp"
#include "plan/ast.hpp"

namespace tenon {

/// Validates the DEFAULT of `column`, if it has one. With `sets_existence_default`, it also records its present value.
void check_column_default(StructField& column, bool sets_existence_default, SessionState& session);

/// Replaces each DEFAULT that is a whole item of the outermost VALUES or SELECT of `query` with the default of the
/// column at its position. Returns `query` if there is none.
ast::RelationPtr replace_default_keywords(const ast::RelationPtr& query, const std::vector<StructField>& columns,
                                          const Settings& settings);

}  // namespace tenon
