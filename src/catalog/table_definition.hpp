#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tenon/types.hpp"

namespace tenon {

using TableProperties = std::map<std::string, std::string>;

struct BucketSpec {
  int bucket_count = 0;
  std::vector<std::string> columns{};
  std::vector<std::string> sort_columns{};
};

/// An item of PARTITIONED BY: a column, or a function of one such as `days(ts)` or `bucket(16, id)`.
struct PartitionField {
  std::string column;
  /// In lower case. Empty for the column itself.
  std::string transform{};
  std::optional<int> parameter{};
};

/// The values of the partition columns, in the order of PARTITIONED BY. A value is the unescaped text of a directory
/// name, so NULL is __HIVE_DEFAULT_PARTITION__.
using PartitionValues = std::vector<std::string>;

/// A partition that is registered in a catalog.
struct TablePartition {
  bool operator==(const TablePartition&) const = default;

  /// An absolute path or a URI.
  std::string location{};
  /// Such as its statistics.
  TableProperties parameters{};
};

/// A table as CREATE TABLE declares it.
struct TableDefinition {
  /// In lower case, such as "parquet" or "delta".
  std::string format{};
  /// A column's comment, default, generation expression and identity are in its metadata, under Spark's keys.
  StructType schema{};
  std::vector<PartitionField> partitioning{};
  std::optional<BucketSpec> buckets{};
  /// CLUSTER BY. Each column is a path of field names.
  std::vector<std::vector<std::string>> clustering_columns{};
  /// An absolute path or a URI.
  std::string location{};
  /// For the format's reader and writer.
  TableProperties options{};
  TableProperties properties{};
  std::optional<std::string> comment{};
  /// The SQL condition of each CHECK constraint, by its name.
  std::map<std::string, std::string> check_constraints{};
  /// The partitions of a table of plain files. Nullopt if a catalog does not track them.
  std::optional<std::map<PartitionValues, TablePartition>> partitions{};
};

}  // namespace tenon
