#include <algorithm>

#include "common/strings.hpp"
#include "plan/table_command.hpp"
#include "sql/parser.hpp"

namespace tenon::sql {

bool Parser::is_at_insert(std::size_t lookahead) const {
  return is_at("INSERT", lookahead) && (is_at_any({"INTO", "OVERWRITE"}, lookahead + 1) ||
                                        (is_at("WITH", lookahead + 1) && is_at("SCHEMA", lookahead + 2)));
}

bool Parser::is_at_insert_statement() const {
  if (!is_at_any({"WITH", "FROM"})) return is_at("INSERT");
  std::size_t lookahead = 0;
  while (!is_at_statement_end(lookahead) && !is_at_insert(lookahead))
    lookahead = is_at("(", lookahead) ? get_lookahead_after_parentheses(lookahead) : lookahead + 1;
  return is_at_insert(lookahead);
}

ast::TableCommand Parser::parse_insert_statement() {
  const std::optional<ast::With> with = accept("WITH") ? std::optional(parse_with_clause()) : std::nullopt;
  const ast::RelationPtr from = accept("FROM") ? parse_from_clause() : nullptr;
  ast::MultiInsert multiple;
  do {
    auto& insert = multiple.inserts.emplace_back(parse_insert_clause());
    const ast::RelationPtr query = from ? parse_order_and_limit(parse_select(from), true) : parse_query();
    std::visit([&](auto& typed_insert) { typed_insert.query = query; }, insert);
  } while (from && is_at_insert());
  ast::TableCommand command;
  if (from) {
    command.node = std::move(multiple);
  } else {
    std::visit([&](auto& insert) { command.node = std::move(insert); }, multiple.inserts[0]);
  }
  if (with) ast::add_common_tables(command, *with);
  return command;
}

std::variant<ast::Insert, ast::InsertDirectory> Parser::parse_insert_clause() {
  expect("INSERT");
  ast::Insert insert{.evolves_schema = accept_all({"WITH", "SCHEMA", "EVOLUTION"})};
  if (accept("OVERWRITE")) {
    const bool is_directory =
        is_at("DIRECTORY") && (peek(1).kind == Token::Kind::String || is_at_any({"USING", "?", ":"}, 1));
    if (!insert.evolves_schema && (is_directory || (is_at("LOCAL") && is_at("DIRECTORY", 1))))
      return parse_insert_directory();
    insert.mode = ast::Insert::Mode::Overwrite;
  } else {
    expect("INTO");
  }
  if (is_at_name(1) && !is_at_any({"SELECT", "VALUES", "PARTITION"}, 1)) accept("TABLE");
  insert.identifier = parse_table_identifier();
  if (is_at("WITH") && is_at("(", 1) && accept("WITH")) insert.options = parse_table_properties();
  insert.partition = parse_partition_clause(false);
  if (const Token& start = peek(); accept_all({"IF", "NOT", "EXISTS"})) {
    const bool is_static =
        !insert.partition.empty() && !std::ranges::contains(insert.partition, nullptr, &ast::PartitionItem::value);
    if (insert.mode != ast::Insert::Mode::Overwrite || !is_static) {
      throw_parse_error(start, "_LEGACY_ERROR_TEMP_0035",
                        "IF NOT EXISTS needs INSERT OVERWRITE with a value for each partition column.");
    }
    insert.if_partition_not_exists = true;
  }
  parse_insert_columns(insert);
  if (insert.mode != ast::Insert::Mode::Append || !insert.partition.empty() || !accept("REPLACE")) return insert;
  if (is_at_any({"ON", "USING"})) {
    throw_parse_error(peek(), "UNSUPPORTED_FEATURE.TABLE_OPERATION",
                      "INSERT INTO ... REPLACE ON and REPLACE USING are not supported. Use MERGE or REPLACE WHERE.");
  }
  expect("WHERE");
  const Token& start = peek();
  insert.mode = ast::Insert::Mode::ReplaceWhere;
  insert.condition = parse_expression();
  insert.condition_text = get_text_since(start);
  return insert;
}

void Parser::parse_insert_columns(ast::Insert& insert) {
  insert.matches_by_name = accept_all({"BY", "NAME"});
  if (!insert.matches_by_name && is_at("(") && !is_at("(", 1) && !is_at_parenthesized_query())
    insert.columns = parse_name_list();
}

ast::InsertDirectory Parser::parse_insert_directory() {
  const Token& start = peek();
  const bool is_local = accept("LOCAL");
  expect("DIRECTORY");
  ast::InsertDirectory insert;
  std::vector<std::string> paths;
  if (is_at_string_literal()) paths.push_back(parse_string_literal());
  insert.format = accept("USING") ? join_strings(parse_qualified_name(), ".") : parse_hive_format();
  if (accept("OPTIONS")) insert.options = parse_table_properties();
  for (const auto& [key, value] : insert.options) {
    if (equals_ignoring_case(key, "path")) paths.push_back(value);
  }
  if (paths.size() != 1)
    throw_parse_error(start, "_LEGACY_ERROR_TEMP_0049", "Give exactly one of a directory and the option `path`.");
  insert.path = paths[0];
  if (is_local && insert.path.contains("://") && !insert.path.starts_with("file:"))
    throw_parse_error(start, "LOCAL_MUST_WITH_SCHEMA_FILE", "A LOCAL DIRECTORY must be on the local file system.");
  return insert;
}

}  // namespace tenon::sql
