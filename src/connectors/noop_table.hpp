#pragma once

#include "catalog/table_provider.hpp"

namespace tenon {

/// Returns the table of the format `noop`, whose writer runs the query and discards the rows.
TableProviderPtr make_noop_table();

}  // namespace tenon
