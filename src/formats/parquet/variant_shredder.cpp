#include "formats/parquet/variant_shredder.hpp"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <span>
#include <utility>

#include "casts/row_map.hpp"
#include "common/string_search.hpp"
#include "common/strings.hpp"
#include "formats/parquet/variant_shredding_schema.hpp"
#include "vector/variant/variant_parts.hpp"
#include "vector/variant/variant_view.hpp"

namespace tenon {
namespace {

/// Returns the unscaled value of `value` in `type`, which is BIGINT or DECIMAL, if it is a number that fits exactly.
std::optional<int128> convert_number(const VariantView& value, const DataType& type) {
  const VariantKind kind = value.get_kind();
  if (kind != VariantKind::Long && kind != VariantKind::Decimal) return std::nullopt;
  if (kind == VariantKind::Long && type == TypeId::Long) return value.get_integer();
  ScaledDecimal number = kind == VariantKind::Long ? ScaledDecimal{value.get_integer(), 0} : value.get_decimal();
  if (number.scale > type.scale()) number = value.get_normalized_decimal();
  if (number.scale > type.scale()) return std::nullopt;
  const std::optional<int128> unscaled = rescale(number.value, number.scale, type.scale());
  if (!unscaled) return std::nullopt;
  const bool fits = type == TypeId::Long ? *unscaled == static_cast<std::int64_t>(*unscaled)
                                         : fits_precision(*unscaled, type.precision());
  return fits ? unscaled : std::nullopt;
}

/// Returns, in the scratch string, the value of an object that has only the fields at the ascending `indices` of
/// `value`. It keeps their ids, so the metadata still applies. The fields must not overlap.
std::string_view select_fields(const VariantView& value, std::span<const std::size_t> indices) {
  using namespace variant_encoding;
  const VariantContainer object(value);
  const std::string_view bytes = value.get_value_bytes();
  const unsigned flags = static_cast<unsigned char>(bytes[0]) >> kBasicTypeBits;
  const std::size_t count_width = flags & kLargeObjectFlag ? sizeof(std::uint32_t) : 1;
  const std::size_t id_width = (flags >> kIdWidthShift & kWidthMask) + 1;
  const std::size_t offset_width = (flags & kWidthMask) + 1;

  std::string& out = get_scratch_string();
  const auto append_unsigned = [&](std::size_t number, std::size_t width) {
    out.append(reinterpret_cast<const char*>(&number), width);
  };
  out += bytes[0];
  append_unsigned(indices.size(), count_width);
  for (const std::size_t index : indices) out += bytes.substr(1 + count_width + index * id_width, id_width);
  std::size_t offset = 0;
  for (const std::size_t index : indices) {
    append_unsigned(offset, offset_width);
    offset += object.get_child(index).get_value_bytes().size();
  }
  append_unsigned(offset, offset_width);
  for (const std::size_t index : indices) out += object.get_child(index).get_value_bytes();
  return out;
}

/// Splits the values at one path of a batch's variants into a `value` and a `typed_value` column.
class GroupShredder {
 public:
  /// An absent one of `values` is a missing field. The results point into the bytes of `variants`.
  GroupShredder(std::span<const VariantView> values, const Vector& variants)
      : values_(values),
        variants_(variants),
        is_typed_(values.size(), 0),
        is_untyped_(values.size(), 0),
        untyped_(BinaryType, values.size(), is_untyped_.buffer()) {
    untyped_.retain_strings(variants);
  }

  /// `leading_parts` are the columns of `group_type` that precede its `value`.
  Vector shred_values(const DataType& group_type, std::vector<Vector> leading_parts = {}) && {
    check_stack_depth();
    std::optional<Vector> typed;
    if (const auto index = find_variant_part(group_type, kVariantTypedValueField))
      typed = shred_typed_values(group_type.child(*index));
    for (std::size_t row = 0; row < values_.size(); ++row) {
      if (!values_[row].has_value() || is_typed_[row]) continue;
      untyped_.data<StringView>()[row] = StringView(values_[row].get_value_bytes());
      is_untyped_[row] = 1;
    }
    leading_parts.push_back(untyped_.finish());
    if (typed) {
      typed->validity = is_typed_.buffer();
      leading_parts.push_back(*std::move(typed));
    }
    return Vector::make_nested(group_type, values_.size(), {}, std::move(leading_parts));
  }

 private:
  Vector shred_typed_values(const DataType& type) {
    const auto get_integer = &VariantView::get_integer;
    switch (type.id()) {
      case TypeId::Struct: return shred_objects(type);
      case TypeId::Array: return shred_arrays(type);
      case TypeId::Boolean: return shred_kind<bool>(type, VariantKind::Boolean, &VariantView::get_boolean);
      case TypeId::Float: return shred_kind<float>(type, VariantKind::Float, &VariantView::get_float);
      case TypeId::Double: return shred_kind<double>(type, VariantKind::Double, &VariantView::get_double);
      case TypeId::Date: return shred_kind<std::int32_t>(type, VariantKind::Date, get_integer);
      case TypeId::Timestamp: return shred_kind<std::int64_t>(type, VariantKind::Timestamp, get_integer);
      case TypeId::TimestampNtz: return shred_kind<std::int64_t>(type, VariantKind::TimestampNtz, get_integer);
      case TypeId::Binary: return shred_kind<StringView>(type, VariantKind::Binary, &VariantView::get_bytes);
      case TypeId::String: return shred_strings();
      default: break;
    }
    const auto convert = [&](const VariantView& value) { return convert_number(value, type); };
    return get_physical_type(type) == PhysicalType::Int128 ? shred_scalars<int128>(type, convert)
                                                           : shred_scalars<std::int64_t>(type, convert);
  }

