#include "commands/script_interpreter.hpp"

#include <absl/cleanup/cleanup.h>
#include <absl/functional/overload.h>

#include <algorithm>
#include <expected>

#include "commands/dml/row_commands.hpp"
#include "commands/run_query.hpp"
#include "commands/statement_results.hpp"
#include "commands/table_commands.hpp"
#include "commands/variable_commands.hpp"
#include "commands/views.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "execution/spill/materialized_rows.hpp"
#include "plan/script.hpp"
#include "runtime/task_context.hpp"
#include "sql/parser.hpp"

namespace tenon {
namespace {

using namespace ast::script;

constexpr std::string_view kNoDataSqlStateClass = "02";
constexpr std::string_view kInternalErrorSqlStateClass = "XX";

/// Reads the stored result of a query one row at a time.
class RowReader {
 public:
  RowReader(const Query& query, const Settings& settings)
      : schema_(query.schema), batches_(store_result(use_cached_results(query), settings)) {}

  const StructType& schema() const { return schema_; }

  /// Returns nullopt after the last row.
  std::optional<std::vector<Vector>> read_row() {
    while (row_index_ == batch_.row_count) {
      if (batch_index_ == batches_.size()) return std::nullopt;
      batch_ = std::move(batches_[batch_index_++]).load();
      row_index_ = 0;
    }
    std::vector<Vector> values;
    for (const Vector& column : batch_.columns) values.push_back(copy_value(column, row_index_));
    ++row_index_;
    return values;
  }

 private:
  StructType schema_;
  SpillableBatches batches_;
  std::size_t batch_index_ = 0;
  Batch batch_;
  std::size_t row_index_ = 0;
};

struct Cursor {
  Fragment query;
  /// Nullopt while the cursor is closed.
  std::optional<RowReader> rows{};
};

/// The state of one execution of a block, or of one iteration of a FOR loop.
struct Frame {
  Frame(Frame* enclosing, VariableScope& enclosing_variables, const std::string& label)
      : parent(enclosing), variables(enclosing_variables, label) {}

  Frame* parent;
  VariableScope variables;
  /// By normalized name.
  std::map<std::string, Cursor> cursors;
  /// The block whose handlers are active. Null in a FOR loop, and while one of those handlers runs.
  const Block* handling_block = nullptr;
};

/// How a step ends: with a jump that no loop or block has consumed yet, or normally with nullopt.
using Flow = std::optional<Jump>;

/// Returns what a handler of `error` can name, most specific first.
std::vector<Handler::Trigger> list_triggers(const Error& error) {
  using enum Handler::TriggerKind;
  const std::string& condition = error.condition();
  const std::string sql_state = error.sqlState();
  std::vector<Handler::Trigger> triggers{
      {Condition, condition}, {Condition, condition.substr(0, condition.find('.'))}, {SqlState, sql_state}};
  if (sql_state.starts_with(kNoDataSqlStateClass)) {
    triggers.emplace_back(NotFound, "");
  } else if (!sql_state.starts_with(kInternalErrorSqlStateClass)) {
    triggers.emplace_back(SqlException, "");
  }
  return triggers;
}

const Handler* find_handler(const Block& block, const std::vector<Handler::Trigger>& triggers) {
  for (const Handler::Trigger& trigger : triggers) {
    for (const Handler& handler : block.handlers) {
      if (std::ranges::contains(handler.triggers, trigger)) return &handler;
    }
  }
  return nullptr;
}

void execute_command_in(const ast::Command& command, const StatementScope& scope) {
  if (const auto* declare = std::get_if<ast::DeclareVariables>(&command)) return declare_variables(*declare, scope);
  if (const auto* set = std::get_if<ast::SetVariables>(&command)) return set_variables(*set, scope);
  if (const auto* view = std::get_if<ast::CreateView>(&command))
    return create_view(*view, scope.session, &scope.variables);
  if (const auto* table = std::get_if<TableCommandPtr>(std::get_if<ast::StorageCommand>(&command))) {
    execute_table_command(**table, scope);
    return;
  }
  if (const auto* rows = std::get_if<RowCommandPtr>(std::get_if<ast::StorageCommand>(&command))) {
    execute_row_command(**rows, scope);
    return;
  }
  if (std::holds_alternative<ast::DropVariable>(command) && scope.variables.is_local()) {
    throw_error("UNSUPPORTED_FEATURE.SQL_SCRIPTING_DROP_TEMPORARY_VARIABLE",
                "A script can drop a session variable only with EXECUTE IMMEDIATE.");
  }
  execute_statement(command, scope.session);
}

class ScriptInterpreter {
 public:
  ScriptInterpreter(const ast::Script& script, SessionState& session)
      : script_(script), session_(session), settings_(session.get_settings()) {}

  TableProviderPtr run() {
    Frame root(nullptr, session_.catalog.variables(), "");
    run_node(script_.root, root);
    return result_;
  }

 private:
  StatementScope get_scope(Frame& frame) const { return {session_, frame.variables}; }

