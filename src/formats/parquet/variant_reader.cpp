#include "formats/parquet/variant_reader.hpp"

#include <absl/container/flat_hash_set.h>
#include <arrow/type.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "casts/row_map.hpp"
#include "common/strings.hpp"
#include "formats/parquet/variant_shredding_schema.hpp"
#include "vector/variant/variant_builder.hpp"
#include "vector/variant/variant_parts.hpp"

namespace tenon {
namespace {

using Field = FileSchema::Field;

/// The StructField::metadata of a BINARY that holds UUIDs.
constexpr const char* kUuidMarker = R"({"uuid":true})";

/// Checks a variant's group, and chooses its columns.
class PartSelector {
 public:
  explicit PartSelector(std::vector<int>& leaf_indices) : leaf_indices_(leaf_indices) {}

  /// For a group with a `value`, a `typed_value` or both: a whole variant, an object's field, or an array's element.
  DataType select_parts(const Field& group, const DataType& type, const DataType& required_keys, bool is_root) {
    check_stack_depth();
    if (type != TypeId::Struct || find_variant_part(type, kVariantMetadataField).has_value() != is_root)
      throw_invalid_schema(group, type);
    const std::optional<std::size_t> typed_index = find_variant_part(type, kVariantTypedValueField);
    // The specification puts every object in a `typed_value` that is a struct, so no other column has its keys.
    const auto is_shredded = [&](const StructField& key) {
      return typed_index && type.child(*typed_index) == TypeId::Struct &&
             find_variant_part(type.child(*typed_index), key.name);
    };
    const bool is_pruned = required_keys == TypeId::Struct && std::ranges::any_of(required_keys.fields(), is_shredded);
    const bool needs_values = !is_pruned || !std::ranges::all_of(required_keys.fields(), is_shredded);
    const bool needs_typed_values =
        is_pruned || required_keys != TypeId::Struct || !find_variant_part(type, kVariantValueField);
    std::vector<StructField> parts;
    for (std::size_t i = 0; i < type.fields().size(); ++i) {
      const StructField& part = type.fields()[i];
      if (i == typed_index) {
        if (needs_typed_values)
          parts.push_back(select_typed_values(group.children[i], part.dataType, is_pruned ? required_keys : NullType));
        continue;
      }
      if ((part.name != kVariantValueField && part.name != kVariantMetadataField) ||
          !is_string_or_binary(part.dataType))
        throw_invalid_schema(group, type);
      if (part.name == kVariantValueField && !needs_values) continue;
      leaf_indices_.push_back(group.children[i].column_index);
      parts.push_back(part);
    }
    return DataType::structOf(std::move(parts));
  }

 private:
  [[noreturn]] static void throw_invalid_schema(const Field& field, const DataType& type) {
    throw_error("INVALID_VARIANT_SHREDDING_SCHEMA",
                "The Parquet field {} of the type {} is not a valid part of a variant.",
                quote_identifier(field.field->name()), truncate_for_message(type.sql()));
  }

  StructField select_typed_values(const Field& field, const DataType& type, const DataType& required_keys) {
    if (type == TypeId::Array)
      return {kVariantTypedValueField,
              DataType::array(select_parts(field.children.at(0), type.child(0), NullType, false))};
    if (type == TypeId::Struct) return {kVariantTypedValueField, select_object_fields(field, type, required_keys)};
    const arrow::DataType& arrow_type = *field.field->type();
    const bool is_uuid = arrow_type.storage_id() == arrow::Type::FIXED_SIZE_BINARY;
    if (is_uuid ? std::cmp_not_equal(arrow_type.byte_width(), variant_encoding::kUuidSize)
                : type != TypeId::Null && !can_convert_to_variant(type, /*allows_objects=*/false))
      throw_invalid_schema(field, type);
    leaf_indices_.push_back(field.column_index);
    return {kVariantTypedValueField, type, true, is_uuid ? kUuidMarker : ""};
  }

  DataType select_object_fields(const Field& object, const DataType& type, const DataType& required_keys) {
    StructType fields;
    for (std::size_t i = 0; i < type.fields().size(); ++i) {
      const std::string& key = type.fields()[i].name;
      const std::optional<std::size_t> required_index = find_variant_part(required_keys, key);
      if (required_keys == TypeId::Struct && !required_index) continue;
      fields.add(key, select_parts(object.children[i], type.child(i),
                                   required_index ? required_keys.child(*required_index) : NullType, false));
    }
    return DataType::structOf(std::move(fields.fields));
  }

