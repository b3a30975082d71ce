#pragma once

#include <string_view>

namespace tenon {

/// Returns true for a setting that names a resource of the server or protects its secrets. Once a session's startup
/// values are frozen, it cannot change such a setting.
inline bool is_server_setting(std::string_view key) {
  return key == "spark.master" || key == "spark.local.dir" || key == "spark.tenon.traceFile" ||
         key.starts_with("spark.redaction.");
}

}  // namespace tenon
