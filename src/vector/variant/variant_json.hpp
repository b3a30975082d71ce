#pragma once

#include <string>

#include "common/calendar.hpp"
#include "vector/variant/variant_view.hpp"

namespace tenon {

/// Appends `value` as Spark writes it in JSON. `zone` is for timestamps.
void append_variant_json(std::string& out, const VariantView& value, const TimeZone& zone);
/// Appends the hexadecimal groups of a UUID.
void append_uuid_text(std::string& out, std::string_view bytes);

}  // namespace tenon
