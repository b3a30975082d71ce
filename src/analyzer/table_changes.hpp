#pragma once

#include "analyzer/analyzer.hpp"

namespace tenon {

/// Returns null unless `call` is of `table_changes` or `table_changes_by_path`.
AnalyzedRelationPtr analyze_table_changes(const ast::Expr& call, const QueryScope& context);

}  // namespace tenon
