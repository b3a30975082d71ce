#include "common/calendar.hpp"

#include <absl/strings/strip.h>
#include <absl/time/time.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "common/errors.hpp"
#include "common/strings.hpp"

namespace tenon {
namespace {

/// "+h", "+hh", "+hhmm", "+hhmmss", "+[h]h:[m]m" or "+[h]h:mm:ss".
std::optional<std::int64_t> parse_offset(std::string_view text) {
  if (text.size() < 2 || (text[0] != '+' && text[0] != '-')) return std::nullopt;
  const std::int64_t sign = text[0] == '-' ? -1 : 1;
  text.remove_prefix(1);
  const bool has_colons = text.contains(':');
  std::int64_t micros = 0;
  for (const std::int64_t unit : {kMicrosPerHour, kMicrosPerMinute, kMicrosPerSecond}) {
    int value = 0;
    std::size_t digit_count = 0;
    for (; digit_count < 2 && digit_count < text.size() && is_digit(text[digit_count]); ++digit_count)
      value = value * 10 + (text[digit_count] - '0');
    const bool allows_one_digit =
        unit == kMicrosPerHour || (unit == kMicrosPerMinute && has_colons && text.size() == 1);
    if (digit_count < (allows_one_digit ? 1 : 2) || value > 59) return std::nullopt;
    micros += value * unit;
    text.remove_prefix(digit_count);
    if (text.empty()) return micros <= 18 * kMicrosPerHour ? std::optional(sign * micros) : std::nullopt;
    if (has_colons && !absl::ConsumePrefix(&text, ":")) return std::nullopt;
  }
  return std::nullopt;
}

/// "+hh:mm", with seconds if there are any.
std::string format_offset(std::int64_t offset) {
  const std::int64_t seconds = std::abs(offset) / kMicrosPerSecond;
  std::string text(offset < 0 ? "-" : "+");
  for (const std::int64_t field : {seconds / 3600, seconds / 60 % 60, seconds % 60}) {
    text += {static_cast<char>('0' + field / 10), static_cast<char>('0' + field % 10), ':'};
  }
  text.resize(seconds % 60 == 0 ? std::string_view("+hh:mm").size() : text.size() - 1);
  return text;
}

/// Java's three-letter zone ids.
std::string_view expand_short_name(std::string_view name) {
  static constexpr auto kRegions = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"ACT", "Australia/Darwin"},
      {"AET", "Australia/Sydney"},
      {"AGT", "America/Argentina/Buenos_Aires"},
      {"ART", "Africa/Cairo"},
      {"AST", "America/Anchorage"},
      {"BET", "America/Sao_Paulo"},
      {"BST", "Asia/Dhaka"},
      {"CAT", "Africa/Harare"},
      {"CNT", "America/St_Johns"},
      {"CST", "America/Chicago"},
      {"CTT", "Asia/Shanghai"},
      {"EAT", "Africa/Addis_Ababa"},
      {"ECT", "Europe/Paris"},
      {"EST", "America/Panama"},
      {"HST", "Pacific/Honolulu"},
      {"IET", "America/Indiana/Indianapolis"},
      {"IST", "Asia/Kolkata"},
      {"JST", "Asia/Tokyo"},
      {"MIT", "Pacific/Apia"},
      {"MST", "America/Phoenix"},
      {"NET", "Asia/Yerevan"},
      {"NST", "Pacific/Auckland"},
      {"PLT", "Asia/Karachi"},
      {"PNT", "America/Phoenix"},
      {"PRT", "America/Puerto_Rico"},
      {"PST", "America/Los_Angeles"},
      {"SST", "Pacific/Guadalcanal"},
      {"VST", "Asia/Ho_Chi_Minh"},
  });
  const auto found = std::ranges::find(kRegions, name, [](const auto& entry) { return entry.first; });
  return found == kRegions.end() ? name : found->second;
}

}  // namespace

std::int64_t add_months(std::int64_t days, std::int64_t months) {
  if (months == 0) return days;
  const CivilDate date = to_civil_date(days);
  const std::int64_t total_months = date.year * 12 + date.month - 1 + months;
  const std::int64_t year = floor_div(total_months, 12);
  const int month = static_cast<int>(floor_mod(total_months, 12)) + 1;
  return to_epoch_days({year, month, std::min(date.day, get_days_in_month(year, month))});
}

std::int64_t get_interval_unit(IntervalField field) {
  static constexpr std::array<std::int64_t, 6> kUnits{
      12, 1, kMicrosPerDay, kMicrosPerHour, kMicrosPerMinute, kMicrosPerSecond};
  return kUnits[static_cast<std::size_t>(field)];
}

struct TimeZone::Rules {
  absl::TimeZone zone;
};

std::optional<TimeZone> TimeZone::find(std::string_view name) {
  TimeZone zone;
  zone.name_ = name;
  if (name == "Z" || name == "Etc/UTC") return zone;
  const std::size_t prefix_length = name.starts_with("UTC") || name.starts_with("GMT") ? 3
                                    : name.starts_with("UT")                           ? 2
                                                                                       : 0;
  if (prefix_length > 0 && prefix_length == name.size()) return zone;
  if (const auto offset = parse_offset(name.substr(prefix_length))) {
    zone.offset_ = *offset;
    zone.name_.resize(prefix_length);
    if (prefix_length == 0 || *offset != 0) zone.name_ += format_offset(*offset);
    return zone;
  }
  // `name` becomes a path under the zoneinfo directory, and may come from untrusted data.
  const auto is_name_character = [](char c) {
    return is_letter(c) || is_digit(c) || c == '/' || c == '_' || c == '+' || c == '-';
  };
  if (name.empty() || name[0] < 'A' || name[0] > 'Z' || !std::ranges::all_of(name, is_name_character))
    return std::nullopt;
  Rules rules;
  zone.name_ = expand_short_name(name);
  if (!absl::LoadTimeZone(zone.name_, &rules.zone)) return std::nullopt;
  zone.rules_ = std::make_shared<const Rules>(rules);
  return zone;
}

TimeZone TimeZone::from_name(std::string_view name) {
  if (auto zone = find(name)) return *std::move(zone);
  throw_error("INVALID_TIMEZONE",
              "The time zone '{}' is invalid. Use a region such as 'America/Chicago' or an offset such as '+05:30'.",
              truncate_for_message(name));
}

TimeZone TimeZone::get_system_zone() {
  const char* variable = std::getenv("TZ");
  std::error_code ignored_error;
  std::string name = variable ? variable : std::filesystem::read_symlink("/etc/localtime", ignored_error).string();
  constexpr std::string_view kZoneDirectory = "zoneinfo/";
  if (const std::size_t position = name.find(kZoneDirectory); position != std::string::npos)
    name.erase(0, position + kZoneDirectory.size());
  return find(name).value_or(TimeZone());
}

std::int64_t TimeZone::get_region_offset(std::int64_t instant) const {
  return rules_->zone.At(absl::FromUnixMicros(instant)).offset * kMicrosPerSecond;
}

std::string TimeZone::get_abbreviation(std::int64_t instant) const {
  return rules_ ? rules_->zone.At(absl::FromUnixMicros(instant)).zone_abbr : name_;
}

std::int64_t TimeZone::get_region_instant(std::int64_t local) const {
  const std::int64_t seconds = floor_div(local, kMicrosPerSecond);
  const absl::Time instant = rules_->zone.At(absl::CivilSecond(1970) + seconds).pre;
  return wrapping_add(local, (absl::ToUnixSeconds(instant) - seconds) * kMicrosPerSecond);
}

}  // namespace tenon
