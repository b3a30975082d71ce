#pragma once

#include "catalog/table_provider.hpp"
#include "common/options.hpp"

// Files, directories and globs as tables to read.
namespace tenon {

struct TableDefinition;

struct ReadRequest {
  /// "parquet", "csv", "json" or "text". If empty, the extension of the files selects it.
  std::string format;
  /// Files, directories or globs.
  std::vector<std::string> paths;
  Options options{};
  std::optional<StructType> schema{};
};

TableProviderPtr open_files(const ReadRequest& request, const Settings& settings);
/// As open_files, for a table of plain files. An empty schema is inferred.
TableProviderPtr open_table_files(const TableDefinition& definition, const Options& options, const Settings& settings);
/// Returns the format of the files at `path`, by their extension.
std::string detect_format(const std::string& path, const Settings& settings);

/// The listing of a table from open_files is fixed. This lists its root paths again, in place, and keeps its schema.
/// Scans that have started keep the old listing. If it throws, each use of the table lists again, until that succeeds.
/// Does nothing for any other table.
void refresh_file_listing(const TableProvider& table, const Settings& settings);
/// Returns a table with the listing and schema of `table`, which is from open_files, and no file opened yet.
TableProviderPtr reopen_files(const TableProvider& table, const Settings& settings);
/// Returns the absolute paths that a table from open_files was opened with, after glob expansion, or else none.
std::vector<std::string> get_root_paths(const TableProvider& table);

/// Returns true if `table` is a file table that was opened with lossless defaults.
bool uses_lossless_defaults(const TableProvider& table);

struct FileColumns {
  std::string path;
  std::vector<std::string> names;
};

/// `table` must be a result of open_files.
std::vector<FileColumns> list_columns_by_file(const TableProvider& table);

}  // namespace tenon