  /// `convert` returns nullopt for a value that stays untyped.
  template <class T, class Convert>
  Vector shred_scalars(const DataType& type, Convert convert) {
    const TypedBuffer<T> scalars(values_.size(), T{});
    for (std::size_t row = 0; row < values_.size(); ++row) {
      if (!values_[row].has_value()) continue;
      const auto scalar = convert(values_[row]);
      is_typed_[row] = scalar.has_value();
      if (scalar) scalars[row] = static_cast<T>(*scalar);
    }
    Vector result = Vector::make_flat(type, scalars);
    if (is_string_or_binary(type)) result.string_owner = variants_.string_owner;
    return result;
  }

  template <class T, class Result>
  Vector shred_kind(const DataType& type, VariantKind kind, Result (VariantView::*get_scalar)() const) {
    return shred_scalars<T>(type, [=](const VariantView& value) {
      return value.get_kind() == kind ? std::optional((value.*get_scalar)()) : std::nullopt;
    });
  }

  /// A Parquet string must be valid UTF-8.
  Vector shred_strings() {
    return shred_scalars<StringView>(StringType, [](const VariantView& value) -> std::optional<std::string_view> {
      if (value.get_kind() != VariantKind::String) return std::nullopt;
      const std::string_view text = value.get_bytes();
      return is_ascii(text) || is_valid_utf8(text) ? std::optional(text) : std::nullopt;
    });
  }

  Vector shred_arrays(const DataType& type) {
    const TypedBuffer<IndexRange> ranges(values_.size(), IndexRange{});
    TrackedVector<VariantView> elements;
    for (std::size_t row = 0; row < values_.size(); ++row) {
      if (!values_[row].has_value() || !values_[row].is_array()) continue;
      const VariantContainer array(values_[row]);
      check_row_count(elements.size() + array.size());
      ranges[row] = {static_cast<RowIndex>(elements.size()), static_cast<RowIndex>(array.size())};
      array.for_each_child([&](std::size_t, const VariantView& element) { elements.push_back(element); });
      is_typed_[row] = 1;
    }
    return Vector::make_nested(type, values_.size(), ranges.buffer(),
                               {GroupShredder(elements, variants_).shred_values(type.child(0))});
  }

  Vector shred_objects(const DataType& type) {
    const std::vector<StructField>& fields = type.fields();
    const std::size_t row_count = values_.size();
    absl::flat_hash_map<std::string_view, std::size_t> field_indices;
    for (const StructField& field : fields) field_indices.emplace(field.name, field_indices.size());
    // All rows of the first field, then those of the second, and so on.
    TrackedVector<VariantView> field_values(fields.size() * row_count);
    std::vector<std::size_t> unshredded_indices;
    for (std::size_t row = 0; row < row_count; ++row) {
      if (!values_[row].has_value() || !values_[row].is_object()) continue;
      const VariantContainer object(values_[row]);
      unshredded_indices.clear();
      // Both are sorted by key, so the next shredded field is usually the right one.
      std::size_t field_index = 0;
      object.for_each_child([&](std::size_t index, const VariantView& child) {
        const std::string_view key = object.get_key(index);
        if (field_index == fields.size() || fields[field_index].name != key) {
          const auto found = field_indices.find(key);
          if (found == field_indices.end()) return unshredded_indices.push_back(index);
          field_index = found->second;
        }
        if (std::exchange(field_values[field_index++ * row_count + row], child).has_value())
          throw_malformed_variant("an object has a key twice");
      });
      is_typed_[row] = 1;
      is_untyped_[row] = !unshredded_indices.empty();
      if (is_untyped_[row]) untyped_.set(row, select_fields(values_[row], unshredded_indices));
    }
    std::vector<Vector> groups;
    for (const StructField& field : fields) {
      const auto values = std::span(field_values).subspan(groups.size() * row_count, row_count);
      groups.push_back(GroupShredder(values, variants_).shred_values(field.dataType));
    }
    return Vector::make_nested(type, row_count, {}, std::move(groups));
  }

  std::span<const VariantView> values_;
  const Vector& variants_;
  TypedBuffer<std::uint8_t> is_typed_;
  TypedBuffer<std::uint8_t> is_untyped_;
  RowOutput untyped_;
};

/// `parent_validity` is null, or has a zero for each row in which an enclosing struct is NULL.
Vector shred_flat_vector(const Vector& flat, const Buffer& parent_validity, const DataType& shredded_type) {
  if (!contains_type(flat.type, TypeId::Variant) || (flat.type != TypeId::Struct && shredded_type != TypeId::Struct))
    return flat;
  const Buffer validity = intersect_validity(parent_validity, flat.validity, flat.size);
  Vector result;
  if (flat.type == TypeId::Struct) {
    std::vector<Vector> fields;
    for (const Vector& field : *flat.children)
      fields.push_back(shred_flat_vector(field, validity, shredded_type.child(fields.size())));
    result = Vector::make_nested(shredded_type, flat.size, {}, std::move(fields));
  } else {
    TrackedVector<VariantView> roots(flat.size);
    for (std::size_t row = 0; row < flat.size; ++row) {
      if (!validity || validity.as<std::uint8_t>()[row]) roots[row] = VariantView::from_stored(flat.get_string(row));
    }
    const Vector parts = split_variants(flat);
    const Vector& metadata = parts.child(find_variant_part(parts.type, kVariantMetadataField).value());
    result = GroupShredder(roots, flat).shred_values(shredded_type, {metadata});
  }
  result.validity = flat.validity;
  return result;
}

}  // namespace

Vector shred_variants(const Vector& column, const DataType& shredded_type) {
  return has_shreddable_variant(column.type) ? shred_flat_vector(flatten(column), {}, shredded_type) : column;
}

}  // namespace tenon
