#pragma once

#include <map>

#include "catalog/column_filter.hpp"
#include "catalog/row_filter.hpp"
#include "catalog/table_summary.hpp"
#include "common/settings.hpp"

namespace tenon {

struct ScanRequest {
  /// Indices into the table's schema, in output order.
  std::vector<std::size_t> columns;
  std::vector<ColumnFilter> filters;
  const Settings& settings;
  /// Maps the index of a struct column to a type with only the referenced fields. A table may return NULL for the other
  /// fields.
  std::map<std::size_t, DataType> required_subfields{};
  /// Morsel boundaries may depend on the thread count. False if an operator can observe them, as rand() does.
  bool allows_adaptive_morsels = false;
  /// Set only for a table that SupportsRowFilter, which must return exactly the rows that it selects.
  std::optional<RowFilter> row_filter{};
  /// Returns the current state of a filter on one of `columns` that becomes stricter during the scan. Thread-safe, and
  /// may be null.
  std::function<std::optional<ColumnFilter>()> get_dynamic_filter{};
  /// For a file reader: one row for each column, of `columns` or `row_filter`, that is not in the file, by its index.
  std::map<std::size_t, Vector> partition_values{};
  /// For read_summary.
  std::vector<SummaryColumn> summary_columns{};
};

}  // namespace tenon
