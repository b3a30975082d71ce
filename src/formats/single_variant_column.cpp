#include "formats/single_variant_column.hpp"

#include <algorithm>

#include "common/errors.hpp"
#include "common/strings.hpp"
#include "formats/corrupt_record.hpp"
#include "vector/text/parse_mode.hpp"

namespace tenon {

void check_single_variant_schema(const StructType& schema, const Options& options, const Settings& settings) {
  const std::optional<std::string> name = options.get_string(kSingleVariantColumnOption);
  if (!name) return;
  const auto has_column = [&](const std::string& column_name, TypeId type) {
    return std::ranges::any_of(schema.fields, [&](const StructField& field) {
      return field.name == column_name && field.dataType == type && field.nullable;
    });
  };
  const std::string corrupt_record_name = get_corrupt_record_name(add_corrupt_record_default(options, settings));
  const bool has_corrupt_record = corrupt_record_name != *name && has_column(corrupt_record_name, TypeId::String);
  if (has_column(*name, TypeId::Variant) && schema.fields.size() == (has_corrupt_record ? 2 : 1)) return;
  throw_error(
      "INVALID_SINGLE_VARIANT_COLUMN",
      "With the option `singleVariantColumn`, the schema must have the VARIANT column {} and at most the corrupt "
      "record column, but is {}.",
      quote_identifier(*name), truncate_for_message(schema.simpleString()));
}

}  // namespace tenon
