#pragma once

#include "analyzer/scope.hpp"
#include "catalog/session_catalog.hpp"

namespace tenon {

/// The session services that the analysis of one statement needs.
struct AnalysisContext {
  const SessionCatalog& catalog;
  std::function<TableProviderPtr(Recursion)> make_recursive_table;
  std::function<TableProviderPtr(Query, Settings)> make_cached_table;
  std::function<void(const std::string&)> warn;
  std::function<bool(const TableProvider&)> uses_lossless_defaults;
  /// The innermost scope of the script that has the statement. Null for the session's variables.
  const VariableScope* variables = nullptr;
  /// While a persistent object is being defined: "VIEW" or "FUNCTION", and its quoted name. A reference to a temporary
  /// object is then an error.
  std::optional<std::pair<std::string, std::string>> persistent_object{};
  /// Set when the statement names a table or a view of the catalog.
  mutable bool reads_catalog = false;
  /// A table that the statement names twice is one snapshot, whose schema is inferred once.
  mutable std::map<TableIdentifier, TableProviderPtr> resolved_tables{};
};

/// Resolves names and types in one bottom-up pass.
AnalyzedRelationPtr analyze(const ast::RelationPtr& relation, const AnalysisContext& analysis_context,
                            const Settings& settings);
/// Returns `relation` over rows that are computed once, when they are first read.
AnalyzedRelationPtr make_cached_relation(const AnalyzedRelationPtr& relation, const AnalysisContext& analysis_context,
                                         const Settings& settings);

Kernel make_udf_kernel(const std::shared_ptr<const ast::UserFunction>& function, const Settings& settings);

/// Returns the names of the built-in functions of every kind, in no particular order.
std::vector<std::string> list_built_in_function_names();
/// Validates the definition of `function`, and returns it with the members that are inferred from its body.
SqlFunctionDefinition analyze_sql_function(SqlFunctionDefinition function, const AnalysisContext& analysis_context);
/// Returns the SQL function that a call of `name` means. Returns null if there is none, or if a built-in function takes
/// precedence over it.
SqlFunctionPtr find_sql_function(const std::string& name, const AnalysisContext& analysis_context,
                                 const Settings& settings);
bool is_built_in_function(const std::string& name);
/// Returns false once the cache entry of `view` has been dropped, as it is with a table that the view reads.
bool has_active_cache(const View& view);
/// Throws if `view` would be defined in terms of itself, through other views.
AnalyzedRelationPtr analyze_view(const View& view, const AnalysisContext& analysis_context);

}  // namespace tenon
