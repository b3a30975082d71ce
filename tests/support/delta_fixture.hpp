#pragma once

#include "connectors/delta/log/actions.hpp"
#include "support/support.hpp"

namespace tenon::test {

/// A fixture that builds a Delta table from single actions, as any other writer could.
class DeltaFixture : public SessionTest {
 protected:
  /// Commits version 0. `schema` is DDL or JSON.
  void create_table(const std::string& schema, std::vector<std::string> partition_columns = {},
                    delta::StringMap properties = {});
  /// Returns the version.
  std::int64_t commit(const delta::Actions& actions);
  /// Writes the rows of `query` to a new data file, and returns its action.
  delta::AddFile write_data_file(const std::string& query, std::string stats = "");
  /// Returns `file` with a deletion vector that has `row_indices`.
  delta::AddFile delete_rows(delta::AddFile file, const std::vector<std::int64_t>& row_indices) const;

  DataFrame load(const std::map<std::string, std::string>& options = {}) const;
  /// Returns the sorted rows of `query`, in which the table is named `t`.
  Lines query_table(const std::string& query) const;
  std::string get_log_path(std::int64_t version, const std::string& suffix = "json") const;

  std::string table_path = directory.get_path("table");
  delta::Metadata metadata;
  std::int64_t next_version = 0;

 private:
  int file_count_ = 0;
};

}  // namespace tenon::test
