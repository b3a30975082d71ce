#include "catalog/column_metadata.hpp"

#include "types/field_metadata.hpp"

namespace tenon {
namespace {

constexpr std::string_view kIdentityStartKey = "identity.start";
constexpr std::string_view kIdentityStepKey = "identity.step";
constexpr std::string_view kIdentityExplicitInsertKey = "identity.allowExplicitInsert";

}  // namespace

std::optional<IdentitySpec> find_identity_spec(const StructField& column) {
  const std::optional<std::int64_t> start = find_metadata_integer(column.metadata, kIdentityStartKey);
  const std::optional<std::int64_t> step = find_metadata_integer(column.metadata, kIdentityStepKey);
  if (!start || !step) return std::nullopt;
  return IdentitySpec{
      .start = *start,
      .step = *step,
      .allows_explicit_insert = find_metadata_json(column.metadata, kIdentityExplicitInsertKey) == "true"};
}

void set_identity_spec(StructField& column, const std::optional<IdentitySpec>& identity) {
  std::string& metadata = column.metadata;
  if (!identity) {
    for (const std::string_view key : {kIdentityStartKey, kIdentityStepKey, kIdentityExplicitInsertKey})
      metadata = remove_metadata_key(metadata, key);
    return;
  }
  metadata = set_metadata_json(metadata, kIdentityStartKey, std::to_string(identity->start));
  metadata = set_metadata_json(metadata, kIdentityStepKey, std::to_string(identity->step));
  metadata =
      set_metadata_json(metadata, kIdentityExplicitInsertKey, identity->allows_explicit_insert ? "true" : "false");
}

}  // namespace tenon
