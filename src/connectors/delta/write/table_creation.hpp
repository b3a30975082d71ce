#pragma once

#include "connectors/stored_table.hpp"

namespace tenon::delta {

/// Creates or replaces the table at `creation.definition.location`, or checks that the existing one matches.
void create_delta_table(const TableCreation& creation, const QueryRunner& runner);

}  // namespace tenon::delta
