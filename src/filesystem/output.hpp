#pragma once

#include <filesystem>
#include <string_view>
#include <system_error>

#include "filesystem/file_system.hpp"

namespace tenon {

class StagingArea;

/// `display_path` is the path as the user gave it.
[[noreturn]] void throw_write_error(std::string_view display_path, std::error_code error);

/// Runs `action`, and converts a failure of the local file system to an Error that names `display_path`.
template <class Action>
auto translate_write_errors(std::string_view display_path, Action action) {
  try {
    return action();
  } catch (const std::system_error& error) {
    throw_write_error(display_path, error.code());
  }
}

/// A WritableFile whose errors name `display_path`.
class OutputFile {
 public:
  OutputFile(FileSystem& file_system, const std::filesystem::path& path, std::string display_path,
             FileSystem::Access access = FileSystem::Access::Default);
  /// On the local file system.
  OutputFile(const std::filesystem::path& path, std::string display_path);

  void write(std::span<const std::string_view> blocks);
  void write(std::string_view bytes) { write({&bytes, 1}); }
  void enable_early_writeback() { file_->enable_early_writeback(); }
  void release_resources();
  void finish();
  /// Returns the number of bytes written.
  std::size_t get_size() const { return size_; }

 private:
  std::string display_path_;
  std::unique_ptr<WritableFile> file_;
  std::size_t size_ = 0;
};

/// Writes one file, which replaces any at its path in commit(). A device, a pipe or (for an empty path) standard output
/// is written directly.
class AtomicFileWriter {
 public:
  AtomicFileWriter(const std::string& path, const Settings& settings);
  AtomicFileWriter(std::shared_ptr<FileSystem> file_system, const std::string& path);
  ~AtomicFileWriter();

  void write(std::span<const std::string_view> blocks) { file_->write(blocks); }
  void write(std::string_view bytes) { file_->write(bytes); }
  std::size_t get_size() const { return file_->get_size(); }
  void commit();

 private:
  void open(const std::string& path);
  void replace_destination();

  std::shared_ptr<FileSystem> file_system_;
  std::string display_path_;
  std::filesystem::path destination_;
  /// True for a destination that a rename cannot replace, such as a bind-mounted file.
  bool copies_content_ = false;
  std::unique_ptr<StagingArea> staging_;
  std::optional<OutputFile> file_;
};

/// A temporary directory that only this user can access. Destruction removes it recursively.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  ~TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// Returns the absolute path without a trailing slash, through all symbolic links, dangling ones too.
std::filesystem::path resolve_output_path(const std::string& path);
/// Returns 16 random hexadecimal digits.
std::string generate_random_id();

}  // namespace tenon
