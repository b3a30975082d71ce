#pragma once

#include "filesystem/file_descriptor.hpp"
#include "filesystem/file_system.hpp"

namespace tenon {

/// Opens `path` for appending, and creates it if necessary. An empty `path` is standard output.
std::unique_ptr<WritableFile> create_local_writable_file(const std::filesystem::path& path, FileSystem::Access access);

/// Writes all of `blocks`, with one system call for many of them.
void write_all(const FileDescriptor& file, std::span<const std::string_view> blocks);

}  // namespace tenon
