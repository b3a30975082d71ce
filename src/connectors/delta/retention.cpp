#include "connectors/delta/retention.hpp"

#include "common/errors.hpp"
#include "vector/text/parse.hpp"

namespace tenon::delta {
namespace {

std::optional<std::int64_t> find_duration_property(const Metadata& metadata, const std::string& key) {
  const std::optional<std::string> text = metadata.find_property(key);
  if (!text) return std::nullopt;
  const std::optional<std::int64_t> millis = parse_duration_millis(*text);
  if (!millis) {
    throw_error("DELTA_INVALID_INTERVAL", "The table property {} must be an interval such as '7 days', but is '{}'.",
                key, *text);
  }
  return millis;
}

}  // namespace

std::optional<std::int64_t> parse_duration_millis(std::string_view text) {
  const std::optional<ParsedInterval> interval = parse_interval_units(text);
  if (!interval || interval->value.months != 0) return std::nullopt;
  const std::int64_t millis = interval->value.days * kMillisPerDay + interval->value.micros / 1000;
  return millis < 0 ? std::nullopt : std::optional(millis);
}

std::int64_t get_deleted_file_retention(const Metadata& metadata) {
  return find_duration_property(metadata, "delta.deletedFileRetentionDuration").value_or(7 * kMillisPerDay);
}

std::int64_t get_log_retention(const Metadata& metadata) {
  return find_duration_property(metadata, "delta.logRetentionDuration").value_or(30 * kMillisPerDay);
}

std::optional<std::int64_t> find_transaction_retention(const Metadata& metadata) {
  return find_duration_property(metadata, "delta.setTransactionRetentionDuration");
}

}  // namespace tenon::delta
