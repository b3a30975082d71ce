#pragma once

#include "catalog/table_provider.hpp"

namespace tenon {

/// One call of a user-defined function on one partition. It is invoked with each batch of the partition in order, and
/// passes the available output to `consume`. The last batch has `is_last` and may be empty. Returns false once
/// `consume` has.
using PartitionCall = std::function<bool(const Batch& rows, bool is_last, BatchConsumer consume)>;
/// Starts a PartitionCall.
using PartitionFunction = std::function<PartitionCall()>;

}  // namespace tenon