  std::vector<int>& leaf_indices_;
};

/// The vectors of one group that PartSelector::select_parts has accepted.
class ShreddedValue {
 public:
  /// `parts` outlives this.
  explicit ShreddedValue(const Vector& parts) : parts_(&parts) {
    if (const auto index = find_variant_part(parts.type, kVariantValueField)) values_ = &parts.child(*index);
    const std::optional<std::size_t> typed_index = find_variant_part(parts.type, kVariantTypedValueField);
    if (!typed_index) return;
    typed_values_ = &parts.child(*typed_index);
    is_uuid_ = parts.type.fields()[*typed_index].metadata == kUuidMarker;
    for (std::size_t i = 0; i < typed_values_->type.fields().size(); ++i) {
      children_.emplace_back(typed_values_->child(i));
      shredded_keys_.insert(typed_values_->type.fields()[i].name);
    }
  }

  /// Returns whether `value` has every row that is not NULL.
  bool is_unshredded() const {
    return !typed_values_ && std::ranges::all_of(std::views::iota(0UZ, parts_->size), [&](std::size_t row) {
      return parts_->is_null(row) || has_row(values_, row);
    });
  }

  /// As the specification says, a value that is missing where one is required is a variant null.
  void append(std::size_t row, std::string_view metadata, VariantBuilder& builder) const {
    if (!is_present(row)) return builder.append_null();
    if (!has_row(typed_values_, row)) return builder.append_variant({metadata, values_->get_string(row)});
    if (typed_values_->type == TypeId::Struct) return append_object(row, metadata, builder);
    if (typed_values_->type == TypeId::Array) return append_array(row, metadata, builder);
    if (is_uuid_) return builder.append_uuid(typed_values_->get_string(row));
    builder.append_from(*typed_values_, row);
  }

 private:
  static bool has_row(const Vector* values, std::size_t row) { return values && !values->is_null(row); }

  bool is_present(std::size_t row) const {
    return !parts_->is_null(row) && (has_row(typed_values_, row) || has_row(values_, row));
  }

  void append_array(std::size_t row, std::string_view metadata, VariantBuilder& builder) const {
    const IndexRange elements = typed_values_->get_child_range(row);
    const VariantBuilder::Container array = builder.begin_array();
    for (std::size_t element = elements.offset; element < elements.end(); ++element) {
      builder.begin_element();
      children_[0].append(element, metadata, builder);
    }
    builder.end_array(array);
  }

  void append_object(std::size_t row, std::string_view metadata, VariantBuilder& builder) const {
    const VariantBuilder::Container object = builder.begin_object();
    const std::vector<StructField>& fields = typed_values_->type.fields();
    for (std::size_t i = 0; i < children_.size(); ++i) {
      if (!children_[i].is_present(row)) continue;
      builder.begin_field(fields[i].name);
      children_[i].append(row, metadata, builder);
    }
    if (has_row(values_, row)) append_unshredded_fields({metadata, values_->get_string(row)}, builder);
    builder.end_object(object);
  }

  void append_unshredded_fields(const VariantView& value, VariantBuilder& builder) const {
    if (!value.is_object()) throw_malformed_variant("a value has shredded fields, but is not an object");
    const VariantContainer object(value);
    object.for_each_child([&](std::size_t index, const VariantView& child) {
      const std::string_view key = object.get_key(index);
      if (shredded_keys_.contains(key)) throw_malformed_variant("a shredded field is also in `value`");
      builder.begin_field(key);
      builder.append_variant(child);
    });
  }

  const Vector* parts_;
  /// Each is null if the group lacks that field.
  const Vector* values_ = nullptr;
  const Vector* typed_values_ = nullptr;
  bool is_uuid_ = false;
  /// The fields of an object, or the element of an array.
  std::vector<ShreddedValue> children_;
  absl::flat_hash_set<std::string_view> shredded_keys_;
};

}  // namespace

DataType select_variant_parts(const Field& group, const DataType& storage_type, const DataType& required_keys,
                              std::vector<int>& leaf_indices) {
  return PartSelector(leaf_indices).select_parts(group, storage_type, required_keys, /*is_root=*/true);
}

Vector assemble_variants(const Vector& parts) {
  const Vector flat = flatten(parts);
  const ShreddedValue root(flat);
  if (root.is_unshredded()) return join_variants(flat);
  const Vector& metadata = flat.child(find_variant_part(flat.type, kVariantMetadataField).value());
  RowOutput output(VariantType, flat.size, flat.validity);
  VariantBuilder builder;
  for (std::size_t row = 0; row < flat.size; ++row) {
    if (flat.is_null(row)) continue;
    if (metadata.is_null(row)) throw_malformed_variant("its metadata is NULL");
    root.append(row, metadata.get_string(row), builder);
    output.set(row, builder.finish());
  }
  return output.finish();
}

}  // namespace tenon
