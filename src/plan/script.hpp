#pragma once

#include "plan/statement.hpp"

// The syntax tree of a SQL script. It holds the control flow, and only the text of each statement and expression:
// IDENTIFIER(variable) makes their trees depend on the values at the time that they run.
namespace tenon::ast {
namespace script {

/// A statement, query or expression within Script::text.
struct Fragment {
  std::string_view text;
  /// The number of `?` markers that precede it.
  std::size_t first_parameter_index = 0;
};

/// The number of blocks and loops around a block or a loop. It identifies the target of a jump.
using NestingLevel = std::size_t;

struct Step;
using Steps = std::vector<Step>;

struct Handler {
  /// What a handler matches, in order of precedence.
  enum class TriggerKind : std::uint8_t { Condition, SqlState, NotFound, SqlException };
  /// The text is in upper case, and empty for the last two kinds.
  using Trigger = std::pair<TriggerKind, std::string>;

  std::vector<Trigger> triggers{};
  /// False for an EXIT handler.
  bool is_continue = false;
  Steps body;
};

/// BEGIN ... END.
struct Block {
  NestingLevel level = 0;
  /// May be empty.
  std::string label{};
  std::vector<Handler> handlers;
  Steps body;
};

struct Branch {
  Fragment condition;
  Steps body;
};

/// IF or CASE.
struct Conditional {
  /// For a simple CASE: the value that each branch's condition is compared with.
  std::optional<Fragment> operand{};
  std::vector<Branch> branches;
  Steps else_body;
};

/// WHILE, REPEAT or LOOP.
struct Loop {
  NestingLevel level = 0;
  std::optional<Fragment> while_condition{};
  Steps body;
  std::optional<Fragment> until_condition{};
};

struct ForLoop {
  NestingLevel level = 0;
  /// Qualifies the variables that hold the columns of `query`. May be empty.
  std::string row_name{};
  Fragment query{};
  Steps body;
};

/// LEAVE or ITERATE.
struct Jump {
  NestingLevel target = 0;
  bool is_iterate = false;
};

struct DeclareCursor {
  std::string name;
  Fragment query;
};

struct OpenCursor {
  Names name;
  std::vector<Fragment> arguments{};
};

struct FetchCursor {
  Names name;
  std::vector<Names> targets{};
};

struct CloseCursor {
  Names name;
};

struct Step {
  std::variant<Fragment, Block, Conditional, Loop, ForLoop, Jump, DeclareCursor, OpenCursor, FetchCursor, CloseCursor>
      node;
};

}  // namespace script

/// Fragments point into `text`, so a script is never copied or moved.
struct Script {
  std::string text;
  std::map<std::string, ExprPtr> parameters;
  script::Block root{};
  /// Whether it has a statement that may be a query, and so may have a result.
  bool has_query = false;
};

}  // namespace tenon::ast
