#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/calendar.hpp"

namespace tenon {

/// Followed by an option name, sets that option for files that are read with the `tenon` command's defaults.
inline constexpr std::string_view kReadSettingPrefix = "spark.tenon.read.";

/// A session's configuration. A query works on a copy.
class Settings {
 public:
  Settings();

  /// Validates `value` if the settings table defines `key`. Other keys are only stored, as Spark stores them.
  void set(const std::string& key, const std::string& value);
  /// Restores the default of `key`.
  void unset(const std::string& key);
  /// Restores the startup value of `key`, or else its default.
  void reset(const std::string& key);
  /// Makes the current values the startup values. From then on the memory limit can only be lowered.
  void freeze_startup_values();

  /// Returns the value as it was set, or else the default.
  std::optional<std::string> get(const std::string& key) const;
  /// Returns nullopt if `key` has not been set.
  std::optional<std::string> get_explicit(const std::string& key) const;
  // These three require a `key` that the settings table defines with a default.
  bool get_bool(const std::string& key) const;
  /// Also for a size, in bytes.
  std::int64_t get_int(const std::string& key) const;
  /// An enum value has the spelling of the settings table.
  std::string get_string(const std::string& key) const;
  const std::map<std::string, std::string>& get_explicit_values() const { return values_; }

  bool is_same_name(std::string_view left, std::string_view right) const;
  /// Returns equal keys for any two names for which is_same_name is true.
  std::string normalize_name(std::string_view name) const;

  bool ansi = true;
  bool case_sensitive = false;
  bool last_map_key_wins = false;
  bool optimize = true;
  TimeZone time_zone;
  /// spark.tenon.threads, lowered if the memory limit cannot hold the buffers of that many threads.
  std::size_t thread_count = 1;
  std::size_t memory_limit = 0;
  /// The query-wide index of this process's first morsel, when the process runs one task of a cluster query.
  std::size_t first_morsel_index = 0;
  /// Every other unit of work (morsels, partitions, flushes) scales with this, so small values test those paths.
  std::size_t batch_rows = 0;

 private:
  void apply(const std::string& key, const std::string& value);

  std::size_t requested_thread_count_ = 1;
  std::map<std::string, std::string> values_;
  std::shared_ptr<const Settings> startup_;
};

}  // namespace tenon
