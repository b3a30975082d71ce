#pragma once

#include <memory>

#include "catalog/ordered_writer.hpp"
#include "common/settings.hpp"

namespace tenon {

using ShreddedWriterFactory = std::function<std::unique_ptr<OrderedWriter>(const StructType& shredded_schema)>;

/// Returns a writer that infers a shredded schema from its first rows, calls `create_writer` once, and passes the
/// shredded rows to the result.
std::unique_ptr<OrderedWriter> make_variant_shredding_writer(StructType schema, std::size_t chunk_row_count,
                                                             const Settings& settings,
                                                             ShreddedWriterFactory create_writer);

}  // namespace tenon
