#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The names of collations.
namespace tenon {

/// The collation of a string that combines two columns with different collations. It cannot be compared.
inline constexpr std::string_view kIndeterminateCollation = "null";
/// Collations are in this catalog and schema.
inline constexpr std::string_view kCollationCatalog = "SYSTEM";
inline constexpr std::string_view kCollationSchema = "BUILTIN";

struct Collation {
  enum class Kind : std::uint8_t { Binary, Lowercase, Icu };

  /// Returns the canonical name, such as "de_CI_AI".
  std::string get_name() const;

  Kind kind = Kind::Binary;
  /// The name without specifiers, such as "UTF8_LCASE" or "sr_Cyrl_SRB".
  std::string base_name{};
  /// ICU's id, such as "sr_Cyrl_RS". Empty for the root locale.
  std::string locale{};
  bool ignores_case = false;
  bool ignores_accents = false;
  bool ignores_trailing_spaces = false;
};

/// Ignores letter case. An empty `name` is UTF8_BINARY. Throws COLLATION_INVALID_NAME.
Collation parse_collation(std::string_view name);
/// Like parse_collation, for a `name` that may start with SYSTEM.BUILTIN.
Collation parse_qualified_collation(std::string_view name);
/// Returns every collation, in Spark's order.
std::vector<Collation> list_collations();

}  // namespace tenon