  sql::Parser make_parser(const Fragment& fragment, Frame& frame) const {
    return {script_.text, fragment, make_parse_context(script_.parameters, settings_, get_scope(frame))};
  }

  ast::ExprPtr parse_expression(const Fragment& fragment, Frame& frame) const {
    return make_parser(fragment, frame).parse_select_item();
  }

  RowReader run_query(sql::Parser parser, Frame& frame) const {
    const ast::Statement query = parser.parse_statement();
    parser.expect_end();
    return {analyze_query(std::get<ast::RelationPtr>(query), get_scope(frame))->to_query(), session_.get_settings()};
  }

  /// Returns the result of `action`. If it throws and a handler runs, returns how the enclosing step ends instead.
  template <class Action>
  std::expected<std::invoke_result_t<Action>, Flow> run_with_handlers(Frame& frame, Action action) {
    check_cancelled();
    try {
      if constexpr (std::is_void_v<std::invoke_result_t<Action>>) {
        action();
        return {};
      } else {
        return action();
      }
    } catch (const Error& error) {
      check_cancelled();
      const std::vector<Handler::Trigger> triggers = list_triggers(error);
      for (Frame* owner = &frame; owner; owner = owner->parent) {
        if (const Handler* handler = owner->handling_block ? find_handler(*owner->handling_block, triggers) : nullptr)
          return std::unexpected(run_handler(*handler, *owner));
      }
      // "No data" is a completion condition, not a failure.
      if (error.sqlState().starts_with(kNoDataSqlStateClass)) return std::unexpected(Flow());
      throw;
    }
  }

  Flow run_handler(const Handler& handler, Frame& owner) {
    const Block* block = std::exchange(owner.handling_block, nullptr);
    const absl::Cleanup restore_handlers = [&] { owner.handling_block = block; };
    const Flow flow = run_steps(handler.body, owner);
    return flow || handler.is_continue ? flow : Jump{.target = block->level};
  }

  Flow run_steps(const Steps& steps, Frame& frame) {
    check_stack_depth();
    for (const Step& step : steps) {
      if (const Flow flow = std::visit([&](const auto& node) { return run_node(node, frame); }, step.node)) return flow;
    }
    return std::nullopt;
  }

  /// For the steps that contain no others.
  template <class Node>
  Flow run_node(const Node& node, Frame& frame) {
    return run_with_handlers(frame, [&] { execute(node, frame); }).error_or(std::nullopt);
  }

  static Flow run_node(const Jump& jump, Frame& /*frame*/) { return jump; }

  Flow run_node(const Block& block, Frame& parent) {
    Frame frame(&parent, parent.variables, block.label);
    frame.handling_block = &block;
    return consume_jump(run_steps(block.body, frame), block.level);
  }

  static Flow consume_jump(const Flow& flow, NestingLevel level) {
    return flow && flow->target == level ? std::nullopt : flow;
  }

  static bool continues_loop(const Flow& flow, NestingLevel level) {
    return !flow || (flow->target == level && flow->is_iterate);
  }

  /// With an `operand`, tests whether it equals `condition`. NULL counts as false.
  std::expected<bool, Flow> test_condition(const Fragment& condition, Frame& frame,
                                           const ast::ExprPtr& operand = nullptr) {
    return run_with_handlers(frame, [&] {
      const ast::ExprPtr expr = parse_expression(condition, frame);
      const Vector value = evaluate_expression(operand ? ast::make_call("=", {operand, expr}) : expr, get_scope(frame));
      if (value.type != TypeId::Boolean) {
        sql::throw_error_at(script_.text, condition.text, "INVALID_BOOLEAN_STATEMENT",
                            "This condition must have the type \"BOOLEAN\", not \"" + value.type.sql() + "\".");
      }
      return !value.is_null(0) && value.at<bool>(0);
    });
  }

  Flow run_node(const Conditional& conditional, Frame& frame) {
    const auto operand = run_with_handlers(frame, [&]() -> ast::ExprPtr {
      if (!conditional.operand) return nullptr;
      return ast::make_literal(evaluate_expression(parse_expression(*conditional.operand, frame), get_scope(frame)));
    });
    if (!operand) return operand.error();
    for (const Branch& branch : conditional.branches) {
      const auto is_selected = test_condition(branch.condition, frame, *operand);
      if (!is_selected) return is_selected.error();
      if (*is_selected) return run_steps(branch.body, frame);
    }
    return run_steps(conditional.else_body, frame);
  }

  Flow run_node(const Loop& loop, Frame& frame) {
    while (true) {
      check_cancelled();
      if (loop.while_condition) {
        const auto continues = test_condition(*loop.while_condition, frame);
        if (continues != true) return continues.error_or(std::nullopt);
      }
      const Flow flow = run_steps(loop.body, frame);
      if (!continues_loop(flow, loop.level)) return consume_jump(flow, loop.level);
      if (loop.until_condition) {
        const auto ends = test_condition(*loop.until_condition, frame);
        if (ends != false) return ends.error_or(std::nullopt);
      }
    }
  }

