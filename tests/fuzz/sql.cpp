#include "sql/sql.hpp"

#include "analyzer/analyze.hpp"
#include "commands/session_state.hpp"
#include "common/errors.hpp"

// Parses and analyzes the input, with file access disabled.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tenon;
  static const Settings settings;
  static const SessionCatalog catalog;
  AnalysisContext context = make_analysis_context(catalog);
  context.warn = [](const std::string&) {};
  try {
    for (const std::string& text : sql::split_statements({reinterpret_cast<const char*>(data), size})) {
      const ast::Statement statement = sql::parse_statement(text);
      if (const auto* query = std::get_if<ast::RelationPtr>(&statement)) analyze(*query, context, settings);
    }
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
