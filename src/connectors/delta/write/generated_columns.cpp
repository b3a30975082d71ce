#include "connectors/delta/write/generated_columns.hpp"

#include "catalog/column_metadata.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "sql/sql.hpp"
#include "types/field_metadata.hpp"

namespace tenon::delta {
namespace {

constexpr std::string_view kDeltaGenerationKey = "delta.generationExpression";
constexpr std::string_view kIdentityStartKey = "delta.identity.start";
constexpr std::string_view kIdentityStepKey = "delta.identity.step";
constexpr std::string_view kIdentityExplicitInsertKey = "delta.identity.allowExplicitInsert";
constexpr std::string_view kHighWaterMarkKey = "delta.identity.highWaterMark";

void rename_metadata_string(StructField& column, std::string_view old_key, std::string_view new_key) {
  if (const std::optional<std::string> value = find_metadata_string(column.metadata, old_key))
    column.metadata = set_metadata_string(remove_metadata_key(column.metadata, old_key), new_key, *value);
}

}  // namespace

ast::ExprPtr find_generation_expression(const StructField& column, const Settings& settings) {
  const std::optional<std::string> text = find_metadata_string(column.metadata, kDeltaGenerationKey);
  return text ? sql::parse_expression(*text, {.settings = &settings}) : nullptr;
}

std::optional<std::string> find_generation_text(const StructField& column) {
  return find_metadata_string(column.metadata, kDeltaGenerationKey);
}

bool is_generated_column(const StructField& column) { return has_metadata_key(column.metadata, kDeltaGenerationKey); }

std::optional<IdentityColumn> find_identity_column(const StructField& column) {
  const std::optional<std::int64_t> start = find_metadata_integer(column.metadata, kIdentityStartKey);
  const std::optional<std::int64_t> step = find_metadata_integer(column.metadata, kIdentityStepKey);
  const std::optional<std::string> allows_insert = find_metadata_json(column.metadata, kIdentityExplicitInsertKey);
  if (!start && !step && !allows_insert) return std::nullopt;
  if (!start || !step || !allows_insert) {
    throw_error("DELTA_IDENTITY_COLUMN_INCONSISTENT_METADATA", "The identity column {} has incomplete metadata.",
                quote_identifier(column.name));
  }
  if (*step == 0) {
    throw_error("DELTA_IDENTITY_COLUMNS_ILLEGAL_STEP", "The step of the identity column {} cannot be 0.",
                quote_identifier(column.name));
  }
  return IdentityColumn{.start = *start,
                        .step = *step,
                        .high_water_mark = find_metadata_integer(column.metadata, kHighWaterMarkKey),
                        .allows_explicit_insert = allows_insert == "true"};
}

void check_explicit_insert(const StructField& column) {
  const std::optional<IdentityColumn> identity = find_identity_column(column);
  if (!identity || identity->allows_explicit_insert) return;
  throw_error("DELTA_IDENTITY_COLUMNS_EXPLICIT_INSERT_NOT_SUPPORTED",
              "Providing values for GENERATED ALWAYS AS IDENTITY column {} is not supported.", column.name);
}

void raise_high_water_mark(StructField& column, std::int64_t value) {
  const IdentityColumn identity = find_identity_column(column).value();
  const int direction = identity.step > 0 ? 1 : -1;
  const int128 distance = (int128{value} - identity.start) * direction;
  if (distance < 0) return;
  // The mark is always a value of the sequence.
  const int128 step_size = int128{identity.step} * direction;
  const int128 mark = identity.start + (distance + step_size - 1) / step_size * identity.step;
  if (mark != static_cast<std::int64_t>(mark))
    throw_error("ARITHMETIC_OVERFLOW", "The identity column {} overflows BIGINT.", quote_identifier(column.name));
  if (identity.high_water_mark && (mark - *identity.high_water_mark) * direction <= 0) return;
  column.metadata =
      set_metadata_json(column.metadata, kHighWaterMarkKey, std::to_string(static_cast<std::int64_t>(mark)));
}

StructType to_delta_column_metadata(StructType schema) {
  for (StructField& column : schema.fields) {
    rename_metadata_string(column, kGenerationExpressionKey, kDeltaGenerationKey);
    column.metadata = remove_metadata_key(column.metadata, kExistsDefaultKey);
    const std::optional<IdentitySpec> identity = find_identity_spec(column);
    if (!identity) continue;
    set_identity_spec(column, std::nullopt);
    column.metadata = set_metadata_json(column.metadata, kIdentityStartKey, std::to_string(identity->start));
    column.metadata = set_metadata_json(column.metadata, kIdentityStepKey, std::to_string(identity->step));
    column.metadata = set_metadata_json(column.metadata, kIdentityExplicitInsertKey,
                                        identity->allows_explicit_insert ? "true" : "false");
  }
  return schema;
}

StructType to_spark_column_metadata(StructType schema) {
  for (StructField& column : schema.fields) {
    rename_metadata_string(column, kDeltaGenerationKey, kGenerationExpressionKey);
    const std::optional<IdentityColumn> identity = find_identity_column(column);
    if (!identity) continue;
    for (const std::string_view key :
         {kIdentityStartKey, kIdentityStepKey, kIdentityExplicitInsertKey, kHighWaterMarkKey})
      column.metadata = remove_metadata_key(column.metadata, key);
    set_identity_spec(column, IdentitySpec{identity->start, identity->step, identity->allows_explicit_insert});
  }
  return schema;
}

}  // namespace tenon::delta
