#include "common/settings.hpp"

#include "common/byte_size.hpp"
#include "common/errors.hpp"
#include "common/machine_limits.hpp"
#include "common/number_parsing.hpp"
#include "common/redaction.hpp"
#include "common/server_settings.hpp"
#include "common/settings_table.hpp"

namespace tenon {
namespace {

constexpr std::int64_t kMaxBatchRowCount = 1 << 20;
constexpr std::int64_t kMaxThreadCount = 1024;
constexpr std::size_t kMinMemoryLimit = 1024;

std::optional<std::string> find_default(const std::string& key) {
  static const std::map<std::string, std::string> kMachineDefaults{
      {"spark.sql.session.timeZone", TimeZone::get_system_zone().name()},
      // As in Spark, whose own tests rely on it.
      {"spark.sql.timeType.enabled", std::getenv("SPARK_TESTING") ? "true" : "false"},
      {"spark.tenon.memoryLimit", std::to_string(get_available_memory() / 4 * 3 >> 20) + "m"},
      {"spark.tenon.threads", std::to_string(get_available_cpu_count())},
  };
  if (const auto found = kMachineDefaults.find(key); found != kMachineDefaults.end()) return found->second;
  const ConfigDefinition* definition = find_setting_definition(key);
  return definition ? std::optional<std::string>(definition->default_value) : std::nullopt;
}

/// Returns the deprecated setting whose value `key` has while it is not set.
std::optional<std::string> find_fallback_key(std::string_view key) {
  if (key == "spark.sql.execution.arrow.pyspark.enabled") return "spark.sql.execution.arrow.enabled";
  if (key == "spark.sql.execution.arrow.pyspark.fallback.enabled") return "spark.sql.execution.arrow.fallback.enabled";
  return std::nullopt;
}

[[noreturn]] void throw_invalid_value(std::string_view reason, const std::string& key, const std::string& value,
                                      std::string_view expected) {
  throw_error("INVALID_CONF_VALUE." + std::string(reason), "The value '{}' of \"{}\" is invalid. It should be {}.",
              truncate_for_message(value), key, expected);
}

/// Throws for a misspelled key of Tenon's own.
void check_undefined_key(const std::string& key) {
  constexpr std::string_view kPrefix = "spark.tenon.";
  if (!key.starts_with(kPrefix) || key.starts_with(kReadSettingPrefix)) return;
  std::vector<std::string> candidates;
  for (const ConfigDefinition& definition : get_setting_definitions()) {
    if (definition.name.starts_with(kPrefix)) candidates.emplace_back(definition.name);
  }
  throw_error("SQL_CONF_NOT_FOUND", "There is no setting \"{}\". Did you mean one of the following? {}.", key,
              format_suggestions(key, candidates));
}

/// Returns the canonical text of `value`. Throws if it is invalid or refused.
std::string validate_value(const ConfigDefinition& definition, const std::string& key, const std::string& value) {
  std::optional<std::string> canonical = normalize_config_value(definition, value);
  if (!canonical) {
    throw_invalid_value(definition.type == ConfigType::Enum ? "OUT_OF_RANGE_OF_OPTIONS" : "TYPE_MISMATCH", key, value,
                        describe_valid_values(definition));
  }
  if (!is_supported_value(definition, value)) {
    throw_error("UNSUPPORTED_FEATURE.SETTING",
                "The value '{}' of \"{}\" can change results and is not supported. Leave the setting {}.",
                truncate_for_message(value), key,
                definition.default_value ? "at '" + std::string(*definition.default_value) + "'" : "unset");
  }
  return *std::move(canonical);
}

std::size_t parse_bounded_count(const std::string& key, const std::string& value, std::int64_t max_count) {
  const std::int64_t count = *parse_integer(value);
  if (count > max_count) throw_invalid_value("REQUIREMENT", key, value, "at most " + std::to_string(max_count));
  return static_cast<std::size_t>(count);
}

std::size_t parse_memory_limit(const std::string& key, const std::string& value, const Settings* startup) {
  const std::size_t byte_count = parse_byte_size(value).value_or(0);
  if (byte_count < kMinMemoryLimit || is_digit(trim_whitespace(value).back()))
    throw_invalid_value("REQUIREMENT", key, value, "a size with a unit, such as 512m or 2g");
  if (startup && byte_count > startup->memory_limit)
    throw_invalid_value("REQUIREMENT", key, value, "at most the server's limit, " + *startup->get(key));
  return byte_count;
}

std::size_t count_admitted_threads(std::size_t requested_count, std::size_t memory_limit, std::size_t batch_rows) {
  // A thread's scan, operator and writer buffers scale with batch_rows. This is 32 MiB at its default.
  constexpr std::size_t kThreadBytesPerBatchRow = 8 << 10;
  constexpr std::size_t kAlwaysAdmittedCount = 2;
  const std::size_t thread_bytes = kThreadBytesPerBatchRow * std::max<std::size_t>(batch_rows, 1);
  return std::min(requested_count, std::max(memory_limit / thread_bytes, kAlwaysAdmittedCount));
}

}  // namespace

Settings::Settings() {
  for (const char* key :
       {"spark.sql.session.timeZone", "spark.tenon.batchRows", "spark.tenon.memoryLimit", "spark.tenon.threads"})
    apply(key, *find_default(key));
}

void Settings::apply(const std::string& key, const std::string& value) {
  if (startup_ && is_server_setting(key) && startup_->get(key) != value) {
    throw_error("CANNOT_MODIFY_CONFIG", "A client cannot change \"{}\". Pass it to `tenon serve` with --conf.", key);
  }
  if (is_redaction_pattern_key(key)) check_redaction_pattern(key, value);
  const ConfigDefinition* definition = find_setting_definition(key);
  if (!definition) return check_undefined_key(key);
  const std::string canonical = validate_value(*definition, key, value);
  if (key == "spark.sql.ansi.enabled") {
    ansi = canonical == "true";
  } else if (key == "spark.sql.caseSensitive") {
    case_sensitive = canonical == "true";
  } else if (key == "spark.sql.mapKeyDedupPolicy") {
    last_map_key_wins = canonical == "LAST_WIN";
  } else if (key == "spark.sql.session.timeZone") {
    const auto zone = TimeZone::find(value);
    if (!zone)
      throw_invalid_value("TIME_ZONE", key, value, "a region such as 'America/Chicago' or an offset such as '+05:30'");
    time_zone = *zone;
  } else if (key == "spark.tenon.batchRows") {
    batch_rows = parse_bounded_count(key, canonical, kMaxBatchRowCount);
  } else if (key == "spark.tenon.memoryLimit") {
    memory_limit = parse_memory_limit(key, value, startup_.get());
  } else if (key == "spark.tenon.optimizer.enabled") {
    optimize = canonical == "true";
  } else if (key == "spark.tenon.threads") {
    requested_thread_count_ = parse_bounded_count(key, canonical, kMaxThreadCount);
  }
  thread_count = count_admitted_threads(requested_thread_count_, memory_limit, batch_rows);
}

void Settings::set(const std::string& key, const std::string& value) {
  apply(key, value);
  values_[key] = value;
}

void Settings::unset(const std::string& key) {
  values_.erase(key);
  if (const auto value = find_default(key)) apply(key, *value);
}

void Settings::reset(const std::string& key) {
  if (const auto startup_value = startup_ ? startup_->get_explicit(key) : std::nullopt) return set(key, *startup_value);
  unset(key);
}

void Settings::freeze_startup_values() { startup_ = std::make_shared<const Settings>(*this); }

std::optional<std::string> Settings::get(const std::string& key) const {
  return get_explicit(key).or_else([&] {
    const std::optional<std::string> fallback_key = find_fallback_key(key);
    return fallback_key ? get(*fallback_key) : find_default(key);
  });
}

std::optional<std::string> Settings::get_explicit(const std::string& key) const {
  const auto found = values_.find(key);
  return found == values_.end() ? std::nullopt : std::optional(found->second);
}

bool Settings::get_bool(const std::string& key) const { return get_string(key) == "true"; }

std::int64_t Settings::get_int(const std::string& key) const { return parse_integer(get_string(key)).value(); }

std::string Settings::get_string(const std::string& key) const {
  const ConfigDefinition* definition = find_setting_definition(key);
  if (!definition) throw_error("INTERNAL_ERROR", "The settings table does not define \"{}\".", key);
  return normalize_config_value(*definition, get(key).value()).value();
}

bool Settings::is_same_name(std::string_view left, std::string_view right) const {
  return case_sensitive ? left == right : equals_ignoring_case(left, right);
}

std::string Settings::normalize_name(std::string_view name) const {
  return case_sensitive ? std::string(name) : to_lower(name);
}

}  // namespace tenon
