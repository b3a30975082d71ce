#include <algorithm>

#include "common/errors.hpp"
#include "connectors/delta/log/paths.hpp"
#include "connectors/delta/maintenance/maintenance.hpp"
#include "connectors/delta/read/snapshot_scan.hpp"
#include "connectors/directory/partition_values.hpp"
#include "filesystem/output.hpp"

namespace tenon::delta {
namespace {

/// The text of each manifest, by its directory.
using Manifests = std::map<std::filesystem::path, std::string>;

Manifests collect_manifests(const Snapshot& snapshot, const std::filesystem::path& root, const Settings& settings) {
  const std::vector<AddFilePtr>& files = snapshot.get_files(settings);
  std::vector<std::filesystem::path> directories(files.size(), root);
  for (const std::size_t column_index : snapshot.get_partition_columns()) {
    const std::string& column = snapshot.get_schema().fields[column_index].name;
    const Vector values = get_partition_values(snapshot, column_index, settings);
    for (std::size_t i = 0; i < files.size(); ++i)
      directories[i] /= format_partition_directory(column, values, i, settings.time_zone);
  }
  Manifests manifests;
  if (snapshot.get_partition_columns().empty()) manifests[root] = "";
  for (std::size_t i = 0; i < files.size(); ++i)
    manifests[directories[i]] += format_location(resolve_path(snapshot.get_table_path(), files[i]->path)) + "\n";
  return manifests;
}

void remove_stale_manifests(FileSystem& file_system, const std::filesystem::path& directory,
                            const Manifests& manifests) {
  for (const FileSystem::Entry& entry : file_system.list_directory(directory, "")) {
    if (entry.type == FileSystem::Type::Directory) {
      remove_stale_manifests(file_system, directory / entry.name, manifests);
      file_system.remove_directory_if_empty(directory / entry.name);
    } else if (!manifests.contains(directory)) {
      file_system.remove_file(directory / entry.name);
    }
  }
}

}  // namespace

void generate_manifest(const Snapshot& snapshot, const Settings& settings) {
  if (snapshot.get_column_mapping_mode() != ColumnMappingMode::None) {
    throw_error("DELTA_UNSUPPORTED_MANIFEST_GENERATION_WITH_COLUMN_MAPPING",
                "A manifest cannot describe a table with column mapping.");
  }
  const auto has_deletion_vector = [](const AddFilePtr& file) { return file->deletion_vector.has_value(); };
  if (std::ranges::any_of(snapshot.get_files(settings), has_deletion_vector)) {
    throw_error("DELTA_UNSUPPORTED_GENERATE_WITH_DELETION_VECTORS",
                "A manifest cannot describe deletion vectors. Run REORG TABLE ... APPLY (PURGE) first.");
  }
  const std::filesystem::path root = snapshot.get_table_path() / "_symlink_format_manifest";
  const Manifests manifests = collect_manifests(snapshot, root, settings);
  const std::shared_ptr<FileSystem> file_system = get_file_system(root, settings);
  translate_write_errors(root.native(), [&] {
    for (const auto& [directory, text] : manifests) {
      file_system->create_directories(directory, FileSystem::Access::Default);
      AtomicFileWriter manifest(file_system, directory / "manifest");
      manifest.write(text);
      manifest.commit();
    }
    remove_stale_manifests(*file_system, root, manifests);
  });
}

}  // namespace tenon::delta
