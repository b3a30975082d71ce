#include "common/number_parsing.hpp"
#include "plan/maintenance_command.hpp"
#include "sql/parser.hpp"

namespace tenon::sql {

/// Parses Delta Lake's own statements.
class MaintenanceParser {
 public:
  explicit MaintenanceParser(Parser& parser) : parser_(parser) {}

  std::optional<ast::MaintenanceCommand> parse_command() {
    using Command = ast::MaintenanceCommand;
    if (parser_.accept("OPTIMIZE")) return Command{parse_optimize()};
    if (parser_.accept_all({"REORG", "TABLE"})) return Command{parse_reorg()};
    if (parser_.accept("VACUUM")) return Command{parse_vacuum()};
    if (parser_.accept("RESTORE")) return Command{parse_restore()};
    if (parser_.accept_all({"CONVERT", "TO", "DELTA"})) return Command{parse_convert()};
    if (parser_.accept("GENERATE")) return Command{parse_generate()};
    if (accept_describe("HISTORY")) return Command{parse_history()};
    if (accept_describe("DETAIL")) return Command{ast::DescribeDetail{parse_name_or_path()}};
    if (is_at_clone()) return Command{parse_clone()};
    return std::nullopt;
  }

 private:
  /// With no table after it, `keyword` is itself the name of a table.
  bool accept_describe(std::string_view keyword) {
    if (!parser_.is_at_name(2) && parser_.peek(2).kind != Token::Kind::String) return false;
    return parser_.accept_all({"DESCRIBE", keyword}) || parser_.accept_all({"DESC", keyword});
  }

  TableIdentifier parse_name_or_path() {
    if (!parser_.is_at_string_literal()) return parser_.parse_table_identifier();
    return {.namespace_parts = {kDetectedFormatNamespace}, .name = parser_.parse_string_literal()};
  }

  std::vector<ast::PartitionFilter> parse_where_clause() {
    if (!parser_.accept("WHERE")) return {};
    const Token& start = parser_.peek();
    ast::ExprPtr condition = parser_.parse_expression();
    return {{.condition = std::move(condition), .text = std::string(parser_.get_text_since(start))}};
  }

  ast::OptimizeTable parse_optimize() {
    ast::OptimizeTable command{.table = parse_name_or_path()};
    command.is_full = parser_.accept("FULL");
    command.filters = parse_where_clause();
    if (!parser_.accept_all({"ZORDER", "BY"})) return command;
    const bool is_parenthesized = parser_.accept("(");
    command.zorder_columns = parser_.parse_comma_separated(&Parser::parse_qualified_name);
    if (is_parenthesized) parser_.expect(")");
    return command;
  }

  ast::OptimizeTable parse_reorg() {
    ast::OptimizeTable command{.table = parse_name_or_path(), .filters = parse_where_clause(), .is_purge = true};
    parser_.expect("APPLY");
    parser_.expect("(");
    if (parser_.is_at("UPGRADE")) parser_.throw_unsupported_statement(parser_.peek());
    parser_.expect("PURGE");
    parser_.expect(")");
    return command;
  }

  double parse_hours() {
    const bool is_negative = parser_.accept("-");
    const bool is_number = parser_.peek().kind == Token::Kind::Number;
    const std::optional<double> hours = is_number ? parse_floating<double>(parser_.peek().text) : std::nullopt;
    if (!hours) parser_.throw_syntax_error("a number of hours");
    parser_.advance();
    parser_.expect("HOURS");
    return is_negative ? -*hours : *hours;
  }

  ast::VacuumTable parse_vacuum() {
    ast::VacuumTable command{.table = parse_name_or_path()};
    while (true) {
      if (!command.retention_hours && parser_.accept("RETAIN")) {
        command.retention_hours = parse_hours();
      } else if (!command.is_dry_run && parser_.accept_all({"DRY", "RUN"})) {
        command.is_dry_run = true;
      } else if (!command.is_lite && parser_.is_at_any({"LITE", "FULL"})) {
        command.is_lite = parser_.advance().value == "LITE";
      } else if (parser_.is_at("USING")) {
        parser_.throw_parse_error(parser_.peek(), "UNSUPPORTED_FEATURE.SQL_STATEMENT",
                                  "VACUUM ... USING INVENTORY is not supported. Omit it to list the table's files.");
      } else {
        return command;
      }
    }
  }