  Flow run_node(const ForLoop& loop, Frame& parent) {
    auto rows = run_with_handlers(parent, [&] { return run_query(make_parser(loop.query, parent), parent); });
    if (!rows) return rows.error();
    while (const std::optional<std::vector<Vector>> values = rows->read_row()) {
      check_cancelled();
      Frame frame(&parent, parent.variables, loop.row_name);
      for (std::size_t i = 0; i < values->size(); ++i)
        frame.variables.declare(rows->schema().fields[i].name, {(*values)[i]}, settings_);
      const Flow flow = run_steps(loop.body, frame);
      if (!continues_loop(flow, loop.level)) return consume_jump(flow, loop.level);
    }
    return std::nullopt;
  }

  void execute(const Fragment& statement, Frame& frame) {
    execute_statement_in(make_parser(statement, frame).parse_script_statement(), get_scope(frame));
  }

  void execute_statement_in(const ast::Statement& statement, const StatementScope& scope) {
    std::visit(absl::Overload{
                   [&](const ast::RelationPtr& relation) {
                     const Query query = use_cached_results(analyze_query(relation, scope)->to_query());
                     result_ = make_spillable_table(query.schema, store_result(query, session_.get_settings()));
                   },
                   [&](const ast::Command& command) { execute_command_in(command, scope); },
                   [&](const ast::MetadataCommand& command) { execute_statement(command, session_); },
                   [&](const ast::ExecuteImmediate& command) {
                     execute_statement_in(expand_execute_immediate(command, scope),
                                          command.targets.empty() ? StatementScope(session_) : scope);
                   },
                   [](const ast::ScriptPtr&) { throw_error("INTERNAL_ERROR", "A nested script must be a block."); },
               },
               statement);
  }

  Cursor& get_cursor(const ast::Names& name, Frame& frame) const {
    for (Frame* owner = &frame; owner; owner = owner->parent) {
      if (!owner->variables.has_qualifier(std::span(name).first(name.size() - 1), settings_)) continue;
      const auto found = owner->cursors.find(settings_.normalize_name(name.back()));
      if (found != owner->cursors.end()) return found->second;
    }
    throw_error("CURSOR_NOT_FOUND", "There is no cursor {}.", quote_qualified_name(name));
  }

  Cursor& get_open_cursor(const ast::Names& name, Frame& frame) const {
    Cursor& cursor = get_cursor(name, frame);
    if (!cursor.rows) throw_error("CURSOR_NOT_OPEN", "The cursor {} is not open.", quote_qualified_name(name));
    return cursor;
  }

  void execute(const DeclareCursor& declare, Frame& frame) const {
    if (!frame.cursors.try_emplace(settings_.normalize_name(declare.name), declare.query).second)
      throw_error("CURSOR_ALREADY_EXISTS", "The cursor {} is already declared.", quote_identifier(declare.name));
  }

  void execute(const OpenCursor& open, Frame& frame) const {
    Cursor& cursor = get_cursor(open.name, frame);
    if (cursor.rows)
      throw_error("CURSOR_ALREADY_OPEN", "The cursor {} is already open.", quote_qualified_name(open.name));
    ast::Exprs arguments;
    for (const Fragment& argument : open.arguments) arguments.push_back(parse_expression(argument, frame));
    sql::ParseContext context = bind_parameters(arguments, settings_, get_scope(frame));
    if (arguments.empty()) context.parameters = script_.parameters;
    cursor.rows = run_query({script_.text, cursor.query, std::move(context)}, frame);
  }

  void execute(const FetchCursor& fetch, Frame& frame) const {
    std::optional<std::vector<Vector>> values = get_open_cursor(fetch.name, frame).rows->read_row();
    if (!values)
      throw_error("CURSOR_NO_MORE_ROWS", "The cursor {} has no more rows.", quote_qualified_name(fetch.name));
    // One struct variable takes the whole row.
    const DataType type = get_variable(fetch.targets[0], frame.variables, settings_).value.type;
    if (fetch.targets.size() == 1 && values->size() > 1 && type == TypeId::Struct &&
        type.fields().size() == values->size()) {
      ast::Exprs fields;
      for (const Vector& value : *values) fields.push_back(ast::make_literal(value));
      values = std::vector{evaluate_expression(ast::make_call("struct", std::move(fields)), get_scope(frame))};
    }
    assign_variables(fetch.targets, *std::move(values), get_scope(frame));
  }

  void execute(const CloseCursor& close, Frame& frame) const { get_open_cursor(close.name, frame).rows.reset(); }

  const ast::Script& script_;
  SessionState& session_;
  /// The settings that the script was parsed with. A query uses the current ones.
  const Settings settings_;
  TableProviderPtr result_ = make_memory_table({}, {});
};

}  // namespace

TableProviderPtr run_script(const ast::Script& script, SessionState& session) {
  return ScriptInterpreter(script, session).run();
}

}  // namespace tenon
