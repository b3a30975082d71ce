#pragma once

#include "tenon/value.hpp"
#include "vector/vector.hpp"

namespace tenon {

Batch rows_to_batch(const std::vector<Row>& rows, const StructType& schema);
Row get_row(const Batch& batch, std::size_t row);
StructType infer_schema(const std::vector<Row>& rows, const std::vector<std::string>& names);

}  // namespace tenon
