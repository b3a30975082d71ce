#include <algorithm>
#include <cmath>

#include "common/clock.hpp"
#include "common/errors.hpp"
#include "common/json_text.hpp"
#include "connectors/delta/maintenance/maintenance.hpp"
#include "connectors/delta/maintenance/vacuum_plan.hpp"
#include "connectors/delta/retention.hpp"
#include "connectors/delta/write/protocol_upgrades.hpp"
#include "connectors/delta/write/transaction.hpp"
#include "filesystem/output.hpp"
#include "runtime/parallel.hpp"

namespace tenon::delta {
namespace {

constexpr const char* kRetentionCheckKey = "spark.databricks.delta.retentionDurationCheck.enabled";

/// Returns nullopt if the table's own retention period applies. Delta ignores every RETAIN but 0 hours. A longer period
/// than the table's is honored here, since ignoring it would remove files that the user asked to keep.
std::optional<std::int64_t> get_requested_retention(std::optional<double> hours, std::int64_t table_retention,
                                                    const Settings& settings) {
  constexpr double kMaxHours = 1e9;
  if (!hours) return std::nullopt;
  const double rounded_hours = std::floor(*hours + 0.5);
  if (std::isnan(rounded_hours) || rounded_hours < 0)
    throw_error("DELTA_VACUUM_RETENTION_PERIOD_NEGATIVE", "The retention must be at least 0 hours, but is {}.", *hours);
  const std::int64_t retention = static_cast<std::int64_t>(std::min(rounded_hours, kMaxHours)) * kMillisPerHour;
  if (retention >= table_retention) return retention;
  if (retention > 0 && settings.get_bool("spark.databricks.delta.vacuum.retentionWindowIgnore.enabled"))
    return std::nullopt;
  if (!settings.get_bool(kRetentionCheckKey)) return retention;
  throw_error("DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT",
              "The retention period is too low: running queries and time travel may need the files of the last {} "
              "hours. Change the table property delta.deletedFileRetentionDuration, or set {} to false.",
              ceil_div(table_retention, kMillisPerHour), kRetentionCheckKey);
}

/// Adds a commit with no actions to the table's history.
void log_vacuum_step(const std::filesystem::path& table_path, const OperationSummary& summary,
                     const QueryRunner& runner) {
  const std::optional<std::string> is_enabled =
      runner.get_settings().get("spark.databricks.delta.vacuum.logging.enabled");
  if (is_enabled ? !runner.get_settings().get_bool("spark.databricks.delta.vacuum.logging.enabled")
                 : is_remote(table_path))
    return;
  Transaction(load_snapshot(table_path, runner.get_settings()), runner).commit(summary);
}

OperationSummary describe_vacuum_start(const VacuumPlan& plan, std::optional<std::int64_t> requested_retention,
                                       std::int64_t table_retention, const Settings& settings) {
  OperationSummary summary{
      .name = "VACUUM START",
      .parameters = {{"retentionCheckEnabled", to_json_boolean(settings.get_bool(kRetentionCheckKey))},
                     {"defaultRetentionMillis", std::to_string(table_retention)}},
      .metrics = {{"numFilesToDelete", std::ssize(plan.entries)}, {"sizeOfDataToDelete", 0}}};
  if (requested_retention) summary.parameters["specifiedRetentionMillis"] = std::to_string(*requested_retention);
  for (const ExpiredEntry& entry : plan.entries) summary.metrics["sizeOfDataToDelete"] += entry.size;
  return summary;
}

void remove_entries(const std::vector<ExpiredEntry>& entries, const std::filesystem::path& table_path,
                    FileSystem& file_system) {
  parallel_for(kConcurrentRequestCount, entries.size(), [&](std::size_t i) {
    const std::filesystem::path path = table_path / entries[i].path;
    translate_write_errors(path.native(), [&] {
      if (entries[i].is_directory) {
        file_system.remove_directory_if_empty(path);
      } else {
        file_system.remove_file(path);
      }
    });
  });
}

}  // namespace

MaintenanceResult vacuum_table(const SnapshotPtr& snapshot, const ast::VacuumTable& command,
                               const QueryRunner& runner) {
  const Settings& settings = runner.get_settings();
  const std::filesystem::path& table_path = snapshot->get_table_path();
  // An unknown writer feature may reference files that are not in the actions.
  check_writable(snapshot->get_protocol(), snapshot->get_metadata(), table_path.native());
  const std::int64_t table_retention = get_deleted_file_retention(snapshot->get_metadata());
  const std::optional<std::int64_t> retention =
      get_requested_retention(command.retention_hours, table_retention, settings);
  // The previous command may have ended within this millisecond.
  const std::int64_t expiration_time = get_current_millis() + 1 - retention.value_or(table_retention);
  const bool is_lite = command.is_lite.value_or(settings.get_bool("spark.databricks.delta.vacuum.lite.enabled"));
  const std::shared_ptr<FileSystem> file_system = get_file_system(table_path, settings);
  VacuumPlan plan = translate_write_errors(
      table_path.native(), [&] { return plan_vacuum(*snapshot, expiration_time, is_lite, *file_system, settings); });

  MaintenanceResult result{.schema = StructType().add("path", StringType)};
  if (command.is_dry_run) {
    for (const ExpiredEntry& entry : plan.entries) result.rows.push_back({format_location(table_path / entry.path)});
    return result;
  }
  log_vacuum_step(table_path, describe_vacuum_start(plan, retention, table_retention, settings), runner);
  // A RESTORE may have added files again during the listing.
  if (!plan.entries.empty())
    exclude_referenced_files(plan.entries, *load_snapshot(table_path, settings), expiration_time, settings);
  remove_entries(plan.entries, table_path, *file_system);
  log_vacuum_step(table_path,
                  {.name = "VACUUM END",
                   .parameters = {{"status", "COMPLETED"}},
                   .metrics = {{"numDeletedFiles", std::ssize(plan.entries)},
                               {"numVacuumedDirectories", static_cast<std::int64_t>(plan.directory_count)}}},
                  runner);
  result.rows.push_back({format_location(table_path)});
  return result;
}

}  // namespace tenon::delta