  std::optional<ast::VersionOrTimestamp> parse_as_of_clause() {
    parser_.accept("FOR");
    const bool is_timestamp = parser_.accept_any({"TIMESTAMP", "SYSTEM_TIME"});
    if (!is_timestamp && !parser_.accept_any({"VERSION", "SYSTEM_VERSION"})) return std::nullopt;
    parser_.expect("AS");
    parser_.expect("OF");
    if (is_timestamp) return parser_.parse_string_literal();
    const std::optional<std::int64_t> version = parse_integer(parser_.peek().value);
    if (!version) parser_.throw_syntax_error("a version number");
    parser_.advance();
    return *version;
  }

  ast::RestoreTable parse_restore() {
    parser_.accept("TABLE");
    TableIdentifier table = parse_name_or_path();
    parser_.accept("TO");
    std::optional<ast::VersionOrTimestamp> as_of = parse_as_of_clause();
    if (!as_of) parser_.throw_syntax_error("VERSION AS OF or TIMESTAMP AS OF");
    return {.table = std::move(table), .as_of = *std::move(as_of)};
  }

  ast::ConvertToDelta parse_convert() {
    ast::ConvertToDelta command{.table = parser_.parse_table_identifier()};
    command.collects_statistics = !parser_.accept_all({"NO", "STATISTICS"});
    if (parser_.accept_all({"PARTITIONED", "BY"}))
      command.partition_schema = StructType(parser_.parse_parenthesized(&Parser::parse_field_list));
    return command;
  }

  ast::GenerateManifest parse_generate() {
    std::string mode = parser_.parse_name();
    parser_.expect("FOR");
    parser_.expect("TABLE");
    return {.table = parse_name_or_path(), .mode = std::move(mode)};
  }

  ast::DescribeHistory parse_history() {
    ast::DescribeHistory command{.table = parse_name_or_path()};
    if (parser_.accept("LIMIT")) command.limit = parser_.parse_int32();
    return command;
  }

  /// The statement starts as CREATE TABLE does, so it is recognized by what follows the name.
  bool is_at_clone() const {
    if (!parser_.is_at_any({"CREATE", "REPLACE"})) return false;
    std::size_t lookahead = parser_.is_at("OR", 1) ? 3 : 1;
    if (!parser_.is_at("TABLE", lookahead)) return false;
    lookahead += parser_.is_at("IF", lookahead + 1) && parser_.is_at("NOT", lookahead + 2) ? 4 : 1;
    while (parser_.is_at(".", lookahead + 1)) lookahead += 2;
    return parser_.is_at("SHALLOW", lookahead + 1) && parser_.is_at("CLONE", lookahead + 2);
  }

  ast::CreateTable::Mode parse_clone_header() {
    using Mode = ast::CreateTable::Mode;
    if (parser_.accept_all({"REPLACE", "TABLE"})) return Mode::Replace;
    if (parser_.accept_all({"CREATE", "OR", "REPLACE", "TABLE"})) return Mode::CreateOrReplace;
    parser_.expect("CREATE");
    parser_.expect("TABLE");
    return parser_.accept_all({"IF", "NOT", "EXISTS"}) ? Mode::CreateIfNotExists : Mode::Create;
  }

  ast::CloneTable parse_clone() {
    const ast::CreateTable::Mode mode = parse_clone_header();
    ast::CloneTable command{.target = parser_.parse_table_identifier(), .mode = mode};
    parser_.expect("SHALLOW");
    parser_.expect("CLONE");
    command.source = parser_.parse_table_identifier();
    command.as_of = parse_as_of_clause();
    if (parser_.accept("TBLPROPERTIES")) command.properties = parser_.parse_table_properties();
    if (parser_.accept("LOCATION")) command.location = parser_.parse_string_literal();
    return command;
  }

  Parser& parser_;
};

std::optional<ast::Command> Parser::parse_maintenance_command() {
  std::optional<ast::MaintenanceCommand> command = MaintenanceParser(*this).parse_command();
  if (!command) return std::nullopt;
  return ast::StorageCommand(std::make_shared<const ast::MaintenanceCommand>(*std::move(command)));
}

}  // namespace tenon::sql
