#include "join_report/report_query_runner.hpp"

#include "analyzer/analyze.hpp"
#include "execution/execute.hpp"
#include "execution/spill/materialized_rows.hpp"
#include "sql/sql.hpp"
#include "vector/row_conversion.hpp"

namespace tenon {
namespace {

void add_view(SessionCatalog& catalog, const std::string& name, TableProviderPtr rows, const Settings& settings) {
  const TableIdentifier identifier{.name = name};
  const View view{
      .identifier = identifier, .definition = ast::make_relation(ast::Source{std::move(rows)}), .settings = settings};
  catalog.create_table(identifier, view, CreateMode::ErrorIfExists, settings);
}

}  // namespace

ReportQueryRunner::ReportQueryRunner(TableProviderPtr match_counts, Settings settings)
    : settings_(std::move(settings)) {
  add_view(catalog_, "match_counts", std::move(match_counts), settings_);
}

void ReportQueryRunner::create_table_as(const std::string& name, std::string_view query) {
  const Query analyzed = analyze_sql(query);
  add_view(catalog_, name, make_spillable_table(analyzed.schema, materialize_query(analyzed, settings_)), settings_);
}

void ReportQueryRunner::add_function(const std::string& name, SessionCatalog::FunctionPtr function) {
  catalog_.add_function(name, std::move(function));
}

std::vector<Row> ReportQueryRunner::collect(std::string_view query) const {
  std::vector<Row> rows;
  for (const Batch& batch : collect_query(analyze_sql(query), settings_)) {
    for (std::size_t row = 0; row < batch.row_count; ++row) rows.push_back(get_row(batch, row));
  }
  return rows;
}

Query ReportQueryRunner::analyze_sql(std::string_view query) const {
  // These queries read no file, and have no recursion and no long chain of self-joins, so they need no other service.
  const AnalysisContext context{.catalog = catalog_,
                                .uses_lossless_defaults = [](const TableProvider&) { return false; }};
  return analyze(std::get<ast::RelationPtr>(sql::parse_statement(query)), context, settings_)->to_query();
}

}  // namespace tenon
