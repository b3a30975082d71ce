#pragma once

#include "commands/session_state.hpp"
#include "plan/statement.hpp"

namespace tenon {

/// Runs `script`, and returns the rows of the last query that it ran. Without one, the table has no columns or rows.
TableProviderPtr run_script(const ast::Script& script, SessionState& session);

}  // namespace tenon
