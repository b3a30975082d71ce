#include "vector/variant/variant_json.hpp"

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <cmath>

#include "common/json_string.hpp"
#include "vector/text/format.hpp"

namespace tenon {
namespace {

/// Writes a local time and the hours and minutes of its offset.
char* write_zoned_timestamp(char* out, std::int64_t instant, const TimeZone& zone) {
  const std::int64_t offset = zone.get_offset(instant);
  const std::int64_t minutes = std::abs(offset) / kMicrosPerMinute;
  return fmt::format_to(write_timestamp(out, zone.to_local(instant)), "{}{:02}:{:02}",
                        offset < 0 && minutes > 0 ? '-' : '+', minutes / 60, minutes % 60);
}

void append_container(std::string& out, const VariantView& value, const TimeZone& zone) {
  const VariantContainer container(value);
  out += value.is_object() ? '{' : '[';
  container.for_each_child([&](std::size_t index, const VariantView& child) {
    if (index > 0) out += ',';
    if (value.is_object()) {
      append_json_string(out, container.get_key(index));
      out += ':';
    }
    append_variant_json(out, child, zone);
  });
  out += value.is_object() ? '}' : ']';
  // Many objects can share one long key.
  check_string_size(out.size());
}

/// For a number, a date or a timestamp.
void append_formatted(std::string& out, const VariantView& value, const TimeZone& zone) {
  char text[kMaxScalarTextLength];
  const auto append = [&](const char* end, bool is_quoted) {
    if (is_quoted) out += '"';
    out.append(text, static_cast<std::size_t>(end - text));
    if (is_quoted) out += '"';
  };
  const auto append_floating = [&](auto number) { append(write_floating(text, number), !std::isfinite(number)); };
  switch (value.get_kind()) {
    case VariantKind::Long: return append(write_integer(text, value.get_integer()), false);
    case VariantKind::Float: return append_floating(value.get_float());
    case VariantKind::Double: return append_floating(value.get_double());
    case VariantKind::Date: return append(write_date(text, value.get_integer()), true);
    case VariantKind::Timestamp: return append(write_zoned_timestamp(text, value.get_integer(), zone), true);
    case VariantKind::TimestampNtz: return append(write_timestamp(text, value.get_integer()), true);
    default: {
      const ScaledDecimal decimal = value.get_normalized_decimal();
      return append(write_decimal(text, decimal.value, decimal.scale), false);
    }
  }
}

}  // namespace

void append_variant_json(std::string& out, const VariantView& value, const TimeZone& zone) {
  switch (value.get_kind()) {
    case VariantKind::Object:
    case VariantKind::Array: return append_container(out, value, zone);
    case VariantKind::String: return append_json_string(out, value.get_bytes());
    case VariantKind::Binary: return append_json_string(out, absl::Base64Escape(value.get_bytes()));
    case VariantKind::Null: out += "null"; return;
    case VariantKind::Boolean: out += value.get_boolean() ? "true" : "false"; return;
    case VariantKind::Uuid:
      out += '"';
      append_uuid_text(out, value.get_bytes());
      out += '"';
      return;
    default: return append_formatted(out, value, zone);
  }
}

void append_uuid_text(std::string& out, std::string_view bytes) {
  const std::string hex = absl::BytesToHexString(bytes);
  const std::string_view digits = hex;
  out += fmt::format("{}-{}-{}-{}-{}", digits.substr(0, 8), digits.substr(8, 4), digits.substr(12, 4),
                     digits.substr(16, 4), digits.substr(20));
}

}  // namespace tenon
