#pragma once

#include <mutex>

#include "execution/spill/spill_writer.hpp"
#include "plan/plan.hpp"

namespace tenon {

using QueryMaterializer = std::function<SpillableBatches(const Query&, const Settings&)>;

/// The rows of a query, computed by the first scan and then stored. Thread-safe.
class CachedTable : public TableProvider {
 public:
  /// Unless `is_recomputable`, the table releases the query's plan once it has the rows.
  CachedTable(Query query, Settings settings, QueryMaterializer compute, bool is_recomputable = false);

  /// Frees the rows of a recomputable table. Running scans keep them, and the next scan computes them again.
  void invalidate() const;
  /// The same, and from now on no scan stores its rows.
  void stop_caching() const;
  /// Returns null once the plan is released.
  PlanPtr get_plan() const;

  const StructType& schema() const override { return query_.schema; }
  std::string describe() const override { return "cache"; }
  bool is_materialized() const override { return get_rows() != nullptr; }
  double estimate_row_count() const override;
  std::optional<ValueRange> estimate_value_range(std::size_t column) const override;
  /// Waits while another query computes the rows. Cancellation ends the wait.
  MorselSource scan(const ScanRequest& request) const override;

 private:
  TableProviderPtr get_rows() const;
  TableProviderPtr load_rows() const;

  Settings settings_;
  QueryMaterializer compute_;
  bool is_recomputable_;
  mutable std::once_flag is_estimated_;
  mutable double estimated_row_count_ = 0;
  /// Held while the rows are computed.
  mutable std::timed_mutex compute_mutex_;
  /// Guards the members below, and is never held for long.
  mutable std::mutex mutex_;
  mutable Query query_;
  mutable TableProviderPtr rows_;
  mutable std::size_t invalidation_count_ = 0;
  mutable bool is_caching_ = true;
};

}  // namespace tenon
