#pragma once

#include "connectors/delta/write/transaction.hpp"

// Liquid clustering, whose columns are in the metadata domain `delta.clustering`.
namespace tenon::delta {

/// Each is a path of field names.
using ClusteringColumns = std::vector<std::vector<std::string>>;

/// Returns logical names. Empty if the table is not clustered.
ClusteringColumns get_clustering_columns(const Snapshot& snapshot);
/// Validates `columns` against the transaction's metadata, and adds the table features and the domain to the commit.
void set_clustering_columns(Transaction& transaction, const ClusteringColumns& columns);
/// Returns a JSON array of arrays.
std::string format_clustering_columns(const ClusteringColumns& columns);

}  // namespace tenon::delta
