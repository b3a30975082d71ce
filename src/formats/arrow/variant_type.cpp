#include "formats/arrow/variant_type.hpp"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>

#include "vector/variant/variant_parts.hpp"

namespace tenon {
namespace {

constexpr const char* kTagKey = "variant";
constexpr const char* kTagValue = "true";

bool is_binary_field(const std::shared_ptr<arrow::Field>& field) {
  return field && (arrow::is_base_binary_like(field->type()->id()) || arrow::is_binary_view_like(field->type()->id()));
}

}  // namespace

std::shared_ptr<arrow::DataType> make_variant_arrow_type() {
  return arrow::struct_({arrow::field(kVariantValueField, arrow::binary(), /*nullable=*/false),
                         arrow::field(kVariantMetadataField, arrow::binary(), /*nullable=*/false,
                                      arrow::key_value_metadata({kTagKey}, {kTagValue}))});
}

bool is_variant_arrow_type(const arrow::DataType& type) {
  if (type.id() != arrow::Type::STRUCT || type.num_fields() != 2) return false;
  const auto& parts = static_cast<const arrow::StructType&>(type);
  const std::shared_ptr<arrow::Field> metadata = parts.GetFieldByName(kVariantMetadataField);
  return is_binary_field(parts.GetFieldByName(kVariantValueField)) && is_binary_field(metadata) &&
         metadata->metadata() && metadata->metadata()->Get(kTagKey).ValueOr("") == kTagValue;
}

DataType get_variant_struct_type(const arrow::DataType& type) {
  return DataType::structOf({{type.field(0)->name(), BinaryType}, {type.field(1)->name(), BinaryType}});
}

}  // namespace tenon
