#include "formats/parquet/variant_shredding_schema.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <ranges>

#include "common/strings.hpp"
#include "vector/variant/variant_parts.hpp"
#include "vector/variant/variant_view.hpp"

namespace tenon {
namespace {

/// The StructField::metadata of a group's `value`. It is not JSON, so no user's field has it.
constexpr std::string_view kShreddedValueMarker = "shredded";
constexpr std::size_t kMaxSampleRowCount = 4096;
constexpr std::size_t kMaxSampleBytes = 64 << 20;
constexpr std::size_t kMaxVariantsPerShreddedField = 10;
/// Keys that are data, such as ids, would otherwise each take a node.
constexpr std::size_t kMaxTrackedKeyCount = 1 << 14;
constexpr int kMaxLongDigitCount = 19;

bool is_shredded_group(const DataType& type) {
  return type == TypeId::Struct && std::ranges::contains(type.fields(), kShreddedValueMarker, &StructField::metadata);
}

/// What the sampled values at one path have in common.
class ValueProfile {
 public:
  void add_value(const VariantView& value, std::int64_t remaining_depth) {
    ++value_count_;
    const VariantKind kind = value.get_kind();
    if (kind == VariantKind::Null) return;
    const VariantKind common_kind = kind == VariantKind::Long ? VariantKind::Decimal : kind;
    is_mixed_ |= remaining_depth <= 0 || (kind_ != VariantKind::Null && kind_ != common_kind);
    kind_ = common_kind;
    if (is_mixed_) return;
    if (kind == VariantKind::Long) add_number({.value = value.get_integer(), .scale = 0}, true);
    if (kind == VariantKind::Decimal) add_number(value.get_decimal(), false);
    if (value.is_object() || value.is_array()) add_children(value, remaining_depth - 1);
  }

  /// Returns the group of a whole variant, or VARIANT if it would have no `typed_value`.
  DataType make_root_type(std::int64_t& remaining_column_count) const {
    const std::size_t min_count = (value_count_ + kMaxVariantsPerShreddedField - 1) / kMaxVariantsPerShreddedField;
    std::vector<StructField> parts = make_group_type(min_count, remaining_column_count).fields();
    if (parts.size() == 1) return VariantType;
    parts.insert(parts.begin(), {kVariantMetadataField, BinaryType, false});
    return DataType::structOf(std::move(parts));
  }

 private:
  void add_number(ScaledDecimal number, bool is_long) {
    const int digit_count = count_digits(number.value);
    integer_digit_count_ = std::max(integer_digit_count_, digit_count - number.scale);
    scale_ = std::max(scale_, number.scale);
    fits_long_ &= is_long || (number.scale == 0 && digit_count < kMaxLongDigitCount);
  }

  void add_children(const VariantView& value, std::int64_t remaining_depth) {
    const VariantContainer container(value);
    container.for_each_child([&](std::size_t index, const VariantView& child) {
      const std::string_view key = value.is_object() ? container.get_key(index) : "";
      auto found = children_.find(key);
      if (found == children_.end()) {
        if (children_.size() >= kMaxTrackedKeyCount || !is_valid_utf8(key)) return;
        found = children_.emplace(key, std::make_unique<ValueProfile>()).first;
      }
      found->second->add_value(child, remaining_depth);
    });
  }

  DataType make_group_type(std::size_t min_count, std::int64_t& remaining_column_count) const {
    std::vector<StructField> parts{{kVariantValueField, BinaryType, true, std::string(kShreddedValueMarker)}};
    if (--remaining_column_count <= 0 || is_mixed_) return DataType::structOf(std::move(parts));
    const DataType typed = make_typed_value_type(min_count, remaining_column_count);
    if (typed != TypeId::Null) parts.push_back({kVariantTypedValueField, typed});
    if (typed != TypeId::Null && typed.fields().empty()) --remaining_column_count;
    return DataType::structOf(std::move(parts));
  }

