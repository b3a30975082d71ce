#include "vector/text/binary_style.hpp"

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iterator>
#include <utility>

#include "common/strings.hpp"
#include "types/types.hpp"
#include "vector/builder.hpp"
#include "vector/gather.hpp"

namespace tenon {

BinaryStyle get_binary_style(const Settings& settings) {
  const std::string key = "spark.sql.binaryOutputStyle";
  const std::string name = settings.get(key) ? settings.get_string(key) : "";
  if (name == "HEX") return BinaryStyle::Hex;
  if (name == "BASE64") return BinaryStyle::Base64;
  if (name == "BASIC") return BinaryStyle::Basic;
  return name == "UTF-8" ? BinaryStyle::Utf8 : BinaryStyle::HexDiscrete;
}

void append_binary(std::string& out, std::string_view bytes, BinaryStyle style) {
  const std::span unsigned_bytes(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  const std::span signed_bytes(reinterpret_cast<const std::int8_t*>(bytes.data()), bytes.size());
  const auto output = std::back_inserter(out);
  switch (style) {
    case BinaryStyle::HexDiscrete: fmt::format_to(output, "[{:02X}]", fmt::join(unsigned_bytes, " ")); break;
    case BinaryStyle::Hex: fmt::format_to(output, "{:02X}", fmt::join(unsigned_bytes, "")); break;
    case BinaryStyle::Basic: fmt::format_to(output, "[{:d}]", fmt::join(signed_bytes, ", ")); break;
    case BinaryStyle::Utf8: out += to_utf8(to_code_points(bytes)); break;
    case BinaryStyle::Base64: {
      const std::string padded = absl::Base64Escape(bytes);
      out.append(padded, 0, padded.find('='));
    }
  }
}

Vector format_binary_values(const Vector& values, BinaryStyle style) {
  if (!contains_type(values.type, TypeId::Binary)) return values;
  Vector result = flatten(values);
  if (is_nested(values.type)) {
    std::vector<Vector> children;
    std::vector<StructField> fields = values.type.fields();
    for (std::size_t i = 0; i < fields.size(); ++i)
      fields[i].dataType = children.emplace_back(format_binary_values(result.child(i), style)).type;
    result.type = values.type.withFields(std::move(fields));
    result.children = std::make_shared<const std::vector<Vector>>(std::move(children));
    return result;
  }
  VectorBuilder texts(StringType, result.size);
  std::string text;
  for (std::size_t row = 0; row < result.size; ++row) {
    if (result.is_null(row)) {
      texts.append_null();
      continue;
    }
    text.clear();
    append_binary(text, result.get_string(row), style);
    texts.append_string(text);
  }
  return texts.finish();
}

}  // namespace tenon
