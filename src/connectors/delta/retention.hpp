#pragma once

#include "connectors/delta/log/actions.hpp"

// How long a table keeps what it no longer needs. Times and durations are in milliseconds.
namespace tenon::delta {

inline constexpr std::int64_t kMillisPerHour = 60 * 60 * 1000;
inline constexpr std::int64_t kMillisPerDay = 24 * kMillisPerHour;

/// Parses a table property such as "interval 7 days". Returns nullopt if it is invalid, negative or has months.
std::optional<std::int64_t> parse_duration_millis(std::string_view text);

std::int64_t get_deleted_file_retention(const Metadata& metadata);
std::int64_t get_log_retention(const Metadata& metadata);
/// Returns nullopt if `txn` actions never expire.
std::optional<std::int64_t> find_transaction_retention(const Metadata& metadata);

}  // namespace tenon::delta
