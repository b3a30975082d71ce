#pragma once

#include "analyzer/analyzer.hpp"

namespace tenon {

/// Returns null unless `function` calls a user-defined table function.
AnalyzedRelationPtr analyze_user_table_function(const ast::TableFunction& function, const QueryScope& context);

}  // namespace tenon
