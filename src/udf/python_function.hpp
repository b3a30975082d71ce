#pragma once

#include <map>

#include "common/json_text.hpp"
#include "udf/worker_call.hpp"

namespace tenon {

/// Pickled code from a session's client.
struct PythonCode {
  /// `kind` and `parameters` are those of a runner in python/tenon/worker/runners.py.
  WorkerFunction make_function(std::string_view kind, const JsonMembers& parameters, StructType output,
                               const Settings& settings) const;
  /// Runs the function during planning. An exception in it is thrown as `error_condition`, after `error_prefix`.
  Batch run_function(WorkerFunction function, const Batch& rows, std::string_view error_condition,
                     std::string_view error_prefix) const;
  /// Returns other code for the same session, such as an object that this code has created.
  PythonCode with_pickled(std::string_view bytes) const;

  std::shared_ptr<WorkerPool> pool;
  /// Returns the directory of the session's Python files, other files and archives. Empty if it has none.
  std::function<std::string()> get_artifact_directory;
  std::string python_version;
  std::string pickled;
};

}  // namespace tenon
