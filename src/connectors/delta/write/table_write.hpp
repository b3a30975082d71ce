#pragma once

#include "connectors/delta/write/transaction.hpp"
#include "connectors/stored_table.hpp"

namespace tenon::delta {

/// The ways to start a write, as far as they differ once it runs.
enum class WriteKind : std::uint8_t {
  /// A write to a table by its name. Values are cast to the table's types.
  Insert,
  /// DataFrameWriter.save, and saveAsTable in the mode `overwrite`. Nothing is cast.
  Save,
  /// The rows of a table that the transaction has just defined. They replace all others.
  Definition,
};

/// Adds an append or an overwrite to `transaction`, and returns its description as a WRITE.
OperationSummary apply_write(Transaction& transaction, TableWrite write, WriteKind kind);
/// Runs and commits `write`, unless it is idempotent and has been committed. Without rows, it is TRUNCATE.
void commit_write(const SnapshotPtr& snapshot, const TableWrite& write, WriteKind kind, const QueryRunner& runner);

}  // namespace tenon::delta
