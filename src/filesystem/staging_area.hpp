#pragma once

#include "filesystem/file_system.hpp"

namespace tenon {

/// The start of the names of staging areas and lock files. They belong to no table, and readers skip them.
inline constexpr std::string_view kInternalNamePrefix = ".tenon-";

/// A unique hidden path, `.tenon-ID.tmp`, at which its owner creates a file or a directory. The lock `.tenon-ID.lock`
/// shows other writers that the owner is alive. Destruction removes both.
class StagingArea {
 public:
  StagingArea(FileSystem& file_system, const std::filesystem::path& parent_directory);
  ~StagingArea();
  StagingArea(const StagingArea&) = delete;
  StagingArea& operator=(const StagingArea&) = delete;

  const std::filesystem::path& get_path() const { return path_; }

 private:
  FileSystem& file_system_;
  std::filesystem::path path_;
  std::unique_ptr<FileLock> lock_;
};

/// Removes the staging areas in `directory` whose owners have died. It skips those that it cannot remove.
void remove_stale_staging_areas(FileSystem& file_system, const std::filesystem::path& directory);

}  // namespace tenon
