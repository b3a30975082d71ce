#include <fmt/format.h>

#include <algorithm>

#include "common/strings.hpp"
#include "sql/parser.hpp"

// The control flow of SQL scripts.
namespace tenon::sql {

using namespace ast::script;

class ScriptParser : public Parser {
 public:
  ScriptParser(ast::Script& script, ParseContext context)
      : Parser(script.text, with_placeholder_identifiers(std::move(context))), script_(script) {}

  void parse_root() {
    if (!is_enabled("spark.sql.scripting.enabled")) {
      throw_parse_error(peek(), "UNSUPPORTED_FEATURE.SQL_SCRIPTING",
                        "SQL scripting is disabled. Set spark.sql.scripting.enabled to true.");
    }
    script_.root = std::get<Block>(parse_labeled_step().node);
    expect_end();
  }

 private:
  /// The parts of a block, in their required order.
  enum class Section : std::uint8_t { Variables, Cursors, Handlers, Statements };

  /// A block or a loop around the current token.
  struct Enclosing {
    /// In lower case. May be empty.
    std::string label;
    bool is_loop = false;
    /// The row of a FOR loop, in lower case.
    std::string row_name{};
    /// The error conditions that a block declares.
    std::vector<std::string> conditions{};
  };

  /// Checks the syntax of the next fragment with `parse`, and returns its text.
  template <class Parse>
  Fragment parse_fragment(Parse parse) {
    const Token& start = peek();
    const std::size_t first_parameter_index = positional_parameter_count_;
    std::invoke(parse, this);
    return {.text = get_text_since(start), .first_parameter_index = first_parameter_index};
  }

  Fragment parse_condition() { return parse_fragment(&Parser::parse_expression); }

  void expect_all(Keywords words) {
    for (const std::string_view word : words) expect(word);
  }

  bool is_at_label() const {
    return is_at_name() && is_at(":", is_at_identifier_clause() ? get_lookahead_after_parentheses(1) : 1) &&
           !is_at_any({"SELECT", "VALUES", "IF", "CASE", "WHILE"});
  }

  /// Parses the label of a block or a loop, or the name of a FOR loop's row.
  std::string parse_new_label() {
    const Token& start = peek();
    std::string label = to_lower(parse_name());
    if (label == "builtin" || label == "session" || label.starts_with("sys")) {
      throw_parse_error(start, "LABEL_OR_FOR_VARIABLE_NAME_FORBIDDEN",
                        "A label cannot be `builtin` or `session`, or start with `sys`.");
    }
    const auto has_label = [&](const Enclosing& other) { return other.label == label || other.row_name == label; };
    if (std::ranges::any_of(enclosing_, has_label)) {
      throw_parse_error(start, "LABEL_OR_FOR_VARIABLE_ALREADY_EXISTS",
                        fmt::format("An enclosing statement already has the label {}.", quote_identifier(label)));
    }
    return label;
  }

  void parse_end_label(const std::string& label) {
    if (!is_at_name()) return;
    const Token& start = peek();
    if (label.empty())
      throw_parse_error(start, "END_LABEL_WITHOUT_BEGIN_LABEL", "This end label has no matching begin label.");
    if (to_lower(parse_name()) != label)
      throw_parse_error(start, "LABELS_MISMATCH", fmt::format("The end label must be {}.", quote_identifier(label)));
  }

  Step parse_step() {
    check_stack_depth();
    if (is_at_label() || is_at_any({"BEGIN", "WHILE", "REPEAT", "LOOP", "FOR"})) return parse_labeled_step();
    if (accept("IF")) return {parse_if()};
    if (accept("CASE")) return {parse_case()};
    if (is_at_any({"LEAVE", "ITERATE"})) return {parse_jump()};
    if (is_at_cursor_declaration() || is_at_any({"OPEN", "FETCH", "CLOSE"})) return parse_cursor_statement();
    return {parse_fragment([](ScriptParser* parser) {
      const ast::Statement statement = parser->parse_script_statement();
      const auto* execute = std::get_if<ast::ExecuteImmediate>(&statement);
      parser->script_.has_query |=
          execute ? execute->targets.empty() : std::holds_alternative<ast::RelationPtr>(statement);
    })};
  }

