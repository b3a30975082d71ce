#pragma once

#include <filesystem>

namespace tenon {

inline std::filesystem::path get_executable_path() { return std::filesystem::read_symlink("/proc/self/exe"); }

/// Returns the directory of the Python package and the UDF workers, in a build tree or an installation.
inline std::filesystem::path get_share_directory() {
  return get_executable_path().parent_path().parent_path() / "share/tenon";
}

}  // namespace tenon
