#pragma once

#include "analyzer/resolver.hpp"
#include "plan/table_reference.hpp"

// Resolves the names of tables, views and SQL functions through the session's catalog.
namespace tenon {

AnalyzedRelationPtr analyze_table_reference(const ast::TableReference& table, const QueryScope& context);
/// As find_sql_function, in the scope of a query.
SqlFunctionPtr resolve_sql_function(const std::string& name, const QueryScope& context);
/// Returns nullopt unless `name` is a built-in function whose value depends on the current database.
std::optional<ResolvedExpr> resolve_current_database_call(const std::string& name, const QueryScope& context);
/// Throws if a persistent object is being defined. `kind`, such as "VIEW", is that of the temporary object `name`.
void check_temporary_reference(std::string_view kind, const ast::Names& name, const QueryScope& context);

}  // namespace tenon
