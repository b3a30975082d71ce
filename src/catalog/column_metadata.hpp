#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tenon/types.hpp"

// What a TableDefinition keeps in a column's metadata, under Spark's keys. A CHAR or VARCHAR column has the type
// STRING, and its declared type under kDeclaredTypeKey. Collations are in the type.
namespace tenon {

/// The SQL text of the column's DEFAULT.
inline constexpr std::string_view kCurrentDefaultKey = "CURRENT_DEFAULT";
/// The SQL text of the constant that the column has in files that were written before it was added.
inline constexpr std::string_view kExistsDefaultKey = "EXISTS_DEFAULT";
/// The SQL text of GENERATED ALWAYS AS (...).
inline constexpr std::string_view kGenerationExpressionKey = "GENERATION_EXPRESSION";

/// GENERATED ... AS IDENTITY, under the keys `identity.start`, `identity.step` and `identity.allowExplicitInsert`.
struct IdentitySpec {
  std::int64_t start = 1;
  std::int64_t step = 1;
  /// True for BY DEFAULT, and false for ALWAYS.
  bool allows_explicit_insert = false;
};

std::optional<IdentitySpec> find_identity_spec(const StructField& column);
/// Removes the three keys if `identity` is nullopt.
void set_identity_spec(StructField& column, const std::optional<IdentitySpec>& identity);

}  // namespace tenon
