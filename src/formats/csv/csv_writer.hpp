#pragma once

#include "formats/file_format.hpp"

namespace tenon {

std::unique_ptr<OrderedWriter> make_csv_writer(const StructType& schema, const Options& options,
                                               const Settings& settings, ByteSink sink);

}  // namespace tenon
