#pragma once

#include "connectors/data_files/uncommitted_files.hpp"

namespace tenon::delta {

/// Atomically and durably creates the commit `version` with `content`, which no other writer can have. Returns false if
/// another commit has that version. `data_files` are kept from the moment that the commit may exist, even if it throws.
bool try_write_commit(const std::filesystem::path& table_path, std::int64_t version, std::string_view content,
                      UncommittedFiles& data_files);

}  // namespace tenon::delta
