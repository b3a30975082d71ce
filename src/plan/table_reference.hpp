#pragma once

#include <map>

#include "common/options.hpp"
#include "plan/ast.hpp"

namespace tenon::ast {

inline constexpr const char* kVersionAsOfOption = "versionAsOf";
inline constexpr const char* kTimestampAsOfOption = "timestampAsOf";

/// A table's name with the options of a reader. The syntax tree has it as the call of an internal table function.
struct TableReference {
  Names parts;
  std::map<std::string, std::string> options{};
  /// TIMESTAMP AS OF. Null for none.
  ExprPtr timestamp{};
};

/// Returns a TableName if `reference` has only its name.
RelationPtr make_table_reference(const TableReference& reference);
/// The inverse of make_table_reference. Returns nullopt for any other relation.
std::optional<TableReference> match_table_reference(const Relation& relation);

/// Throws if `options` select a version of the table or view `quoted_name`, which has none.
void check_no_time_travel(const Options& options, const std::string& quoted_name);

}  // namespace tenon::ast
