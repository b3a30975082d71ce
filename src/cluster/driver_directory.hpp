#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace tenon::cluster {

/// The directory through which a Python program exchanges SparkFiles and accumulator updates with its workers, as
/// python/tenon/driver_directory.py lays it out. Each task process has a replica: the files arrive with a stage, and
/// the updates leave with each successful task.
class DriverDirectory {
 public:
  /// Returns nullopt unless this process is a Python program's private server.
  static std::optional<DriverDirectory> find();
  /// Returns this process's replica. The first call creates it, and must precede the start of the Python workers.
  static const DriverDirectory& get_replica();

  /// Each result of these two is the argument of `unpack` in another process.
  std::string pack_shared_files() const;
  /// Also removes the updates. Returns an empty string if there are none.
  std::string take_accumulator_updates() const;
  /// A file appears only when it is complete.
  void unpack(std::string_view packed_files) const;

 private:
  explicit DriverDirectory(std::filesystem::path path) : path_(std::move(path)) {}

  std::filesystem::path path_;
};

}  // namespace tenon::cluster
