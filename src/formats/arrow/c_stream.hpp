#pragma once

#include "catalog/ordered_writer.hpp"
#include "catalog/table_provider.hpp"

struct ArrowArrayStream;

namespace tenon {

/// Reads the stream to its end, and releases it.
TableProviderPtr import_arrow_stream(ArrowArrayStream* stream);

/// `produce` runs on a separate thread, a bounded number of batches ahead of the reader, and is stopped when the stream
/// is released.
void export_arrow_stream(const StructType& schema, const Settings& settings,
                         std::function<void(OrderedWriter&)> produce, ArrowArrayStream* out);

}  // namespace tenon
