#pragma once

#include <filesystem>

#include "catalog/table_provider.hpp"
#include "catalog/table_writer.hpp"

namespace tenon {

struct DirectoryDestination {
  /// If empty, the extension of `path` selects it.
  std::string format;
  /// As the user gave it.
  std::string path;
  std::vector<std::string> partition_by{};
  /// Each Spark partition is a bucket, whose id is in the names of its files.
  bool is_bucketed = false;
  /// As in CommitOptions.
  std::vector<std::filesystem::path> replaced_directories{};
  /// Receives the relative paths of the new files. If it throws, nothing is committed.
  std::function<void(const std::vector<std::filesystem::path>&)> before_commit{};
};

/// Returns a write-only table that is a directory of part files, as Spark writes it.
TableProviderPtr make_directory_destination(DirectoryDestination destination);

/// The first byte of its serialized task writer, which the argument of the next function does not have.
inline constexpr char kDirectoryWriterTag = 'd';
std::unique_ptr<TaskWriter> deserialize_directory_task_writer(std::string_view serialized_writer,
                                                              std::size_t task_index, const Settings& settings);

}  // namespace tenon
