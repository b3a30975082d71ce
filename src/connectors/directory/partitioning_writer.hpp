#pragma once

#include "connectors/directory/part_file_spec.hpp"

namespace tenon {

/// Returns a writer that puts each row in the directory of its partition values, in files whose names start with
/// `name_prefix`. The rows of a directory keep their order. Its memory use does not grow with the number of rows.
std::unique_ptr<TaskWriter> create_partitioning_writer(PartFileSpecPtr spec, std::string name_prefix);

}  // namespace tenon
