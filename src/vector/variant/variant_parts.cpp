#include "vector/variant/variant_parts.hpp"

#include <algorithm>

#include "vector/gather.hpp"
#include "vector/variant/variant_view.hpp"

namespace tenon {

std::string_view delimit_variant_metadata(std::string_view metadata) {
  using namespace variant_encoding;
  constexpr std::string_view kUnknownVersionMetadata{"\0\0\0", 3};
  if (const std::optional<std::size_t> size = find_variant_metadata_size(metadata)) return metadata.substr(0, *size);
  return !metadata.empty() && (metadata[0] & kVersionMask) == kVersion ? kEmptyMetadata : kUnknownVersionMetadata;
}

const DataType& get_variant_parts_type() {
  static const DataType kType =
      DataType::structOf({{kVariantValueField, TypeId::Binary, false}, {kVariantMetadataField, TypeId::Binary, false}});
  return kType;
}

Vector split_variants(const Vector& variants) {
  const Vector flat = flatten(variants);
  Vector values = Vector::allocate(BinaryType, flat.size);
  Vector metadata = Vector::allocate(BinaryType, flat.size);
  for (std::size_t row = 0; row < flat.size; ++row) {
    const std::string_view stored = flat.is_null(row) ? "" : flat.get_string(row);
    const std::size_t metadata_size = find_variant_metadata_size(stored).value_or(0);
    metadata.data<StringView>()[row] = StringView(stored.substr(0, metadata_size));
    values.data<StringView>()[row] = StringView(stored.substr(metadata_size));
  }
  values.string_owner = flat.string_owner;
  metadata.string_owner = flat.string_owner;
  Vector parts = Vector::make_nested(get_variant_parts_type(), flat.size, {}, {values, metadata});
  parts.validity = flat.validity;
  return parts;
}

Vector join_variants(const Vector& parts) {
  const Vector& values = parts.child(find_variant_part(parts.type, kVariantValueField).value());
  const Vector& metadata = parts.child(find_variant_part(parts.type, kVariantMetadataField).value());
  const auto get_part = [](const Vector& part, std::size_t row) {
    return part.is_null(row) ? "" : part.get_string(row);
  };
  std::size_t byte_count = 0;
  for (std::size_t row = 0; row < parts.size; ++row)
    byte_count += std::max(get_part(metadata, row).size(), variant_encoding::kEmptyMetadata.size()) +
                  get_part(values, row).size();
  const Buffer bytes(byte_count);
  Vector variants = Vector::allocate(VariantType, parts.size);
  variants.validity = parts.validity;
  variants.string_owner = bytes.owner();
  char* out = bytes.as<char>();
  for (std::size_t row = 0; row < parts.size; ++row) {
    const char* start = out;
    if (!parts.is_null(row)) {
      out = std::ranges::copy(delimit_variant_metadata(get_part(metadata, row)), out).out;
      out = std::ranges::copy(get_part(values, row), out).out;
    }
    const std::string_view stored(start, out);
    check_string_size(stored.size());
    variants.data<StringView>()[row] = StringView(stored);
  }
  return variants;
}

std::optional<std::size_t> find_variant_part(const DataType& type, std::string_view name) {
  const auto found = std::ranges::find(type.fields(), name, &StructField::name);
  if (found == type.fields().end()) return std::nullopt;
  return static_cast<std::size_t>(found - type.fields().begin());
}

}  // namespace tenon