  Step parse_labeled_step() {
    std::string label;
    if (is_at_label()) {
      label = parse_new_label();
      expect(":");
    }
    const NestingLevel level = enclosing_.size();
    enclosing_.push_back({.label = label, .is_loop = !is_at("BEGIN")});
    Step step = is_at("BEGIN") ? Step{parse_block(level)}
                : is_at("FOR") ? Step{parse_for_loop(level)}
                               : Step{parse_loop(level)};
    enclosing_.pop_back();
    if (level > 0) parse_end_label(label);
    return step;
  }

  Block parse_block(NestingLevel level) {
    expect("BEGIN");
    accept_all({"NOT", "ATOMIC"});
    Block block{.level = level, .label = enclosing_.back().label};
    Section section = Section::Variables;
    while (!accept("END")) {
      check_section(get_next_section(), section, true);
      section = get_next_section();
      if (section == Section::Handlers) {
        block.handlers.push_back(parse_handler(block.handlers));
      } else if (is_at_condition_declaration()) {
        parse_condition_declaration();
      } else {
        block.body.push_back(parse_step());
      }
      expect(";");
    }
    return block;
  }

  /// Parses the statements of a branch or a loop.
  Steps parse_body() {
    Steps steps;
    Section section = Section::Variables;
    do {
      check_section(get_next_section(), section, false);
      section = get_next_section();
      steps.push_back(parse_step());
      expect(";");
    } while (!is_at_any({"END", "ELSE", "ELSEIF", "WHEN", "UNTIL"}));
    return steps;
  }

  /// Returns the lookahead of the token after DECLARE and a name.
  std::size_t get_lookahead_after_declared_name() const {
    return is_at_identifier_clause(1) ? get_lookahead_after_parentheses(2) : 2;
  }

  bool is_at_condition_declaration() const {
    const std::size_t lookahead = get_lookahead_after_declared_name();
    return is_at("DECLARE") && is_at("CONDITION", lookahead) && is_at_any({";", "FOR"}, lookahead + 1);
  }

  bool is_at_cursor_declaration() const {
    const std::size_t lookahead = get_lookahead_after_declared_name();
    return is_at("DECLARE") && (is_at_any({"ASENSITIVE", "INSENSITIVE"}, lookahead) ||
                                (is_at("CURSOR", lookahead) && is_at("FOR", lookahead + 1)));
  }

  Section get_next_section() const {
    if (!is_at("DECLARE")) return Section::Statements;
    if (is_at_any({"EXIT", "CONTINUE"}, 1) && is_at("HANDLER", 2)) return Section::Handlers;
    return is_at_cursor_declaration() ? Section::Cursors : Section::Variables;
  }

  void check_section(Section next, Section previous, bool is_in_block) const {
    if (next == Section::Statements || (next >= previous && (is_in_block || next == Section::Cursors))) return;
    const char* condition = next == Section::Handlers  ? "INVALID_HANDLER_DECLARATION.WRONG_PLACE_OF_DECLARATION"
                            : next == Section::Cursors ? "INVALID_CURSOR_DECLARATION"
                            : is_at_condition_declaration()
                                ? "INVALID_ERROR_CONDITION_DECLARATION.NOT_AT_START_OF_COMPOUND_STATEMENT"
                            : is_in_block ? "INVALID_VARIABLE_DECLARATION.ONLY_AT_BEGINNING"
                                          : "INVALID_VARIABLE_DECLARATION.NOT_ALLOWED_IN_SCOPE";
    throw_parse_error(
        peek(), condition,
        "Declarations must directly follow BEGIN: variables and conditions, then cursors, then handlers.");
  }

  /// Parses what follows SQLSTATE.
  std::string parse_sql_state() {
    constexpr std::size_t kSqlStateLength = 5;
    accept("VALUE");
    const Token& start = peek();
    std::string state = to_ascii_upper(parse_string_literal());
    const bool is_alphanumeric = std::ranges::all_of(state, [](char c) { return is_letter(c) || is_digit(c); });
    if (state.size() != kSqlStateLength || !is_alphanumeric || state.starts_with("00") || state.starts_with("01") ||
        state.starts_with("XX")) {
      throw_parse_error(start, "INVALID_SQLSTATE",
                        "A SQLSTATE must be 5 letters or digits, and cannot start with 00, 01 or XX.");
    }
    return state;
  }

