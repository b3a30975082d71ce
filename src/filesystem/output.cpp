#include "filesystem/output.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <random>
#include <utility>

#include "common/errors.hpp"
#include "filesystem/commit_guard.hpp"
#include "filesystem/staging_area.hpp"
#include "runtime/query_context.hpp"

namespace tenon {
namespace {

namespace fs = std::filesystem;
using Access = FileSystem::Access;
using Type = FileSystem::Type;

/// Such a path links to the file that a descriptor is redirected to, which is appended to and never replaced.
bool is_descriptor_path(std::string_view path) {
  return path.empty() || path == "/dev/stdout" || path == "/dev/stderr" || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/self/fd/");
}

}  // namespace

void throw_write_error(std::string_view display_path, std::error_code error) {
  throw_error("TASK_WRITE_FAILED", "Cannot write {}: {}.", display_path, error.message());
}

std::string generate_random_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

fs::path resolve_output_path(const std::string& path) {
  fs::path resolved = parse_storage_path(path);
  const auto remove_trailing_slash = [&] {
    if (!resolved.has_filename()) resolved = resolved.parent_path();
  };
  remove_trailing_slash();
  if (is_remote(resolved)) return resolved;
  return translate_write_errors(path, [&] {
    // weakly_canonical fails on a cycle of links, and stops at a dangling one.
    resolved = weakly_canonical(absolute(resolved));
    remove_trailing_slash();
    return is_symlink(resolved) ? resolve_output_path(resolved.parent_path() / read_symlink(resolved)) : resolved;
  });
}

OutputFile::OutputFile(FileSystem& file_system, const fs::path& path, std::string display_path, Access access)
    : display_path_(std::move(display_path)),
      file_(translate_write_errors(display_path_, [&] { return file_system.create_file(path, access); })) {}

OutputFile::OutputFile(const fs::path& path, std::string display_path)
    : OutputFile(*get_local_file_system(), path, std::move(display_path)) {}

void OutputFile::write(std::span<const std::string_view> blocks) {
  translate_write_errors(display_path_, [&] { file_->append(blocks); });
  for (const std::string_view bytes : blocks) size_ += bytes.size();
}

void OutputFile::release_resources() {
  translate_write_errors(display_path_, [&] { file_->release_resources(); });
}

void OutputFile::finish() {
  translate_write_errors(display_path_, [&] { file_->finish(); });
}

AtomicFileWriter::AtomicFileWriter(const std::string& path, const Settings& settings)
    : AtomicFileWriter(get_file_system(parse_storage_path(path), settings), path) {}

AtomicFileWriter::AtomicFileWriter(std::shared_ptr<FileSystem> file_system, const std::string& path)
    : file_system_(std::move(file_system)), display_path_(path.empty() ? "standard output" : path) {
  translate_write_errors(display_path_, [&] { open(path); });
}

AtomicFileWriter::~AtomicFileWriter() = default;

void AtomicFileWriter::open(const std::string& path) {
  destination_ = parse_storage_path(path);
  // An upload is atomic by itself.
  const bool is_direct = file_system_->is_object_store() || is_descriptor_path(destination_.native());
  const std::optional<FileSystem::Status> status = is_direct ? std::nullopt : file_system_->get_status(destination_);
  if (status && status->type == Type::Directory)
    throw_write_error(path, std::make_error_code(std::errc::is_a_directory));
  if (is_direct || (status && status->type == Type::Other)) {
    file_.emplace(*file_system_, destination_, display_path_);
    return;
  }
  destination_ = resolve_output_path(path);
  copies_content_ = status && !file_system_->is_replaceable(destination_);
  const fs::path directory = copies_content_ ? fs::temp_directory_path() : destination_.parent_path();
  remove_stale_staging_areas(*file_system_, directory);
  staging_ = std::make_unique<StagingArea>(*file_system_, directory);
  file_.emplace(*file_system_, staging_->get_path(), display_path_, status ? Access::OwnerOnly : Access::Default);
  if (status) file_->enable_early_writeback();
}

void AtomicFileWriter::commit() {
  check_cancelled();
  file_->finish();
  if (staging_) translate_write_errors(display_path_, [&] { replace_destination(); });
}

void AtomicFileWriter::replace_destination() {
  const CommitGuard guard;
  const fs::path& staged_file = staging_->get_path();
  if (copies_content_ || !file_system_->rename_if_absent(staged_file, destination_)) {
    file_system_->sync(staged_file);
    if (copies_content_) {
      file_system_->copy_content(staged_file, destination_);
    } else {
      file_system_->copy_access(destination_, staged_file);
      file_system_->rename(staged_file, destination_);
    }
  }
  staging_.reset();
}

TemporaryDirectory::TemporaryDirectory() {
  std::string pattern = fs::temp_directory_path() / "tenon-XXXXXX";
  if (!mkdtemp(pattern.data())) throw_write_error(pattern, {errno, std::generic_category()});
  path_ = pattern;
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored_error;
  fs::remove_all(path_, ignored_error);
}

}  // namespace tenon
