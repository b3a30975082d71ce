#pragma once

#include "vector/vector.hpp"

// For evaluating an expression over one probe row and consecutive build rows, without gathering either.
namespace tenon {

/// Returns the same columns with new reference counts. Slicing them does not contend with other threads' slices.
Batch make_private_references(const Batch& batch);

/// Returns the columns of `probe` at `probe_row` as constants, followed by `row_count` rows of `build`.
Batch make_pair_block(const Batch& probe, std::size_t probe_row, const Batch& build, std::size_t first_build_row,
                      std::size_t row_count);

}  // namespace tenon
