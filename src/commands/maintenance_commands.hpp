#pragma once

#include "commands/table_lookup.hpp"

namespace tenon {

/// As resolve_table, but also for a path in kDetectedFormatNamespace. Throws unless it is a Delta table.
ResolvedTable resolve_delta_table(const TableIdentifier& identifier, std::string_view operation,
                                  const SessionState& session);

}  // namespace tenon
