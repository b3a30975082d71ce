#pragma once

#include <filesystem>

#include "common/settings.hpp"
#include "connectors/delta/log/actions.hpp"

namespace tenon::delta {

struct FileActions {
  std::vector<AddFilePtr> adds;
  std::vector<RemoveFilePtr> removes;
};

/// Moves the `add` and `remove` actions out of `actions`.
FileActions extract_file_actions(Actions& actions);

/// Returns the actions of the checkpoint files `paths`, apart from `add` and `remove`.
Actions read_checkpoint_metadata(const std::vector<std::filesystem::path>& paths, const Settings& settings);
/// Returns the other actions. `paths` include the checkpoint's sidecars.
FileActions read_checkpoint_files(const std::vector<std::filesystem::path>& paths, const Settings& settings);

}  // namespace tenon::delta
