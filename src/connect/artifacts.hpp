#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>
#include "filesystem/output.hpp"

namespace tenon::connect {

/// The artifacts that a client has uploaded: data blocks in memory, and the others in a private temporary directory.
class ArtifactStore {
 public:
  using SharedBytes = std::shared_ptr<const std::string>;

  void add(const std::string& name, std::string bytes);
  void copy_from(const ArtifactStore& other);
  bool contains(const std::string& name) const;
  SharedBytes get_cached_block(const std::string& hash) const;
  /// Returns the jars, and the directory of the classes.
  std::vector<std::string> get_class_path() const;
  /// Returns the directory that has `pyfiles`, `files` and `archives`. Empty if there is no such artifact.
  std::string get_python_directory() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, SharedBytes> contents_by_name_;
  std::optional<TemporaryDirectory> directory_;
};

}  // namespace tenon::connect
