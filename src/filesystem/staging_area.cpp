#include "filesystem/staging_area.hpp"

#include <absl/functional/function_ref.h>

#include <set>

#include "filesystem/commit_guard.hpp"
#include "filesystem/output.hpp"

namespace tenon {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDataExtension = ".tmp";
constexpr std::string_view kLockExtension = ".lock";

std::unique_ptr<FileLock> try_lock_staging_area(FileSystem& file_system, fs::path path) {
  return file_system.try_lock(path.replace_extension(kLockExtension), FileSystem::Access::OwnerOnly);
}

bool is_staging_name(const fs::path& name) {
  constexpr std::size_t kIdLength = 16;
  const std::string id = name.stem().string().substr(kInternalNamePrefix.size());
  return (name.extension() == kDataExtension || name.extension() == kLockExtension) && id.size() == kIdLength &&
         id.find_first_not_of("0123456789abcdef") == std::string::npos;
}

/// A failed cleanup does not fail a write: what remains is hidden, and a later write tries again.
void try_cleanup(absl::FunctionRef<void()> cleanup) try { cleanup(); } catch (const std::exception&) {
  return;
}

}  // namespace

StagingArea::StagingArea(FileSystem& file_system, const fs::path& parent_directory) : file_system_(file_system) {
  // Another writer's cleanup can take a new lock between its creation and its flock.
  constexpr int kMaxAttemptCount = 8;
  for (int attempt = 0; !lock_; ++attempt) {
    if (attempt == kMaxAttemptCount)
      throw std::system_error(std::make_error_code(std::errc::no_such_file_or_directory));
    path_ = parent_directory / std::string(kInternalNamePrefix).append(generate_random_id()).append(kDataExtension);
    lock_ = try_lock_staging_area(file_system_, path_);
  }
}

StagingArea::~StagingArea() {
  const CommitGuard guard;
  try_cleanup([&] { file_system_.remove_recursively(path_); });
  lock_.reset();
}

void remove_stale_staging_areas(FileSystem& file_system, const fs::path& directory) {
  std::set<fs::path> paths;
  try_cleanup([&] {
    for (const FileSystem::Entry& entry : file_system.list_directory(directory, kInternalNamePrefix)) {
      if (is_staging_name(entry.name)) paths.insert((directory / entry.name).replace_extension(kDataExtension));
    }
  });
  for (const fs::path& path : paths) {
    try_cleanup([&] {
      if (const auto lock = try_lock_staging_area(file_system, path)) file_system.remove_recursively(path);
    });
  }
}

}  // namespace tenon
