#pragma once

#include "catalog/catalog_records.hpp"
#include "commands/session_state.hpp"

// A persistent view or function keeps the meaning that it had in the session that created it.
namespace tenon {

SqlContext capture_sql_context(const SessionState& session);
/// Returns `settings` with those that affect analysis as they are in `context`.
Settings apply_sql_context(const SqlContext& context, Settings settings);

}  // namespace tenon
