#include "commands/table_writes.hpp"

#include <algorithm>

#include "commands/partition_specs.hpp"
#include "commands/session_query_runner.hpp"
#include "connectors/directory/file_table.hpp"

namespace tenon {
namespace {

/// Unregisters the partitions that a static overwrite has replaced with no rows. One whose directory exists stays,
/// since a concurrent append has created it again.
void unregister_replaced_partitions(TableDefinition& definition, const PartitionValues& static_values,
                                    const TablePartitions& written_partitions, const Settings& settings) {
  if (!definition.partitions || static_values.size() == definition.partitioning.size()) return;
  std::optional<TablePartitions> directories;
  std::erase_if(*definition.partitions, [&](const auto& entry) {
    const auto& [values, partition] = entry;
    if (!std::ranges::starts_with(values, static_values) || written_partitions.contains(values)) return false;
    if (!directories) directories = discover_partitions(definition, settings);
    return !directories->contains(values) || partition.location != get_default_partition_location(definition, values);
  });
}

void write_to_file_table(const ResolvedTable& table, const FileTable& files, const TableWrite& write,
                         const PartitionValues& static_values, SessionState& session) {
  const SessionQueryRunner runner(session);
  const auto& old_partitions = files.get_definition().partitions;
  TablePartitions written_partitions;
  const auto register_new_partitions = [&](const TablePartitions& partitions) {
    written_partitions = partitions;
    const auto is_registered = [&](const auto& entry) {
      return old_partitions && old_partitions->contains(entry.first);
    };
    if (std::ranges::all_of(partitions, is_registered)) return;
    update_table_record(
        table.identifier, [&](TableRecord& record) { register_partitions(record.definition, partitions); }, session);
  };
  files.write_partitions(write, {.static_values = static_values, .register_partitions = register_new_partitions},
                         runner);
  if (!table.record || (!old_partitions && !table.record->statistics)) return;
  const auto update_record = [&](TableRecord& record) {
    record.statistics.reset();
    // A concurrent overwrite may have unregistered them before the commit.
    register_partitions(record.definition, written_partitions);
    if (write.mode == TableWrite::Mode::Overwrite)
      unregister_replaced_partitions(record.definition, static_values, written_partitions, runner.get_settings());
  };
  update_table_record(table.identifier, update_record, session);
}

}  // namespace

void write_to_table(const ResolvedTable& table, const TableWrite& write, const PartitionValues& static_values,
                    SessionState& session) {
  if (const auto* files = dynamic_cast<const FileTable*>(table.table.get())) {
    write_to_file_table(table, *files, write, static_values, session);
  } else {
    table.table->write(write, SessionQueryRunner(session));
  }
  notify_table_changed(table, session);
}

}  // namespace tenon
