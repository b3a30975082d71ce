#pragma once

#include "catalog/write_spec.hpp"
#include "connectors/directory/locked_table.hpp"
#include "filesystem/staging_area.hpp"

namespace tenon {

struct CommitOptions {
  /// As the user gave it.
  std::string path;
  SaveMode mode = SaveMode::ErrorIfExists;
  /// With SaveMode::Overwrite, replaces only the directories that receive files.
  bool overwrites_dynamically = false;
  bool writes_success_marker = true;
  /// If not empty, a static overwrite replaces only the content of these relative directories.
  std::vector<std::filesystem::path> replaced_directories{};
};

/// Publishes the part files of one write, in one process or from the tasks of a cluster. The destination does not
/// change before commit(). docs/writing.md describes the protocol.
class OutputCommitter {
 public:
  /// Recovers the destination from a crashed writer, and creates the staging area. Returns null if the save mode says
  /// to write nothing, and throws if it says to fail.
  static std::unique_ptr<OutputCommitter> begin(std::shared_ptr<FileSystem> file_system, CommitOptions options);

  /// Any number of part writers may write here.
  std::filesystem::path get_parts_directory() const { return staging_->get_path() / "parts"; }
  /// `files` are relative to the parts directory. Other files there, such as those of failed tasks, are discarded.
  void commit(const std::vector<std::filesystem::path>& files);

 private:
  using Paths = std::vector<std::filesystem::path>;

  OutputCommitter(std::shared_ptr<FileSystem> file_system, CommitOptions options);

  void recover_destination();
  std::optional<FileSystem::Type> find_destination_type() const;
  bool should_write(std::optional<FileSystem::Type> destination_type) const;
  void create_staging_area();

  std::filesystem::path assemble_table(const Paths& files);
  /// Returns false if a concurrent writer has created or removed the destination, so that the attempt must be repeated.
  bool try_commit(const Paths& files, const std::filesystem::path& source_directory);
  void commit_to_table(LockedTable& table, const Paths& files, const std::filesystem::path& source_directory);
  bool try_exchange(const Paths& files, const std::filesystem::path& table_directory);
  CommitJournal plan_commit(const Paths& files) const;

  std::shared_ptr<FileSystem> file_system_;
  CommitOptions options_;
  std::filesystem::path destination_;
  std::optional<StagingArea> staging_;
};

}  // namespace tenon
