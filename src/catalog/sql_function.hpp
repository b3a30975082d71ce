#pragma once

#include <memory>
#include <optional>

#include "catalog/catalog_names.hpp"
#include "common/settings.hpp"
#include "types/types.hpp"

namespace tenon {

// A catalog stores these without reading them.
namespace ast {
struct Expr;
struct Relation;
}  // namespace ast

/// In the name of a call, it selects a temporary function even if a built-in one has the same name.
inline constexpr std::string_view kSessionFunctionPrefix = "session.";

/// The definition of CREATE FUNCTION ... RETURN. Each syntax tree has its source text beside it and nothing is
/// resolved, so a persistent catalog can store the other members and parse the trees again.
struct SqlFunctionDefinition {
  struct Parameter {
    /// Its metadata has the comment.
    StructField field;
    std::string default_text{};
    /// Null if the parameter is required.
    std::shared_ptr<const ast::Expr> default_value{};
  };

  std::string name{};
  std::vector<Parameter> parameters{};
  bool returns_table = false;
  /// For a table function, a struct of its columns.
  std::optional<DataType> return_type{};
  std::string body_text{};
  /// Only a scalar function has an expression, and only a table function has a query.
  std::shared_ptr<const ast::Expr> expression{};
  std::shared_ptr<const ast::Relation> query{};
  std::optional<std::string> comment{};
  /// These two and `return_type` are inferred from the body if the statement omits them.
  std::optional<bool> is_deterministic{};
  std::optional<bool> reads_data{};
  /// The settings when the function was defined.
  Settings settings{};
  /// The current database at that time.
  std::string current_database{};
  /// The database that stores the function. Empty for a temporary one.
  std::string database{};
};

/// Returns the name of a temporary function, or spark_catalog.db.name.
inline std::string get_display_name(const SqlFunctionDefinition& function) {
  return function.database.empty() ? function.name
                                   : std::string(kSessionCatalogName) + "." + function.database + "." + function.name;
}

using SqlFunctionPtr = std::shared_ptr<const SqlFunctionDefinition>;

}  // namespace tenon
