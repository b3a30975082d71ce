#pragma once

#include "catalog/table_provider.hpp"

namespace tenon {

/// Returns the result of the table function `collations()`.
TableProviderPtr make_collations_table();

}  // namespace tenon
