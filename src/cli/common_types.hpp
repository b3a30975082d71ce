#pragma once

#include "cli/commands.hpp"

namespace tenon::cli {

/// The column that one input contributes to a result column.
struct InputColumn {
  DataFrame rows;
  StructField field;
};

/// Returns true if the common type of `columns` would round one of their values, as DOUBLE does a long id. It reads the
/// inputs only if their types allow that. Throws instead if the columns are nested, and so cannot become text.
bool would_round_values(const std::vector<InputColumn>& columns);

}  // namespace tenon::cli
