#pragma once

#include "connectors/delta/log/actions.hpp"
#include "tenon/value.hpp"

namespace tenon::delta {

/// `entries` is a StringMap or PartitionValues.
template <class Entries>
Value box_map(const Entries& entries) {
  return Map(entries.begin(), entries.end());
}

inline Value box_strings(const std::vector<std::string>& strings) { return Array(strings.begin(), strings.end()); }

inline Value box_count(std::size_t count) { return static_cast<std::int64_t>(count); }

inline Value box_timestamp(std::optional<std::int64_t> millis) {
  std::int64_t micros = 0;
  if (!millis || __builtin_mul_overflow(*millis, 1000, &micros)) return nullptr;
  return Timestamp{micros};
}

}  // namespace tenon::delta
