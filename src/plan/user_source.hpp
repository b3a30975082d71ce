#pragma once

#include "common/errors.hpp"
#include "plan/plan.hpp"

namespace tenon {

/// A condition on one column or struct field, as Spark's data source API describes it.
struct SourceFilter {
  /// Spark's class name, such as "EqualTo".
  std::string name;
  std::vector<std::string> column_path;
  /// One row, which is an array for "In". Absent for "IsNull" and "IsNotNull".
  std::optional<Vector> value{};
  bool is_negated = false;
};

struct SourceRead {
  /// Outputs the table's rows in partitions.
  PlanPtr plan;
  /// For each filter, whether `plan` applies it.
  std::vector<bool> is_filter_applied;
};

/// A table that a user's code reads. The optimizer replaces its scan with the result of plan_read.
class UserSource : public TableProvider {
 public:
  /// The result defines `columns`, which are one for each field of the table.
  virtual SourceRead plan_read(const Exprs& columns, const std::vector<SourceFilter>& filters,
                               const Settings& settings) const = 0;

  MorselSource scan(const ScanRequest& /*request*/) const final {
    throw_error("INTERNAL_ERROR", "The scan of {} was not replaced by its plan.", describe());
  }
};

inline const UserSource* find_user_source(const Plan& node) {
  const auto* scan = node.as<plan::Scan>();
  return scan ? dynamic_cast<const UserSource*>(scan->table.get()) : nullptr;
}

}  // namespace tenon
