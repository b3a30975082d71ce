#pragma once

#include <filesystem>

#include "catalog/table_provider.hpp"
#include "common/options.hpp"

namespace tenon::delta {

/// Opens a table for a query, with a reader's options: `versionAsOf`, `timestampAsOf`, and `readChangeFeed` with its
/// range. Without them, each query reads the version that is then the latest.
TableProviderPtr open_table(const std::filesystem::path& table_path, const Options& reader_options,
                            const Settings& session_settings);

}  // namespace tenon::delta
