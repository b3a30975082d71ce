#pragma once

#include "connectors/delta/write/transaction.hpp"

namespace tenon::delta {

/// Adds `deleted_rows` to the deletion vectors of the snapshot's files. It writes all of them to one new file, and
/// replaces each `add` action.
void write_deletion_vectors(Transaction& transaction, const DeletedRows& deleted_rows);

}  // namespace tenon::delta
