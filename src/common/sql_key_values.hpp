#pragma once

#include <string_view>
#include <vector>

namespace tenon {

/// Both views are parts of the SQL text, with any quotes.
struct SqlKeyValue {
  std::string_view key;
  std::string_view value;
  /// True in SET and OPTIONS. False for any other quoted text, whose key is the token before it.
  bool is_option;
};

/// Finds the values that may be secrets, in order and without overlaps. `sql` need not be valid or complete.
std::vector<SqlKeyValue> find_sql_key_values(std::string_view sql);

}  // namespace tenon
