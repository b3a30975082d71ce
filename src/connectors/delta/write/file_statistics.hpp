#pragma once

#include "catalog/table_change.hpp"
#include "catalog/table_writer.hpp"
#include "connectors/delta/log/schema.hpp"

namespace tenon::delta {

/// Formats the `stats` of a table's files.
class StatisticsFormatter {
 public:
  StatisticsFormatter(const Metadata& metadata, const Protocol& protocol, const Settings& settings);

  /// The paths of `columns` have physical names, and are in schema order. A column may be absent.
  std::string format(std::size_t row_count, std::span<const FileColumnStatistics> columns) const;

 private:
  /// With physical names, sorted.
  std::vector<FieldPath> indexed_paths_;
  std::size_t string_prefix_length_;
  bool has_tight_bounds_;
};

/// Returns the logical paths of the fields that have statistics, none of which is a struct, as
/// `delta.dataSkippingStatsColumns` or `delta.dataSkippingNumIndexedCols` selects them.
std::vector<FieldPath> get_indexed_fields(const StructType& schema, const Metadata& metadata);
/// Throws if `delta.dataSkippingStatsColumns` names a field that cannot have statistics.
void validate_statistics_columns(const StructType& schema, const Metadata& metadata);
/// Returns whether a field of `type` can have a minimum and a maximum.
bool has_statistics_bounds(const DataType& type);

}  // namespace tenon::delta
