#pragma once

#include "catalog/write_spec.hpp"
#include "commands/session_state.hpp"
#include "plan/table_command.hpp"

// The actions of DataFrameWriter and DataFrameWriterV2.
namespace tenon {

/// What a writer has been told before its action.
struct DataFrameWrite {
  AnalyzedRelationPtr rows{};
  /// Empty for the default one.
  std::string format{};
  /// Only for DataFrameWriter.
  SaveMode mode = SaveMode::ErrorIfExists;
  TableProperties options{};
  /// Only for DataFrameWriterV2.
  TableProperties properties{};
  std::vector<PartitionField> partitioning{};
  std::optional<BucketSpec> buckets{};
  std::vector<ast::Names> clustering_columns{};
  bool evolves_schema = false;
};

void save_to_path(const DataFrameWrite& write, const std::string& path, SessionState& session);
void save_as_table(const DataFrameWrite& write, const TableIdentifier& identifier, SessionState& session);
void insert_into_table(const DataFrameWrite& write, const TableIdentifier& identifier, SessionState& session);

/// DataFrameWriterV2's create, replace and createOrReplace.
void write_to_new_table(const DataFrameWrite& write, const TableIdentifier& identifier, ast::CreateTable::Mode mode,
                        SessionState& session);
/// Its append, overwrite and overwritePartitions. `condition` is for Mode::ReplaceWhere.
void write_to_existing_table(const DataFrameWrite& write, const TableIdentifier& identifier, ast::Insert::Mode mode,
                             const ast::ExprPtr& condition, SessionState& session);
/// Parses the arguments of clusterBy.
std::vector<ast::Names> parse_field_paths(const std::vector<std::string>& names);
/// Converts an argument of partitionedBy: a column, or a transform of one.
PartitionField to_partition_field(const ast::Expr& expr);

}  // namespace tenon
