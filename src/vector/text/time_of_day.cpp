#include "vector/text/time_of_day.hpp"

#include "common/errors.hpp"
#include "common/strings.hpp"
#include "types/decimal.hpp"
#include "vector/text/parse.hpp"

namespace tenon {
namespace {

constexpr std::int64_t kNanosPerHalfDay = kNanosPerDay / 2;
constexpr std::size_t kMicrosDigitCount = 6;

/// Returns the seventh to ninth digit of the fraction in `text`, which parse_timestamp ignores.
std::int64_t parse_nanos_of_micro(std::string_view text) {
  const std::size_t point = text.find('.');
  if (point == std::string_view::npos) return 0;
  std::int64_t nanos = 0;
  for (std::size_t i = point + 1 + kMicrosDigitCount; i <= point + kMaxTimePrecision; ++i)
    nanos = nanos * 10 + (i < text.size() ? text[i] - '0' : 0);
  return nanos;
}

/// The fast path, for HH:mm:ss with an optional fraction of up to nine digits. Returns nullopt for any other text.
std::optional<std::int64_t> parse_canonical_time(std::string_view text) {
  constexpr std::size_t kPointOffset = 8;
  if (text.size() < kPointOffset || text[2] != ':' || text[5] != ':') return std::nullopt;
  std::int64_t seconds = 0;
  for (const std::size_t offset : {0, 3, 6}) {
    if (!is_digit(text[offset]) || !is_digit(text[offset + 1]) || text[offset] > '5') return std::nullopt;
    seconds = seconds * 60 + (text[offset] - '0') * 10 + (text[offset + 1] - '0');
  }
  std::int64_t nanos = seconds * kNanosPerSecond;
  if (!is_time_of_day(nanos)) return std::nullopt;
  if (text.size() == kPointOffset) return nanos;
  const std::string_view digits = text.substr(kPointOffset + 1);
  if (text[kPointOffset] != '.' || digits.empty() || digits.size() > kMaxTimePrecision) return std::nullopt;
  std::int64_t fraction = 0;
  for (const char digit : digits) {
    if (!is_digit(digit)) return std::nullopt;
    fraction = fraction * 10 + (digit - '0');
  }
  return nanos + fraction * static_cast<std::int64_t>(kPowersOfTen[kMaxTimePrecision - digits.size()]);
}

char* write_digits(char* out, std::uint64_t value, int digit_count) {
  for (int i = digit_count - 1; i >= 0; --i, value /= 10) out[i] = static_cast<char>('0' + value % 10);
  return out + digit_count;
}

}  // namespace

void check_time_type_enabled(const DataType& type, const Settings& settings) {
  if (contains_type(type, TypeId::Time) && !settings.get_bool(kTimeTypeSetting))
    throw_error("UNSUPPORTED_TIME_TYPE", "The data type TIME is not supported unless {} is true.", kTimeTypeSetting);
}

std::int64_t to_time_of_day(std::int64_t count, std::int64_t unit) {
  const int128 nanos = int128{count} * unit;
  if (!is_time_of_day(nanos)) {
    throw_error("DATETIME_FIELD_OUT_OF_BOUNDS.WITHOUT_SUGGESTION",
                "A TIME must be from 00:00:00 to 23:59:59.999999999, but is {} nanoseconds after midnight.", nanos);
  }
  return static_cast<std::int64_t>(nanos);
}

std::optional<std::int64_t> parse_time_of_day(std::string_view text) {
  if (const std::optional<std::int64_t> nanos = parse_canonical_time(text)) return nanos;
  text = trim_whitespace(text);
  const std::string_view suffix = text.size() > 2 && is_letter(text.back()) ? text.substr(text.size() - 2) : "";
  const bool is_pm = !suffix.empty() && equals_ignoring_case(suffix, "PM");
  if (!suffix.empty() && !is_pm && !equals_ignoring_case(suffix, "AM")) return std::nullopt;
  text = trim_whitespace(text.substr(0, text.size() - suffix.size()));
  const std::optional<ParsedTimestamp> time = parse_timestamp(text);
  if (!time || time->has_date || time->zone) return std::nullopt;
  const std::int64_t nanos = time->local * kNanosPerMicro + parse_nanos_of_micro(text);
  if (suffix.empty()) return nanos;
  if (nanos < kNanosPerHour || nanos >= kNanosPerHalfDay + kNanosPerHour) return std::nullopt;
  return nanos % kNanosPerHalfDay + (is_pm ? kNanosPerHalfDay : 0);
}

char* write_time_of_day(char* out, std::int64_t nanos) {
  const auto time = static_cast<std::uint64_t>(nanos);
  out = write_digits(out, time / kNanosPerHour, 2);
  for (const std::uint64_t count : {time / kNanosPerMinute, time / kNanosPerSecond}) {
    *out++ = ':';
    out = write_digits(out, count % 60, 2);
  }
  if (time % kNanosPerSecond == 0) return out;
  *out++ = '.';
  out = write_digits(out, time % kNanosPerSecond, kMaxTimePrecision);
  while (out[-1] == '0') --out;
  return out;
}

}  // namespace tenon
