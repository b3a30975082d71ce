#include "common/zone_names.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <absl/time/time.h>
#include <fmt/format.h>

#include <array>
#include <span>

#include "common/strings.hpp"

namespace tenon {
namespace {

using std::string_view;

struct ZoneGroup {
  /// Short standard, short daylight, long standard and long daylight.
  std::array<const char*, 4> names;
  /// Separated by spaces.
  const char* zone_ids;
};

struct ParsedZoneName {
  const char* name;
  const char* zone_id;
};

// ICU's own English data lacks most abbreviations, such as CEST and AEST, and resolves ambiguous ones differently.
#include "common/zone_names.inc"

constexpr std::size_t kMaxZoneNameLength = 48;

/// Maps zone ids and names, in lower case, to zone ids.
using ZoneIndex = absl::flat_hash_map<std::string, string_view>;

ZoneIndex build_zone_index(std::span<const ParsedZoneName> names) {
  ZoneIndex index;
  for (const ParsedZoneName& entry : names) index.emplace(to_ascii_lower(entry.name), entry.zone_id);
  for (const ZoneGroup& group : kZoneGroups) {
    for (const string_view id : absl::StrSplit(group.zone_ids, ' ')) index.emplace(to_ascii_lower(id), id);
  }
  return index;
}

const ZoneIndex& get_zone_index(char letter, std::size_t count) {
  static const ZoneIndex kIds = build_zone_index({});
  static const ZoneIndex kShortNames = build_zone_index(kShortZoneNames);
  static const ZoneIndex kLongNames = build_zone_index(kLongZoneNames);
  if (letter == 'V') return kIds;
  return count == 4 ? kLongNames : kShortNames;
}

/// Nullopt for a zone that has no names, such as a fixed offset.
std::optional<string_view> find_zone_name(const TimeZone& zone, std::int64_t instant, bool is_long) {
  thread_local std::string cached_id;
  thread_local const ZoneGroup* group = nullptr;
  thread_local absl::TimeZone rules;
  if (cached_id != zone.name()) {
    cached_id = zone.name();
    const auto* found = std::ranges::find_if(kZoneGroups, [&](const ZoneGroup& candidate) {
      return fmt::format(" {} ", candidate.zone_ids).contains(" " + zone.name() + " ");
    });
    group = found != std::end(kZoneGroups) && absl::LoadTimeZone(zone.name(), &rules) ? found : nullptr;
  }
  if (!group) return std::nullopt;
  bool is_daylight = rules.At(absl::FromUnixMicros(instant)).is_dst;
  // The tz database marks Ireland's winter as its daylight saving time, and Java its summer.
  const std::string abbreviation = zone.get_abbreviation(instant);
  if ((abbreviation == group->names[0]) != (abbreviation == group->names[1]))
    is_daylight = abbreviation == group->names[1];
  return group->names[(is_long ? 2 : 0) + (is_daylight ? 1 : 0)];
}

struct OffsetFormat {
  string_view prefix = {};
  /// What follows the prefix for a zero offset. Nullopt if that is written in digits.
  std::optional<string_view> zero_text = {};
  string_view separator = {};
  bool pads_hours = true;
  bool requires_minutes = true;
  bool allows_seconds = false;
};

/// For the letters O, X, x and Z.
OffsetFormat get_offset_format(char letter, std::size_t count) {
  if (letter == 'O' || (letter == 'Z' && count == 4)) {
    return {.prefix = "GMT",
            .zero_text = "",
            .separator = ":",
            .pads_hours = count == 4,
            .requires_minutes = count == 4,
            .allows_seconds = true};
  }
  if (letter == 'Z' && count < 4) return {};
  return {.zero_text = letter == 'x' ? std::nullopt : std::optional<string_view>("Z"),
          .separator = count == 3 || count == 5 ? ":" : "",
          .requires_minutes = count > 1,
          .allows_seconds = count > 3};
}

void append_offset(std::string& out, std::int64_t offset, const OffsetFormat& format) {
  const std::int64_t total_seconds = std::abs(offset) / kMicrosPerSecond;
  const std::int64_t hours = total_seconds / 3600;
  const std::int64_t minutes = total_seconds / 60 % 60;
  const std::int64_t seconds = format.allows_seconds ? total_seconds % 60 : 0;
  const bool is_zero = hours == 0 && minutes == 0 && seconds == 0;
  out += format.prefix;
  if (is_zero && format.zero_text) {
    out += *format.zero_text;
    return;
  }
  const auto append_field = [&](string_view before, std::int64_t value, bool is_padded) {
    out += before;
    if (is_padded || value >= 10) out += static_cast<char>('0' + value / 10);
    out += static_cast<char>('0' + value % 10);
  };
  append_field(offset < 0 && !is_zero ? "-" : "+", hours, format.pads_hours);
  if (format.requires_minutes || minutes != 0 || seconds != 0) append_field(format.separator, minutes, true);
  if (seconds != 0) append_field(format.separator, seconds, true);
}

bool consume_ignoring_case(string_view& text, string_view prefix) {
  if (!absl::StartsWithIgnoreCase(text, prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Consumes `separator` and two digits, and appends a colon and the digits to `zone_id`.
bool consume_offset_field(string_view& text, string_view separator, std::string& zone_id) {
  string_view remaining = text;
  if (!absl::ConsumePrefix(&remaining, separator) || remaining.size() < 2) return false;
  if (!is_digit(remaining[0]) || !is_digit(remaining[1]) || remaining[0] > '5') return false;
  zone_id.append(":").append(remaining.substr(0, 2));
  text = remaining.substr(2);
  return true;
}

/// A sign and digits. Leaves `text` unchanged on failure.
std::optional<TimeZone> consume_signed_offset(string_view& text, const OffsetFormat& format) {
  if (text.size() < 2 || (text[0] != '+' && text[0] != '-') || !is_digit(text[1])) return std::nullopt;
  const bool has_two_digits = text.size() > 2 && is_digit(text[2]);
  if (format.pads_hours && !has_two_digits) return std::nullopt;
  std::string zone_id(text.substr(0, has_two_digits ? 3 : 2));
  string_view remaining = text.substr(zone_id.size());
  const bool has_minutes = consume_offset_field(remaining, format.separator, zone_id);
  if (format.requires_minutes && !has_minutes) return std::nullopt;
  if (has_minutes && format.allows_seconds) consume_offset_field(remaining, format.separator, zone_id);
  text = remaining;
  return TimeZone::find(zone_id);
}

std::optional<TimeZone> consume_offset(string_view& text, const OffsetFormat& format) {
  if (!consume_ignoring_case(text, format.prefix)) return std::nullopt;
  if (text.starts_with('+') || text.starts_with('-')) return consume_signed_offset(text, format);
  return format.zero_text && consume_ignoring_case(text, *format.zero_text) ? std::optional(TimeZone()) : std::nullopt;
}

/// An offset, with or without a prefix, or else the longest name in `index`.
std::optional<TimeZone> consume_zone_name(string_view& text, const ZoneIndex& index) {
  const OffsetFormat id_format = get_offset_format('X', 5);
  if (consume_ignoring_case(text, "GMT0")) return TimeZone();
  for (const string_view prefix : {"UTC", "UT", "GMT"}) {
    if (consume_ignoring_case(text, prefix)) return consume_signed_offset(text, id_format).value_or(TimeZone());
  }
  const std::string lower = to_ascii_lower(text.substr(0, kMaxZoneNameLength));
  for (std::size_t length = lower.size(); length > 0; --length) {
    const auto found = index.find(string_view(lower).substr(0, length));
    if (found == index.end()) continue;
    text.remove_prefix(length);
    return TimeZone::find(found->second);
  }
  return consume_offset(text, id_format);
}

/// Returns the offset that `zone` has when it goes by `name`, in winter or in summer.
std::optional<std::int64_t> find_named_offset(string_view name, const TimeZone& zone) {
  constexpr std::int64_t kReferenceYear = 2023;
  for (const int month : {1, 7}) {
    const std::int64_t instant = to_epoch_days({kReferenceYear, month, 1}) * kMicrosPerDay;
    for (const bool is_long : {false, true}) {
      if (equals_ignoring_case(find_zone_name(zone, instant, is_long).value_or(""), name))
        return zone.get_offset(instant);
    }
  }
  return std::nullopt;
}

/// `name` is in lower case, and is a name of the zone `zone_id` or its id.
std::optional<std::int64_t> get_cached_named_offset(string_view name, string_view zone_id,
                                                    const TimeZone& preferred_zone) {
  thread_local std::string cached_zone_name;
  thread_local absl::flat_hash_map<std::string, std::optional<std::int64_t>> offsets;
  if (cached_zone_name != preferred_zone.name()) {
    cached_zone_name = preferred_zone.name();
    offsets.clear();
  }
  const auto [entry, is_new] = offsets.try_emplace(name);
  if (!is_new) return entry->second;
  entry->second = find_named_offset(name, preferred_zone);
  if (const auto zone = entry->second ? std::nullopt : TimeZone::find(zone_id))
    entry->second = find_named_offset(name, *zone);
  return entry->second;
}

}  // namespace

void append_zone(std::string& out, char letter, std::size_t count, const TimeZone& zone, std::int64_t instant) {
  if (letter != 'V' && letter != 'z')
    return append_offset(out, zone.get_offset(instant), get_offset_format(letter, count));
  const auto name = letter == 'z' ? find_zone_name(zone, instant, count == 4) : std::nullopt;
  out += name.value_or(zone.name() == "+00:00" ? string_view("Z") : string_view(zone.name()));
}

std::optional<TimeZone> consume_zone(string_view& text, char letter, std::size_t count) {
  if (letter == 'V' || letter == 'z') return consume_zone_name(text, get_zone_index(letter, count));
  return consume_offset(text, get_offset_format(letter, count));
}

void append_legacy_zone_name(std::string& out, bool is_long, const TimeZone& zone, std::int64_t instant) {
  if (const auto name = find_zone_name(zone, instant, is_long)) {
    out += *name;
  } else {
    append_offset(out, zone.get_offset(instant), get_offset_format('O', 4));
  }
}

std::optional<std::int64_t> consume_legacy_zone_name(string_view& text, const TimeZone& preferred_zone) {
  if (consume_ignoring_case(text, "UTC") || consume_ignoring_case(text, "GMT")) return 0;
  const std::string lower = to_ascii_lower(text.substr(0, kMaxZoneNameLength));
  for (string_view name = lower; !name.empty(); name.remove_suffix(1)) {
    for (const ZoneIndex* index : {&get_zone_index('z', 1), &get_zone_index('z', 4)}) {
      const auto found = index->find(name);
      if (found == index->end()) continue;
      if (const auto offset = get_cached_named_offset(name, found->second, preferred_zone)) {
        text.remove_prefix(name.size());
        return offset;
      }
    }
  }
  return std::nullopt;
}

}  // namespace tenon
