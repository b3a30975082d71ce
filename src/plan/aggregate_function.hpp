#pragma once

#include "plan/expr.hpp"

namespace tenon {

/// The running state of one aggregate function for many groups, numbered from 0.
class Accumulator {
 public:
  virtual ~Accumulator() = default;

  /// Grows the state to `group_count` groups. It never shrinks.
  virtual void resize(std::size_t group_count) = 0;
  /// Row i of `args` belongs to group `group_ids[i]`.
  virtual void update(Vectors args, RowIndices group_ids) = 0;
  /// Returns the partial state of every group, as input for merge(). The accumulator must not be used afterwards.
  virtual Vector take_state() = 0;
  virtual void merge(const Vector& state, RowIndices group_ids) = 0;
  /// Returns the final result of every group. The accumulator must not be used afterwards.
  virtual Vector finalize() = 0;
  /// Estimates the size of all groups' states, without unused capacity. It takes constant time.
  virtual std::size_t estimate_byte_count() const = 0;
};

struct AggregateFunction {
  std::string name;
  DataType type;
  bool nullable = true;
  Exprs args{};
  std::function<std::unique_ptr<Accumulator>()> create_accumulator{};
  /// The input is deduplicated even without the DISTINCT keyword.
  bool is_implicitly_distinct = false;
  std::shared_ptr<const BindInfo> bind_info{};
};

}  // namespace tenon