  /// As in Spark, no statement raises a declared condition, so it is only validated.
  void parse_condition_declaration() {
    expect("DECLARE");
    const Token& start = peek();
    std::string name = to_ascii_upper(parse_name());
    expect("CONDITION");
    if (accept_all({"FOR", "SQLSTATE"})) parse_sql_state();
    if (!std::ranges::all_of(name, [](char c) { return is_letter(c) || is_digit(c) || c == '_'; })) {
      throw_parse_error(start, "INVALID_ERROR_CONDITION_DECLARATION.SPECIAL_CHARACTER_FOUND",
                        "The name of a condition can only have letters, digits and underscores.");
    }
    const auto declares_name = [&](const Enclosing& block) { return std::ranges::contains(block.conditions, name); };
    if (std::ranges::any_of(enclosing_, declares_name)) {
      throw_parse_error(start, "DUPLICATE_CONDITION_IN_SCOPE",
                        fmt::format("The condition {} is already declared.", quote_identifier(name)));
    }
    enclosing_.back().conditions.push_back(std::move(name));
  }

  Handler::Trigger parse_trigger() {
    using enum Handler::TriggerKind;
    if (accept("SQLSTATE")) return {SqlState, parse_sql_state()};
    if (accept("SQLEXCEPTION")) return {SqlException, ""};
    if (accept_all({"NOT", "FOUND"})) return {NotFound, ""};
    return {Condition, to_ascii_upper(join_strings(parse_qualified_name(), "."))};
  }

  void add_trigger(Handler& handler, const std::vector<Handler>& earlier_handlers) {
    const Token& start = peek();
    Handler::Trigger trigger = parse_trigger();
    const bool is_sql_state = trigger.first == Handler::TriggerKind::SqlState;
    const auto has_trigger = [&](const Handler& other) { return std::ranges::contains(other.triggers, trigger); };
    if (has_trigger(handler)) {
      throw_parse_error(start,
                        is_sql_state ? "INVALID_HANDLER_DECLARATION.DUPLICATE_SQLSTATE_IN_HANDLER_DECLARATION"
                                     : "INVALID_HANDLER_DECLARATION.DUPLICATE_CONDITION_IN_HANDLER_DECLARATION",
                        "The handler lists this condition twice.");
    }
    if (std::ranges::any_of(earlier_handlers, has_trigger)) {
      throw_parse_error(start,
                        is_sql_state ? "DUPLICATE_EXCEPTION_HANDLER.SQLSTATE" : "DUPLICATE_EXCEPTION_HANDLER.CONDITION",
                        "The block already has a handler for this condition.");
    }
    if (!handler.triggers.empty() && handler.triggers[0].second.empty() != trigger.second.empty()) {
      throw_parse_error(start, "INVALID_HANDLER_DECLARATION.INVALID_CONDITION_COMBINATION",
                        "SQLEXCEPTION and NOT FOUND cannot be combined with a condition or a SQLSTATE.");
    }
    handler.triggers.push_back(std::move(trigger));
  }

  Handler parse_handler(const std::vector<Handler>& earlier_handlers) {
    expect("DECLARE");
    const Token& kind = advance();
    Handler handler{.is_continue = kind.value == "CONTINUE"};
    if (handler.is_continue && !is_enabled("spark.sql.scripting.continueHandlerEnabled")) {
      throw_parse_error(kind, "UNSUPPORTED_FEATURE.CONTINUE_EXCEPTION_HANDLER",
                        "CONTINUE handlers are disabled. Set spark.sql.scripting.continueHandlerEnabled to true.");
    }
    expect_all({"HANDLER", "FOR"});
    do {
      add_trigger(handler, earlier_handlers);
    } while (accept(","));
    if (is_at("DECLARE")) throw_syntax_error("a statement or BEGIN");
    handler.body.push_back(parse_step());
    return handler;
  }

  Branch parse_branch() {
    const Fragment condition = parse_condition();
    expect("THEN");
    return {condition, parse_body()};
  }

  Conditional parse_if() {
    Conditional conditional;
    do {
      conditional.branches.push_back(parse_branch());
    } while (accept("ELSEIF"));
    if (accept("ELSE")) conditional.else_body = parse_body();
    expect_all({"END", "IF"});
    return conditional;
  }

  Conditional parse_case() {
    Conditional conditional;
    if (!is_at("WHEN")) conditional.operand = parse_condition();
    expect("WHEN");
    do {
      conditional.branches.push_back(parse_branch());
    } while (accept("WHEN"));
    if (accept("ELSE")) conditional.else_body = parse_body();
    expect_all({"END", "CASE"});
    return conditional;
  }

