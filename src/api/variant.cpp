#include "tenon/variant.hpp"

#include "functions/evaluate.hpp"
#include "functions/functions.hpp"
#include "vector/variant/variant_json.hpp"
#include "vector/variant/variant_parts.hpp"

namespace tenon {

VariantVal::VariantVal(std::string_view value, std::string_view metadata) {
  stored_.bytes.append(delimit_variant_metadata(metadata)).append(value);
}

VariantVal VariantVal::parseJson(std::string_view json) {
  static const Settings kSettings;
  const Vector parsed = evaluate_constant(bind_call("parse_json", {make_string_literal(json)}, kSettings));
  return VariantVal(Binary{std::string(parsed.get_string(0))});
}

std::string_view VariantVal::getValue() const { return std::string_view(stored_.bytes).substr(getMetadata().size()); }

std::string_view VariantVal::getMetadata() const {
  return std::string_view(stored_.bytes).substr(0, find_variant_metadata_size(stored_.bytes).value_or(0));
}

std::string VariantVal::toJson(std::string_view timeZone) const {
  std::string json;
  append_variant_json(json, VariantView::from_stored(stored_.bytes), TimeZone::from_name(timeZone));
  return json;
}

}  // namespace tenon
