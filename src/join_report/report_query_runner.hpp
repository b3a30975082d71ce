#pragma once

#include "catalog/session_catalog.hpp"
#include "plan/plan.hpp"
#include "tenon/value.hpp"

namespace tenon {

/// Runs the small SQL queries that summarize stored match counts. They run in this process, in a private catalog.
class ReportQueryRunner {
 public:
  /// `match_counts` becomes the table of that name.
  ReportQueryRunner(TableProviderPtr match_counts, Settings settings);

  /// Executes `query`, and stores its rows as the table `name`.
  void create_table_as(const std::string& name, std::string_view query);
  void add_function(const std::string& name, SessionCatalog::FunctionPtr function);
  std::vector<Row> collect(std::string_view query) const;

 private:
  Query analyze_sql(std::string_view query) const;

  Settings settings_;
  SessionCatalog catalog_;
};

}  // namespace tenon
