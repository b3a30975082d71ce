#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

// A thin wrapper of SQLite. Every failure is thrown as FAILED_ACCESS_CATALOG.
namespace tenon::sqlite {

using Parameter = std::variant<std::nullptr_t, std::int64_t, std::string_view>;
using Parameters = std::initializer_list<Parameter>;

/// The rows of a running statement.
class Cursor {
 public:
  explicit Cursor(sqlite3_stmt* statement);

  /// Moves to the next row. Returns false after the last one.
  bool advance();
  std::int64_t get_integer(int column) const;
  /// Returns an empty string for NULL.
  std::string get_string(int column) const;

 private:
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
};

/// For one thread. It waits for the locks of other connections, until a timeout or the query's cancellation.
class Connection {
 public:
  Connection(const std::string& path, bool creates_file);

  /// `parameters` are the values of ?1, ?2 and so on.
  Cursor query(std::string_view sql, Parameters parameters = {});
  void execute(std::string_view sql, Parameters parameters = {});
  /// Executes several statements.
  void execute_script(const char* sql);
  /// Returns the first column of the first row.
  std::int64_t query_integer(std::string_view sql, Parameters parameters = {});
  /// Does nothing if no transaction is open.
  void roll_back() noexcept;

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
};

}  // namespace tenon::sqlite
