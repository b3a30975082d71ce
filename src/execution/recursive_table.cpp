#include "execution/recursive_table.hpp"

#include <utility>
#include "catalog/scan_request.hpp"
#include "common/errors.hpp"
#include "execution/execute.hpp"
#include "optimizer/rules.hpp"
#include "optimizer/statistics/cardinality_estimator.hpp"

namespace tenon {
namespace {

/// The value of the level limit or the row limit that disables it.
constexpr int kUnlimited = -1;

class RecursiveTable : public TableProvider {
 public:
  explicit RecursiveTable(Recursion recursion) : recursion_(std::move(recursion)) {}

  const StructType& schema() const override { return recursion_.placeholder->schema(); }
  std::string describe() const override { return "recursion"; }
  double estimate_row_count() const override {
    return 10 * CardinalityEstimator(Settings()).estimate_row_count(recursion_.anchor.plan);
  }

  MorselSource scan(const ScanRequest& request) const override {
    return {1, estimate_row_count(),
            [this, columns = request.columns, settings = request.settings](std::size_t, BatchConsumer consume) {
              read_levels(columns, settings, consume);
            }};
  }

 private:
  void read_levels(const std::vector<std::size_t>& columns, const Settings& settings, BatchConsumer consume) const {
    std::vector<Batch> level = collect_query(recursion_.anchor, settings);
    const std::string limit_key = "spark.sql.cteRecursionRowLimit";
    const std::int64_t max_row_count = settings.get_int(limit_key);
    // All levels share one current time, and one state of each random generator.
    OptimizerContext context(settings);
    const PlanPtr step = bind_query_constants(recursion_.step.plan, context);
    std::size_t row_count = 0;
    for (int depth = 1; !level.empty(); ++depth) {
      if (recursion_.max_recursion_depth != kUnlimited && depth > recursion_.max_recursion_depth) {
        throw_error(
            "RECURSION_LEVEL_LIMIT_EXCEEDED",
            "The recursion has not ended after {} levels. To allow more, write WITH RECURSIVE name MAX RECURSION "
            "LEVEL n AS (...).",
            recursion_.max_recursion_depth);
      }
      for (const Batch& batch : level) {
        if (!consume_in_slices(batch.select(columns), settings.batch_rows, consume)) return;
      }
      row_count += count_rows(level);
      if (max_row_count != kUnlimited && std::cmp_greater_equal(row_count, max_row_count)) {
        throw_error("RECURSION_ROW_LIMIT_EXCEEDED", "The recursion has reached {} rows. To allow more, set {}.",
                    max_row_count, limit_key);
      }
      level = collect_query(make_step_query(step, make_memory_table(schema(), std::move(level))), settings);
    }
  }

  Query make_step_query(const PlanPtr& plan, const TableProviderPtr& rows) const {
    Query step = recursion_.step;
    step.plan = transform_up(plan, [&](const PlanPtr& node) {
      const auto* scan = node->as<plan::Scan>();
      return scan && scan->table == recursion_.placeholder ? make_plan(plan::Scan{rows, scan->columns}) : node;
    });
    return step;
  }

  Recursion recursion_;
};

}  // namespace

TableProviderPtr make_recursive_table(Recursion recursion) {
  return std::make_shared<RecursiveTable>(std::move(recursion));
}

}  // namespace tenon