  Loop parse_loop(NestingLevel level) {
    if (!is_at_any({"WHILE", "REPEAT", "LOOP"})) throw_syntax_error("BEGIN, WHILE, REPEAT, LOOP or FOR");
    const std::string& keyword = advance().value;
    Loop loop{.level = level};
    if (keyword == "WHILE") {
      loop.while_condition = parse_condition();
      expect("DO");
    }
    loop.body = parse_body();
    if (keyword == "REPEAT") {
      expect("UNTIL");
      loop.until_condition = parse_condition();
    }
    expect_all({"END", keyword});
    return loop;
  }

  ForLoop parse_for_loop(NestingLevel level) {
    ForLoop loop{.level = level};
    const bool has_row_name = is_at("AS", get_lookahead_after_declared_name());
    expect("FOR");
    if (has_row_name) {
      loop.row_name = parse_new_label();
      enclosing_.back().row_name = loop.row_name;
      expect("AS");
    }
    is_in_for_query_ = true;
    loop.query = parse_fragment(&Parser::parse_query);
    is_in_for_query_ = false;
    expect("DO");
    loop.body = parse_body();
    expect_all({"END", "FOR"});
    return loop;
  }

  Jump parse_jump() {
    const bool is_iterate = advance().value == "ITERATE";
    const Token& start = peek();
    const std::string label = to_lower(parse_name());
    const auto target = std::ranges::find(enclosing_, label, &Enclosing::label);
    if (label.empty() || target == enclosing_.end()) {
      throw_parse_error(start, "INVALID_LABEL_USAGE.DOES_NOT_EXIST",
                        fmt::format("No enclosing block or loop has the label {}.", quote_identifier(label)));
    }
    if (is_iterate && !target->is_loop)
      throw_parse_error(start, "INVALID_LABEL_USAGE.ITERATE_IN_COMPOUND", "ITERATE needs the label of a loop.");
    return {.target = static_cast<NestingLevel>(target - enclosing_.begin()), .is_iterate = is_iterate};
  }

  Step parse_cursor_statement() {
    const Token& keyword = advance();
    if (!is_enabled("spark.sql.scripting.cursorEnabled")) {
      throw_parse_error(keyword, "UNSUPPORTED_FEATURE.SQL_CURSOR",
                        "Cursors are disabled. Set spark.sql.scripting.cursorEnabled to true.");
    }
    if (keyword.value == "DECLARE") return {parse_cursor_declaration()};
    if (keyword.value == "OPEN") return {parse_open_cursor()};
    if (keyword.value == "CLOSE") return {CloseCursor{parse_qualified_name()}};
    if (!accept_all({"NEXT", "FROM"})) accept("FROM");
    FetchCursor fetch{parse_qualified_name()};
    expect("INTO");
    fetch.targets = parse_comma_separated(&Parser::parse_qualified_name);
    return {std::move(fetch)};
  }

  /// The query is parsed by OPEN, which has the values of its parameters.
  DeclareCursor parse_cursor_declaration() {
    std::string name = parse_name();
    accept_any({"ASENSITIVE", "INSENSITIVE"});
    expect_all({"CURSOR", "FOR"});
    const Token& start = peek();
    if (!is_at_query() && !is_at("(")) throw_syntax_error("a query");
    while (!is_at_statement_end() && !(is_at("FOR") && is_at("READ", 1))) advance();
    const Fragment query{get_text_since(start)};
    accept_all({"FOR", "READ", "ONLY"});
    return {std::move(name), query};
  }

  OpenCursor parse_open_cursor() {
    OpenCursor open{parse_qualified_name()};
    if (!accept("USING")) return open;
    const bool has_parentheses = is_at_parenthesized_arguments() && accept("(");
    do {
      open.arguments.push_back(parse_fragment(&Parser::parse_select_item));
    } while (accept(","));
    if (has_parentheses) expect(")");
    return open;
  }

  ast::Script& script_;
  /// Indexed by NestingLevel.
  std::vector<Enclosing> enclosing_;
};

ast::ScriptPtr parse_script(std::string_view text, ParseContext context) {
  const auto script = std::make_shared<ast::Script>(std::string(text), context.parameters);
  ScriptParser(*script, std::move(context)).parse_root();
  return script;
}

}  // namespace tenon::sql
