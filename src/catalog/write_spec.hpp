#pragma once

#include "common/options.hpp"
#include "tenon/types.hpp"

namespace tenon {

enum class SaveMode : std::uint8_t { ErrorIfExists, Append, Overwrite, Ignore };

/// What one write asks of a table.
struct WriteSpec {
  StructType schema;
  SaveMode mode = SaveMode::ErrorIfExists;
  Options options{};
  /// Each batch has an INT column after those of `schema`: its Spark partition id, by which the rows are sorted.
  bool has_partition_ids = false;
};

}  // namespace tenon