  /// Returns the type VOID if there is none.
  DataType make_typed_value_type(std::size_t min_count, std::int64_t& remaining_column_count) const {
    switch (kind_) {
      case VariantKind::Boolean: return BooleanType;
      case VariantKind::Long:
      case VariantKind::Decimal: return get_number_type();
      case VariantKind::Float: return FloatType;
      case VariantKind::Double: return DoubleType;
      case VariantKind::Date: return DateType;
      case VariantKind::Timestamp: return TimestampType;
      case VariantKind::TimestampNtz: return TypeId::TimestampNtz;
      case VariantKind::Binary: return BinaryType;
      case VariantKind::String: return StringType;
      case VariantKind::Object: return make_object_type(min_count, remaining_column_count);
      case VariantKind::Array:
        if (children_.empty()) return NullType;
        return DataType::array(children_.begin()->second->make_group_type(min_count, remaining_column_count));
      case VariantKind::Null:
      case VariantKind::Uuid: return NullType;
    }
    std::unreachable();
  }

  DataType get_number_type() const {
    if (fits_long_) return LongType;
    for (const int precision : {kMaxNarrowPrecision, DataType::kMaxPrecision}) {
      if (integer_digit_count_ + scale_ <= precision) return DataType::decimal(precision, scale_);
    }
    return NullType;
  }

  DataType make_object_type(std::size_t min_count, std::int64_t& remaining_column_count) const {
    std::vector<StructField> fields;
    for (const auto& [key, child] : children_) {
      if (child->value_count_ >= min_count && remaining_column_count > 0)
        fields.push_back({key, child->make_group_type(min_count, remaining_column_count)});
    }
    return fields.empty() ? NullType : DataType::structOf(std::move(fields));
  }

  std::size_t value_count_ = 0;
  /// Decimal stands for integers too.
  VariantKind kind_ = VariantKind::Null;
  bool is_mixed_ = false;
  bool fits_long_ = true;
  int integer_digit_count_ = 0;
  int scale_ = 0;
  /// An array's elements have the empty key.
  std::map<std::string, std::unique_ptr<ValueProfile>, std::less<>> children_;
};

/// One row of the sample, in a column or in a field of one.
struct SampledValue {
  const Vector* values;
  std::size_t row;
};

DataType infer_shredded_type(const DataType& type, std::span<const SampledValue> sample, ShreddingLimits& limits) {
  if (!has_shreddable_variant(type)) return type;
  const auto is_valid = [](const SampledValue& value) { return !value.values->is_null(value.row); };
  if (type == TypeId::Variant) {
    ValueProfile profile;
    std::size_t byte_count = 0;
    for (const auto& [values, row] : sample | std::views::filter(is_valid)) {
      profile.add_value(VariantView::from_stored(values->get_string(row)), limits.max_depth);
      byte_count += values->get_string(row).size();
      if (byte_count >= kMaxSampleBytes) break;
    }
    return profile.make_root_type(limits.max_column_count);
  }
  std::vector<StructField> fields = type.fields();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    std::vector<SampledValue> field_sample;
    for (const auto& [values, row] : sample | std::views::filter(is_valid))
      field_sample.push_back({&values->child(i), values->get_physical_row(row)});
    fields[i].dataType = infer_shredded_type(fields[i].dataType, field_sample, limits);
  }
  return DataType::structOf(std::move(fields));
}

}  // namespace

bool has_shreddable_variant(const DataType& type) {
  return type == TypeId::Variant ||
         (type == TypeId::Struct && std::ranges::any_of(type.fields(), has_shreddable_variant, &StructField::dataType));
}

StructType infer_shredded_schema(const StructType& schema, std::span<const Batch> batches, ShreddingLimits limits) {
  StructType shredded = schema;
  for (std::size_t i = 0; i < shredded.fields.size(); ++i) {
    if (!has_shreddable_variant(schema.fields[i].dataType)) continue;
    std::vector<SampledValue> sample;
    for (const Batch& batch : batches) {
      for (std::size_t row = 0; row < batch.row_count && sample.size() < kMaxSampleRowCount; ++row)
        sample.push_back({&batch.columns[i], row});
    }
    shredded.fields[i].dataType = infer_shredded_type(schema.fields[i].dataType, sample, limits);
  }
  return shredded;
}

bool is_shredded_variant(const DataType& type) {
  return is_shredded_group(type) && type.fields()[0].name == kVariantMetadataField;
}

bool is_required_parquet_field(const DataType& parent, std::size_t index) {
  if (index == 0 && (parent == TypeId::Map || is_shredded_variant(parent))) return true;
  return is_shredded_group(parent.child(index)) && !is_shredded_variant(parent.child(index));
}

}  // namespace tenon
