#include "casts/variant_casts.hpp"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "casts/cast_kernel.hpp"
#include "common/string_search.hpp"
#include "common/strings.hpp"
#include "vector/variant/variant_builder.hpp"
#include "vector/variant/variant_json.hpp"

namespace tenon {
namespace {

using Values = std::span<const VariantView>;

bool is_sql_null(const VariantView& value) { return !value.has_value() || value.is_null(); }

void report_failure(const VariantView& value, const DataType& type, const VariantCastOptions& options) {
  if (!options.throws_on_failure) return;
  std::string json;
  append_variant_json(json, value, options.zone);
  throw_parameterized_error("INVALID_VARIANT_CAST",
                            "The variant value `{value}` cannot be cast to {dataType}. Use `try_variant_get` or "
                            "`try_cast` to get NULL instead.",
                            {{"value", truncate_for_message(json)}, {"dataType", '"' + type.sql() + '"'}});
}

/// Sorts values into one vector for each SQL type that they have, so that the ordinary cast kernels convert them.
class ScalarCaster {
 public:
  ScalarCaster(const DataType& type, const VariantCastOptions& options) : type_(type), options_(options) {}

  Vector cast(Values values, const BufferOwner& owner) {
    row_count_ = values.size();
    group_indices_ = SelectionVector(row_count_);
    for (row_ = 0; row_ < row_count_; ++row_) {
      group_indices_[row_] = kNoRow;
      if (!is_sql_null(values[row_])) add_value(values[row_]);
    }
    const Vector result = convert_groups(owner);
    for (std::size_t row = 0; options_.throws_on_failure && result.validity && row < row_count_; ++row) {
      if (result.is_null(row) && !is_sql_null(values[row])) report_failure(values[row], type_, options_);
    }
    return result;
  }

 private:
  /// Returns the builder to which the current row appends its value.
  VectorBuilder& select_group(TypeId id, int precision = 0, int scale = 0) {
    const auto has_type = [&](const VectorBuilder& group) {
      return group.type().id() == id && group.type().precision() == precision && group.type().scale() == scale;
    };
    const auto index = static_cast<RowIndex>(std::ranges::find_if(groups_, has_type) - groups_.begin());
    if (index == groups_.size())
      groups_.emplace_back(id == TypeId::Decimal ? DataType::decimal(precision, scale) : id,
                           index == 0 ? row_count_ : 0);
    group_indices_[row_] = index;
    return groups_[index];
  }

  void add_decimal(ScaledDecimal decimal) {
    if (decimal.scale <= kMaxNarrowPrecision && fits_precision(decimal.value, kMaxNarrowPrecision)) {
      select_group(TypeId::Decimal, kMaxNarrowPrecision, decimal.scale)
          .append(static_cast<std::int64_t>(decimal.value));
    } else {
      select_group(TypeId::Decimal, DataType::kMaxPrecision, decimal.scale).append(decimal.value);
    }
  }

  void add_string(std::string_view text) {
    VectorBuilder& group = select_group(TypeId::String);
    if (is_ascii(text) || is_valid_utf8(text)) return group.append(StringView(text));
    group.append_string(to_utf8(to_code_points(text)));
  }

  /// For a value that can be cast only to STRING.
  void add_text(const VariantView& value) {
    if (type_ != TypeId::String) return;
    std::string& text = get_scratch_string();
    if (value.get_kind() == VariantKind::Uuid) {
      append_uuid_text(text, value.get_bytes());
    } else {
      append_variant_json(text, value, options_.zone);
    }
    select_group(TypeId::String).append_string(text);
  }

  void add_value(const VariantView& value) {
    switch (value.get_kind()) {
      case VariantKind::Boolean: return select_group(TypeId::Boolean).append(value.get_boolean());
      case VariantKind::Long:
        // Unlike that of a BIGINT, the cast of a DECIMAL to TIMESTAMP detects an overflow.
        if (type_ == TypeId::Timestamp) return add_decimal({.value = value.get_integer(), .scale = 0});
        return select_group(TypeId::Long).append(value.get_integer());
      case VariantKind::Float: return select_group(TypeId::Float).append(value.get_float());
      case VariantKind::Double: return select_group(TypeId::Double).append(value.get_double());
      case VariantKind::Decimal: return type_ == TypeId::String ? add_text(value) : add_decimal(value.get_decimal());
      case VariantKind::Date: return select_group(TypeId::Date).append_integer(value.get_integer());
      case VariantKind::Timestamp: return select_group(TypeId::Timestamp).append(value.get_integer());
      case VariantKind::TimestampNtz: return select_group(TypeId::TimestampNtz).append(value.get_integer());
      case VariantKind::Binary: return select_group(TypeId::Binary).append(StringView(value.get_bytes()));
      case VariantKind::String: return add_string(value.get_bytes());
      default: return add_text(value);
    }
  }

  /// Returns the rows in their original order. Those that cannot be converted are NULL.
  Vector convert_groups(const BufferOwner& owner) {
    if (groups_.empty()) return flatten(Vector::make_null(type_, row_count_));
    std::vector<Vector> converted;
    std::vector<RowIndex> next_rows;
    RowIndex value_count = 0;
    for (VectorBuilder& group : groups_) {
      group.retain(owner);
      const Converter convert = find_try_converter(group.type(), type_, options_.zone);
      converted.push_back(flatten(convert ? convert(group.finish()) : Vector::make_null(type_, group.size())));
      next_rows.push_back(value_count);
      value_count += static_cast<RowIndex>(group.size());
    }
    if (converted[0].size == row_count_) return converted[0];
    for (RowIndex& index : group_indices_) {
      if (index != kNoRow) index = next_rows[index]++;
    }
    return flatten(take_or_null(concat(type_, converted), group_indices_));
  }

