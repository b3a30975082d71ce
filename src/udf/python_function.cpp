#include "udf/python_function.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <ranges>

#include "common/errors.hpp"
#include "common/strings.hpp"
#include "formats/json/json_writer.hpp"
#include "vector/text/parse.hpp"

namespace tenon {
namespace {

/// The settings that python/tenon/worker/options.py reads.
constexpr std::array kWorkerSettings{
    "spark.sql.execution.arrow.maxRecordsPerBatch",
    "spark.sql.execution.arrow.pyspark.validateSchema.enabled",
    "spark.sql.execution.arrow.useLargeVarTypes",
    "spark.sql.execution.pandas.convertToArrowArraySafely",
    "spark.sql.execution.pyspark.binaryAsBytes",
    "spark.sql.execution.pyspark.udf.faulthandler.enabled",
    "spark.sql.execution.pyspark.udf.hideTraceback.enabled",
    "spark.sql.execution.pyspark.udf.simplifiedTraceback.enabled",
    "spark.sql.execution.pyspark.udf.tracebackWithLocals.enabled",
    "spark.sql.execution.pythonUDF.mapInBatch.legacy.acceptAnyIterable.enabled",
    "spark.sql.execution.pythonUDF.pandas.intToDecimalCoercionEnabled",
    "spark.sql.execution.pythonUDF.pandas.preferIntExtensionDtype",
    "spark.sql.legacy.execution.pandas.groupedMap.assignColumnsByName",
    "spark.sql.legacy.execution.pythonUDF.pandas.conversion.enabled",
    "spark.sql.legacy.execution.pythonUDTF.pandas.conversion.enabled",
    "spark.sql.python.filterPushdown.enabled",
};

std::string format_worker_settings(const Settings& settings) {
  JsonMembers members;
  for (const char* key : kWorkerSettings) members[key] = to_json_string(settings.get_string(key));
  return to_json_object(members);
}

/// Returns 0 for no timeout.
std::int64_t get_idle_timeout_seconds(const Settings& settings) {
  if (!settings.get_bool("spark.sql.execution.pyspark.udf.killOnIdleTimeout")) return 0;
  static const std::map<std::string, double> kSecondsByUnit{{"us", 1e-6}, {"ms", 1e-3}, {"", 1},     {"s", 1},
                                                            {"m", 60},    {"min", 60},  {"h", 3600}, {"d", 86400}};
  constexpr double kMaxSeconds = 1e9;
  const std::string text = to_ascii_lower(settings.get_string("spark.sql.execution.pyspark.udf.idleTimeoutSeconds"));
  const std::size_t unit_start = text.find_last_of("0123456789") + 1;
  const auto amount = static_cast<double>(parse_integer(text.substr(0, unit_start)).value_or(0));
  return static_cast<std::int64_t>(std::clamp(amount * kSecondsByUnit.at(text.substr(unit_start)), 0.0, kMaxSeconds));
}

}  // namespace

WorkerFunction PythonCode::make_function(std::string_view kind, const JsonMembers& parameters, StructType output,
                                         const Settings& settings) const {
  const std::string time_zone = settings.time_zone.name();
  const std::string artifact_directory = get_artifact_directory();
  return {.description = to_json_object({{"kind", to_json_string(kind)},
                                         {"parameters", to_json_object(parameters)},
                                         {"artifacts", to_json_string(artifact_directory)},
                                         {"python", to_json_string(python_version)},
                                         {"zone", to_json_string(time_zone)},
                                         {"settings", format_worker_settings(settings)}}),
          .code = pickled,
          .output = std::move(output),
          .time_zone = time_zone,
          .is_python = true,
          .uses_artifacts = !artifact_directory.empty(),
          .idle_timeout_seconds = get_idle_timeout_seconds(settings)};
}

Batch PythonCode::run_function(WorkerFunction function, const Batch& rows, std::string_view error_condition,
                               std::string_view error_prefix) const {
  try {
    return WorkerCall(pool, std::move(function))(rows);
  } catch (const Error& error) {
    if (error.condition() != kPythonErrorCondition) throw;
    throw_error(error_condition, "{}: {}", error_prefix, error.message());
  }
}

PythonCode PythonCode::with_pickled(std::string_view bytes) const {
  return {pool, get_artifact_directory, python_version, std::string(bytes)};
}

}  // namespace tenon
