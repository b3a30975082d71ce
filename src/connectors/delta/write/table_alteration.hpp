#pragma once

#include "catalog/table_change.hpp"
#include "connectors/delta/log/snapshot.hpp"
#include "connectors/query_runner.hpp"

namespace tenon::delta {

/// Commits `changes`, none of which is a SetLocation, as one version.
void alter_delta_table(const SnapshotPtr& snapshot, const std::vector<TableChange>& changes, const QueryRunner& runner);

}  // namespace tenon::delta
