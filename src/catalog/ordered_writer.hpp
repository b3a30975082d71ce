#pragma once

#include <functional>
#include <vector>

#include "vector/vector.hpp"

namespace tenon {

/// Receives a query's rows. They are split, in order, into chunks that are encoded in parallel and committed in order.
class OrderedWriter {
 public:
  /// Returns false if the writer needs no more input.
  using Commit = std::function<bool()>;

  virtual ~OrderedWriter() = default;

  /// Every chunk but the last has at least this many rows, if the memory limit allows.
  virtual std::size_t get_chunk_row_count() const = 0;
  /// Called concurrently. The returned commits run one at a time, in chunk order.
  virtual Commit encode(std::vector<Batch> chunk) = 0;
  /// Called only when the whole query has succeeded.
  virtual void finish() = 0;
};

}  // namespace tenon
