#pragma once

#include <string>
#include <vector>

#include "vector/variant/variant_view.hpp"

namespace tenon {

/// The common type of some variants, as schema_of_variant reports it.
class VariantSchema {
 public:
  /// Widens the type to include `value`. These two return the number of object fields that they add.
  std::size_t add_value(const VariantView& value);
  std::size_t merge(const VariantSchema& other);
  /// Returns a type such as "OBJECT<a: ARRAY<BIGINT>>".
  std::string to_string() const;

  template <class Archive>
  friend void serialize(Archive& archive, VariantSchema& schema) {
    check_stack_depth();
    archive(schema.name_, schema.kind_, schema.is_mixed_, schema.integer_digit_count_, schema.scale_, schema.children_);
  }

 private:
  /// Returns false if the type is, or becomes, VARIANT.
  bool widen(VariantKind kind, int integer_digit_count, int scale);
  /// Adds a field if there is none of that name, and counts it in `added_count`.
  VariantSchema& find_or_add_field(std::string_view name, std::size_t likely_index, std::size_t& added_count);
  void append_text(std::string& out) const;

  /// Within the parent object.
  std::string name_;
  VariantKind kind_ = VariantKind::Null;
  /// The values have no common type but VARIANT.
  bool is_mixed_ = false;
  /// For a long or a decimal.
  int integer_digit_count_ = 0;
  int scale_ = 0;
  /// An array's element, or an object's fields in the order of is_variant_key_less.
  std::vector<VariantSchema> children_;
};

}  // namespace tenon
