#pragma once

#include "common/calendar.hpp"

// Time zones and offsets in datetime patterns, as java.time spells them in English.
namespace tenon {

/// Appends the zone at `instant` for `count` repeats of the pattern letter V, z, O, X, x or Z.
void append_zone(std::string& out, char letter, std::size_t count, const TimeZone& zone, std::int64_t instant);

/// Consumes from the start of `text` what `count` repeats of that letter accept.
std::optional<TimeZone> consume_zone(std::string_view& text, char letter, std::size_t count);

/// Appends the name that java.util.TimeZone displays, which is like GMT+05:30 for a zone that has none.
void append_legacy_zone_name(std::string& out, bool is_long, const TimeZone& zone, std::int64_t instant);
/// Consumes a short or a long name of standard or daylight time, and returns its offset. An ambiguous name is that of
/// `preferred_zone`, if it can be.
std::optional<std::int64_t> consume_legacy_zone_name(std::string_view& text, const TimeZone& preferred_zone);

}  // namespace tenon
