#pragma once

#include "analyzer/resolver.hpp"

// `window`, `session_window` and `window_time` add a column to the input of their clause, and the first two also drop
// or repeat its rows.
namespace tenon {

/// The metadata keys that mark a column as the result of `window` or `session_window`.
inline constexpr std::string_view kTimeWindowKey = "spark.timeWindow";
inline constexpr std::string_view kSessionWindowKey = "spark.sessionWindow";

// time_window_calls.cpp
/// A clause whose calls are replaced by references to the columns that were added to its input.
template <class Clause>
struct WindowedClause {
  Clause clause;
  AnalyzedRelationPtr input;
};
/// Returns nullopt if `clause`, which is an ast::Select, an ast::Filter or an ast::Sort, has no such call.
template <class Clause>
std::optional<WindowedClause<Clause>> extract_time_windows(const Clause& clause, const AnalyzedRelationPtr& input,
                                                           const QueryScope& context);

// time_windows.cpp
/// The column of one call, and the nodes that compute it from the input of its clause.
struct TimeWindowColumn {
  NamePtr name;
  PendingNodes nodes;
};
TimeWindowColumn bind_time_window(const std::string& function, const std::vector<ResolvedExpr>& args,
                                  const Settings& settings);

// time_window_grouping.cpp
/// `aggregation` groups the rows of `input`. Returns a plan with its output columns that merges overlapping sessions if
/// a key is a session window, and that groups a time window by its index.
PlanPtr group_by_time_windows(const PlanPtr& aggregation, const AnalyzedRelation& input, const Settings& settings);

}  // namespace tenon
