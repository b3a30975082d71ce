#pragma once

#include "catalog/table_definition.hpp"
#include "connectors/directory/listing.hpp"

namespace tenon {

/// Lists the files of a table of plain files: those of its registered partitions, if a catalog tracks them. A location
/// that does not exist has no files.
Listing list_table_files(const TableDefinition& definition, const Options& options, const Settings& settings);

}  // namespace tenon
