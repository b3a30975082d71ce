#include "cluster/driver_directory.hpp"

#include <cstdlib>
#include <fstream>
#include <vector>

#include "common/errors.hpp"
#include "filesystem/output.hpp"
#include "vector/binary_serializer.hpp"

namespace tenon::cluster {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDriverDirectoryVariable = "TENON_DRIVER_DIRECTORY";
constexpr const char* kSharedFilesSubdirectory = "files";
constexpr const char* kAccumulatorsSubdirectory = "accumulators";
/// They are part of a stage, which the JVM holds in one array.
constexpr std::uintmax_t kMaxPackedBytes = 1 << 30;

struct PackedFile {
  template <class Archive>
  friend void serialize(Archive& archive, PackedFile& file) {
    archive(file.relative_path, file.permissions, file.content);
  }

  std::string relative_path;
  fs::perms permissions = fs::perms::none;
  std::string content{};
};

std::vector<PackedFile> read_subdirectory(const fs::path& root, const char* name) {
  std::vector<PackedFile> files;
  if (!fs::exists(root / name)) return files;
  std::uintmax_t byte_count = 0;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root / name)) {
    if (!entry.is_regular_file()) continue;
    byte_count += entry.file_size();
    if (byte_count > kMaxPackedBytes) {
      throw_error("CLUSTER_FAILED", "The {} that a program shares with a cluster cannot exceed {} MiB together.", name,
                  kMaxPackedBytes >> 20);
    }
    PackedFile& file = files.emplace_back(entry.path().lexically_relative(root), entry.status().permissions());
    file.content.resize(entry.file_size());
    if (!std::ifstream(entry.path(), std::ios::binary).read(file.content.data(), std::ssize(file.content)))
      throw_error("CLUSTER_FAILED", "Cannot read the file {}.", entry.path().string());
  }
  return files;
}

}  // namespace

std::optional<DriverDirectory> DriverDirectory::find() {
  const char* path = std::getenv(kDriverDirectoryVariable);
  return path ? std::optional(DriverDirectory(path)) : std::nullopt;
}

const DriverDirectory& DriverDirectory::get_replica() {
  static const DriverDirectory kReplica = [] {
    // Spark removes an executor's local directory.
    const char* local_directory = std::getenv("TENON_LOCAL_DIR");
    const fs::path path =
        (local_directory ? local_directory : fs::temp_directory_path()) / ("tenon-driver-" + generate_random_id());
    fs::create_directory(path);
    fs::permissions(path, fs::perms::owner_all);
    setenv(kDriverDirectoryVariable, path.c_str(), 1);
    return DriverDirectory(path);
  }();
  return kReplica;
}

std::string DriverDirectory::pack_shared_files() const {
  return serialize_to_string(read_subdirectory(path_, kSharedFilesSubdirectory));
}

std::string DriverDirectory::take_accumulator_updates() const {
  const std::vector<PackedFile> files = read_subdirectory(path_, kAccumulatorsSubdirectory);
  fs::remove_all(path_ / kAccumulatorsSubdirectory);
  return files.empty() ? "" : serialize_to_string(files);
}

void DriverDirectory::unpack(std::string_view packed_files) const {
  std::vector<PackedFile> files;
  BinaryDeserializer{packed_files}(files);
  for (const PackedFile& file : files) {
    const fs::path relative_path = fs::path(file.relative_path).lexically_normal();
    if (relative_path.empty() || relative_path.is_absolute() || *relative_path.begin() == "..")
      throw_error("CLUSTER_FAILED", "The shared file {} is outside the driver's directory.", file.relative_path);
    const fs::path temporary_path = path_ / generate_random_id();
    if (!std::ofstream(temporary_path, std::ios::binary).write(file.content.data(), std::ssize(file.content)).flush())
      throw_error("CLUSTER_FAILED", "Cannot write the file {}.", temporary_path.string());
    fs::permissions(temporary_path, file.permissions);
    fs::create_directories((path_ / relative_path).parent_path());
    fs::rename(temporary_path, path_ / relative_path);
  }
}

}  // namespace tenon::cluster
