#include "connectors/delta/read/time_travel.hpp"

#include <algorithm>

#include "common/errors.hpp"
#include "connectors/delta/log/commit_times.hpp"
#include "connectors/delta/log/log_storage.hpp"
#include "vector/text/parse.hpp"

namespace tenon::delta {
namespace {

constexpr std::string_view kVersionOption = "versionAsOf";
constexpr std::string_view kTimestampOption = "timestampAsOf";
/// Each 9 stands for the next digit of a path's suffix.
constexpr std::string_view kSuffixTimestampShape = "9999-99-99 99:99:99.999";

/// Returns the name and the value of the option that `suffix` stands for.
std::optional<std::pair<std::string_view, std::string>> parse_path_suffix(std::string_view suffix) {
  const bool is_version = suffix.starts_with('v') || suffix.starts_with('V');
  const std::string_view digits = suffix.substr(is_version ? 1 : 0);
  if (digits.empty() || !std::ranges::all_of(digits, is_digit)) return std::nullopt;
  if (is_version) return std::pair(kVersionOption, std::string(digits));
  if (std::ssize(digits) != std::ranges::count(kSuffixTimestampShape, '9')) return std::nullopt;
  std::string timestamp;
  const auto* next_digit = digits.begin();
  for (const char c : kSuffixTimestampShape) timestamp += c == '9' ? *next_digit++ : c;
  return std::pair(kTimestampOption, std::move(timestamp));
}

}  // namespace

std::optional<std::int64_t> find_timestamp_option(const Options& options, std::string_view name,
                                                  const Settings& settings) {
  const std::optional<std::string> text = options.get_string(name);
  if (!text) return std::nullopt;
  if (const auto timestamp = parse_timestamp(trim_whitespace(*text))) return timestamp->to_instant(settings.time_zone);
  throw_error("DELTA_TIMESTAMP_INVALID", "The option {} is '{}'. It should be a timestamp such as 2024-02-29 13:00:00.",
              name, truncate_for_message(*text));
}

bool has_time_travel(const Options& options) {
  return options.get_string(kVersionOption) || options.get_string(kTimestampOption);
}

SnapshotPtr load_selected_snapshot(const std::filesystem::path& table_path, const Options& options,
                                   const Settings& settings) {
  const std::optional<std::string> version_text = options.get_string(kVersionOption);
  if (version_text && options.get_string(kTimestampOption))
    throw_error("DELTA_ONEOF_IN_TIMETRAVEL", "Give either {} or {}, not both.", kVersionOption, kTimestampOption);
  std::optional<std::int64_t> version = version_text.and_then(parse_integer);
  if (version_text && !version) {
    throw_error("DELTA_TIME_TRAVEL_INVALID_BEGIN_VALUE", "The option {} is '{}'. It should be a BIGINT.",
                kVersionOption, truncate_for_message(*version_text));
  }
  if (const std::optional<std::int64_t> micros = find_timestamp_option(options, kTimestampOption, settings))
    version = find_version_at(*load_snapshot(table_path, settings), *micros, /*allows_future=*/false, settings);
  return load_snapshot(table_path, settings, version);
}

void extract_path_suffix(std::filesystem::path& path, Options& options, const Settings& settings) {
  const std::size_t separator = path.native().rfind('@');
  if (separator == std::string::npos) return;
  auto option = parse_path_suffix(std::string_view(path.native()).substr(separator + 1));
  if (!option || LogStorage(path, settings).find_version(path)) return;
  if (has_time_travel(options)) {
    throw_error("DELTA_UNSUPPORTED_TIME_TRAVEL_MULTIPLE_FORMATS", "Both the path {} and an option select a version.",
                path.string());
  }
  options.set(option->first, std::move(option->second));
  path = path.native().substr(0, separator);
}

}  // namespace tenon::delta
