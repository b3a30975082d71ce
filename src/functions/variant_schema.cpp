#include "functions/variant_schema.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/quoting.hpp"
#include "common/strings.hpp"

namespace tenon {
namespace {

bool is_number(VariantKind kind) {
  return kind == VariantKind::Long || kind == VariantKind::Decimal || kind == VariantKind::Float ||
         kind == VariantKind::Double;
}
bool is_datetime(VariantKind kind) {
  return kind == VariantKind::Date || kind == VariantKind::Timestamp || kind == VariantKind::TimestampNtz;
}

std::optional<VariantKind> find_common_kind(VariantKind left, VariantKind right) {
  if (left == right || right == VariantKind::Null) return left;
  if (left == VariantKind::Null) return right;
  if (is_number(left) && is_number(right))
    return left == VariantKind::Long ? right : right == VariantKind::Long ? left : VariantKind::Double;
  if (is_datetime(left) && is_datetime(right))
    return left == VariantKind::Timestamp || right == VariantKind::Timestamp ? VariantKind::Timestamp
                                                                             : VariantKind::TimestampNtz;
  return std::nullopt;
}

std::string_view get_type_name(VariantKind kind) {
  switch (kind) {
    case VariantKind::Null: return "VOID";
    case VariantKind::Boolean: return "BOOLEAN";
    case VariantKind::Long: return "BIGINT";
    case VariantKind::Float: return "FLOAT";
    case VariantKind::Double: return "DOUBLE";
    case VariantKind::Decimal: return "DECIMAL";
    case VariantKind::Date: return "DATE";
    case VariantKind::Timestamp: return "TIMESTAMP";
    case VariantKind::TimestampNtz: return "TIMESTAMP_NTZ";
    case VariantKind::Binary: return "BINARY";
    case VariantKind::String: return "STRING";
    case VariantKind::Uuid: return "UUID";
    case VariantKind::Object: return "OBJECT";
    case VariantKind::Array: break;
  }
  return "ARRAY";
}

}  // namespace

bool VariantSchema::widen(VariantKind kind, int integer_digit_count, int scale) {
  const std::optional<VariantKind> common_kind = find_common_kind(kind_, kind);
  is_mixed_ |= !common_kind;
  if (is_mixed_) return false;
  kind_ = *common_kind;
  integer_digit_count_ = std::max(integer_digit_count_, integer_digit_count);
  scale_ = std::max(scale_, scale);
  if (kind_ == VariantKind::Decimal && integer_digit_count_ + scale_ > DataType::kMaxPrecision)
    kind_ = VariantKind::Double;
  if (kind_ == VariantKind::Array) children_.resize(1);
  return true;
}

VariantSchema& VariantSchema::find_or_add_field(std::string_view name, std::size_t likely_index,
                                                std::size_t& added_count) {
  if (likely_index < children_.size() && children_[likely_index].name_ == name) return children_[likely_index];
  auto field = std::ranges::lower_bound(children_, name, is_variant_key_less, &VariantSchema::name_);
  if (field != children_.end() && field->name_ == name) return *field;
  ++added_count;
  field = children_.emplace(field);
  field->name_ = name;
  return *field;
}

std::size_t VariantSchema::add_value(const VariantView& value) {
  const VariantKind kind = value.get_kind();
  if (kind == VariantKind::Decimal) {
    const ScaledDecimal decimal = value.get_normalized_decimal();
    widen(kind, std::max(count_digits(decimal.value) - decimal.scale, 0), decimal.scale);
    return 0;
  }
  const int integer_digit_count = kind == VariantKind::Long ? get_type_info(TypeId::Long).decimal_precision : 0;
  if (!widen(kind, integer_digit_count, 0) || (kind != VariantKind::Object && kind != VariantKind::Array)) return 0;
  std::size_t added_count = 0;
  const VariantContainer container(value);
  container.for_each_child([&](std::size_t index, const VariantView& child) {
    VariantSchema& schema =
        kind == VariantKind::Array ? children_[0] : find_or_add_field(container.get_key(index), index, added_count);
    added_count += schema.add_value(child);
  });
  return added_count;
}

std::size_t VariantSchema::merge(const VariantSchema& other) {
  check_stack_depth();
  is_mixed_ |= other.is_mixed_;
  if (!widen(other.kind_, other.integer_digit_count_, other.scale_)) return 0;
  std::size_t added_count = 0;
  for (std::size_t i = 0; i < other.children_.size(); ++i) {
    VariantSchema& schema = find_or_add_field(other.children_[i].name_, i, added_count);
    added_count += schema.merge(other.children_[i]);
  }
  return added_count;
}

void VariantSchema::append_text(std::string& out) const {
  check_stack_depth();
  out += is_mixed_ ? "VARIANT" : get_type_name(kind_);
  if (is_mixed_) return;
  if (kind_ == VariantKind::Decimal) out += fmt::format("({},{})", integer_digit_count_ + scale_, scale_);
  if (kind_ != VariantKind::Object && kind_ != VariantKind::Array) return;
  out += '<';
  for (const VariantSchema& child : children_) {
    if (&child != children_.data()) out += ", ";
    if (kind_ == VariantKind::Object) out += quote_if_needed(child.name_) + ": ";
    child.append_text(out);
  }
  out += '>';
}

std::string VariantSchema::to_string() const {
  std::string text;
  append_text(text);
  return text;
}

}  // namespace tenon
