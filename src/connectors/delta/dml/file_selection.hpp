#pragma once

#include "connectors/delta/write/transaction.hpp"

namespace tenon::delta {

/// Implements RowTransaction::select_files. The first columns of `scan` are those of the transaction's snapshot.
FileSelection read_matching_files(Transaction& transaction, const plan::Scan& scan, const Exprs& conditions);

}  // namespace tenon::delta
