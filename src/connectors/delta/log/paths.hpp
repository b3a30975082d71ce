#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace tenon::delta {

/// Returns the absolute path or s3:// URI of `location`, with no trailing slash. Each `table_path` has this form.
std::filesystem::path normalize_table_path(std::string_view location);

std::filesystem::path get_log_directory(const std::filesystem::path& table_path);
std::filesystem::path get_commit_path(const std::filesystem::path& table_path, std::int64_t version);
/// Returns the path of a classic checkpoint.
std::filesystem::path get_checkpoint_path(const std::filesystem::path& table_path, std::int64_t version);
std::filesystem::path get_sidecar_directory(const std::filesystem::path& table_path);

/// Returns the `path` of an action for a file's relative path or URI.
std::string encode_path(std::string_view path);
/// Returns the location of the file whose action has `encoded_path`, which may be relative to `directory`.
std::filesystem::path resolve_path(const std::filesystem::path& directory, std::string_view encoded_path);

}  // namespace tenon::delta
