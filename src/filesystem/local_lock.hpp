#pragma once

#include "filesystem/file_system.hpp"

// Lock files on a local or network disk, by flock. The kernel releases the lock of a process that dies.
namespace tenon {

std::unique_ptr<FileLock> try_lock_local_file(const std::filesystem::path& path, FileSystem::Access access);
bool is_local_file_locked(const std::filesystem::path& path);

}  // namespace tenon