  const DataType& type_;
  const VariantCastOptions& options_;
  std::size_t row_count_ = 0;
  std::size_t row_ = 0;
  std::vector<VectorBuilder> groups_;
  /// For each row, the index of its group, or kNoRow.
  SelectionVector group_indices_;
};

/// Gives each value a metadata of its own, with only the keys that it uses.
Vector rebuild_variants(Values values) {
  VectorBuilder out(VariantType, values.size());
  VariantBuilder builder;
  for (const VariantView& value : values) {
    if (value.has_value()) {
      builder.append_variant(value);
      out.append_string(builder.finish());
    } else {
      out.append_null();
    }
  }
  return out.finish();
}

/// Returns the mask of the values that are containers of the kind that the nested `type` requires.
TypedBuffer<std::uint8_t> find_containers(Values values, const DataType& type, const VariantCastOptions& options) {
  TypedBuffer<std::uint8_t> valid(values.size(), 0);
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (is_sql_null(values[row])) continue;
    valid[row] = type == TypeId::Array ? values[row].is_array() : values[row].is_object();
    if (!valid[row]) report_failure(values[row], type, options);
  }
  return valid;
}

Vector cast_to_collections(Values values, const std::uint8_t* valid, const BufferOwner& owner, const DataType& type,
                           const VariantCastOptions& options) {
  const TypedBuffer<IndexRange> ranges(values.size(), {});
  TrackedVector<VariantView> entries;
  VectorBuilder keys(type == TypeId::Map ? type.child(0) : StringType);
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (!valid[row]) continue;
    const VariantContainer container(values[row]);
    check_row_count(entries.size() + container.size());
    ranges[row] = {.offset = static_cast<RowIndex>(entries.size()), .size = static_cast<RowIndex>(container.size())};
    container.for_each_child([&](std::size_t index, const VariantView& child) {
      if (type == TypeId::Map) keys.append(StringView(container.get_key(index)));
      entries.push_back(child);
    });
  }
  keys.retain(owner);
  std::vector<Vector> children{cast_variants(entries, owner, type.fields().back().dataType, options)};
  if (type == TypeId::Map) children.insert(children.begin(), keys.finish());
  return Vector::make_nested(type, values.size(), ranges.buffer(), std::move(children));
}

Vector cast_to_structs(Values values, const std::uint8_t* valid, const BufferOwner& owner, const DataType& type,
                       const VariantCastOptions& options) {
  const std::size_t row_count = values.size();
  absl::flat_hash_map<std::string_view, std::size_t> field_indices;
  for (std::size_t i = 0; i < type.fields().size(); ++i) field_indices[type.fields()[i].name] = i;
  // All rows of the first field, then of the second, and so on.
  TrackedVector<VariantView> field_values(row_count * type.fields().size());
  for (std::size_t row = 0; row < row_count; ++row) {
    if (!valid[row]) continue;
    const VariantContainer object(values[row]);
    object.for_each_child([&](std::size_t index, const VariantView& child) {
      const auto found = field_indices.find(object.get_key(index));
      if (found != field_indices.end()) field_values[found->second * row_count + row] = child;
    });
  }
  std::vector<Vector> fields;
  for (std::size_t i = 0; i < type.fields().size(); ++i)
    fields.push_back(
        cast_variants(Values(field_values).subspan(i * row_count, row_count), owner, type.child(i), options));
  return Vector::make_nested(type, row_count, {}, std::move(fields));
}

}  // namespace

bool can_cast_variant_to(const DataType& type) {
  if (!is_nested(type)) return type == TypeId::Time || can_convert_to_variant(type, /*allows_objects=*/false);
  return (type != TypeId::Map || type.child(0) == TypeId::String) &&
         std::ranges::all_of(type.fields(), can_cast_variant_to, &StructField::dataType);
}

Vector cast_variants(Values values, const BufferOwner& owner, const DataType& type, const VariantCastOptions& options) {
  if (type == TypeId::Variant) return rebuild_variants(values);
  if (!is_nested(type)) return ScalarCaster(type, options).cast(values, owner);
  const TypedBuffer<std::uint8_t> valid = find_containers(values, type, options);
  Vector result = type == TypeId::Struct ? cast_to_structs(values, valid.data(), owner, type, options)
                                         : cast_to_collections(values, valid.data(), owner, type, options);
  result.validity = valid.buffer();
  return result;
}

TrackedVector<VariantView> get_variant_views(const Vector& variants) {
  TrackedVector<VariantView> views(variants.size);
  for (std::size_t row = 0; row < variants.size; ++row) {
    if (!variants.is_null(row)) views[row] = VariantView::from_stored(variants.get_string(row));
  }
  return views;
}

Vector convert_to_variants(const Vector& values) {
  RowOutput output(VariantType, values.size, get_flat_validity(values));
  VariantBuilder builder;
  for (std::size_t row = 0; row < values.size; ++row) {
    if (values.is_null(row)) continue;
    builder.append_from(values, row);
    output.set(row, builder.finish());
  }
  return output.finish();
}

Converter make_variant_converter(const DataType& source_type, const DataType& target_type,
                                 const VariantCastOptions& options) {
  if (source_type != TypeId::Variant)
    return can_convert_to_variant(source_type, /*allows_objects=*/false) ? convert_to_variants : Converter();
  if (!can_cast_variant_to(target_type)) return {};
  return [target_type, options](const Vector& input) {
    return cast_variants(get_variant_views(input), input.string_owner, target_type, options);
  };
}

}  // namespace tenon
