#pragma once

#include <cstdint>
#include <filesystem>

#include "catalog/table_definition.hpp"
#include "common/settings.hpp"

namespace tenon::delta {

/// Called after each commit, with the table's `properties` as of `version`. At the table's checkpoint interval, it
/// writes a checkpoint and removes expired log files. It never throws, since the commit has succeeded.
void run_post_commit_hooks(const std::filesystem::path& table_path, std::int64_t version,
                           const TableProperties& properties, const Settings& settings);

}  // namespace tenon::delta
