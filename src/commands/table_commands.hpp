#pragma once

#include "commands/evaluation.hpp"
#include "commands/statement_results.hpp"
#include "connectors/stored_table.hpp"
#include "plan/table_command.hpp"

namespace tenon {

using TableCommandPtr = std::shared_ptr<const ast::TableCommand>;

// table_statement_results.cpp

/// Its queries can name the variables of `scope`.
StatementResult execute_table_command(const ast::TableCommand& command, const StatementScope& scope);

// create_table_command.cpp

/// The statement or method that a CreateTable comes from.
struct CreationOrigin {
  WriteOrigin origin = WriteOrigin::Sql;
  /// For saveAsTable.
  std::optional<SaveMode> save_mode{};
};

void execute_command(const ast::CreateTable& command, SessionState& session);
void create_table(const ast::CreateTable& command, const CreationOrigin& origin, const StatementScope& scope);
/// Returns the schema that a new table gets from a query. The defaults and generated values of its sources stay there.
StructType get_query_schema(const AnalyzedRelation& rows);
/// Returns `location` as a normalized path. A relative one is in the directory of the table's database.
std::string resolve_table_location(const std::string& location, const TableIdentifier& identifier,
                                   const SessionState& session);
/// Returns the name that a TableDefinition has for `format`, or for the default format if it is empty.
std::string resolve_table_format(const std::string& format, const Settings& settings);
/// Gives the partition, bucket and clustering columns the letter case of the schema, and validates them.
void resolve_layout_columns(TableDefinition& definition, const Settings& settings);

// alter_table_command.cpp

void execute_command(const ast::AlterTable& command, SessionState& session);

// insert_command.cpp

/// A write whose query has been analyzed, and so has fixed the files that it reads.
struct PreparedWrite {
  AnalyzedRelationPtr rows;
  std::function<void()> run;
};

PreparedWrite prepare_insert(const ast::Insert& command, WriteOrigin origin, const StatementScope& scope);
PreparedWrite prepare_insert(const ast::InsertDirectory& command, const StatementScope& scope);

// partition_commands.cpp

void execute_command(const ast::TruncateTable& command, SessionState& session);
void execute_command(const ast::AddPartitions& command, SessionState& session);
void execute_command(const ast::DropPartitions& command, SessionState& session);
void execute_command(const ast::RenamePartition& command, SessionState& session);
void execute_command(const ast::SetPartitionLocation& command, SessionState& session);
void execute_command(const ast::RepairTable& command, SessionState& session);
StatementResult execute_command(const ast::ShowPartitions& command, SessionState& session);

// analyze_commands.cpp

void execute_command(const ast::AnalyzeTable& command, SessionState& session);
void execute_command(const ast::AnalyzeTables& command, SessionState& session);

}  // namespace tenon
