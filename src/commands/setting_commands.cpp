#include <fmt/format.h>

#include <array>
#include <ranges>

#include "commands/commands.hpp"
#include "common/errors.hpp"
#include "common/redaction.hpp"
#include "common/server_settings.hpp"
#include "common/settings_table.hpp"
#include "common/strings.hpp"

namespace tenon {
namespace {

constexpr const char* kUndefinedValue = "<undefined>";

void apply_master(Settings& settings, const std::string& url) {
  const std::string threads_key = "spark.tenon.threads";
  constexpr std::string_view kLocalPrefix = "local[";
  if (url == "local") return settings.set(threads_key, "1");
  if (url.starts_with(kLocalPrefix) && url.ends_with(']')) {
    // In local[N,F], F is the number of attempts at a task.
    const std::string thread_count = url.substr(kLocalPrefix.size(), url.find_first_of(",]") - kLocalPrefix.size());
    return thread_count == "*" ? settings.unset(threads_key) : settings.set(threads_key, thread_count);
  }
  const bool is_cluster =
      url == "yarn" || url.starts_with("spark://") || url.starts_with("k8s://") || url.starts_with("local-cluster[");
  if (!is_cluster)
    throw_error("UNSUPPORTED_FEATURE.MASTER",
                "The master must be local, local[N], local[*], spark://host:port, yarn or k8s://url, but is '{}'.",
                truncate_for_message(url));
}

}  // namespace

void execute_command(const ast::SetSetting& command, SessionState& session) {
  session.update_settings([&](Settings& settings) {
    if (command.key != "spark.master") return settings.set(command.key, command.value);
    // A master also sets the thread count, and an error must change neither setting.
    Settings updated = settings;
    updated.set(command.key, command.value);
    apply_master(updated, command.value);
    settings = std::move(updated);
  });
}

void execute_command(const ast::ResetSetting& command, SessionState& session) {
  session.update_settings([&](Settings& settings) {
    if (command.key) return settings.reset(*command.key);
    const SettingValues explicit_values = settings.get_explicit_values();
    for (const std::string& key : explicit_values | std::views::keys) settings.reset(key);
  });
}

SettingValues execute_command(const ast::ShowSettings& command, const SessionState& session) {
  const Settings settings = session.get_settings();
  const Redactor redactor(settings);
  SettingValues values = command.key
                             ? SettingValues{{*command.key, settings.get(*command.key).value_or(kUndefinedValue)}}
                             : settings.get_explicit_values();
  for (auto& [key, value] : values) {
    if (redactor.is_secret_option(key, value)) value = kRedactedText;
  }
  return values;
}

std::vector<SettingDescription> execute_command(const ast::DescribeSettings& /*command*/, const SessionState& session) {
  static constexpr std::array kSupportNames{"Honored", "No effect", "Refused"};
  const Settings settings = session.get_settings();
  const Redactor redactor(settings);
  std::vector<SettingDescription> descriptions;
  for (const ConfigDefinition& definition : get_setting_definitions()) {
    const std::string key(definition.name);
    const std::string value = settings.get(key).value_or(kUndefinedValue);
    const bool is_secret = settings.get_explicit(key) && redactor.is_secret_option(key, value);
    descriptions.push_back({.key = key,
                            .value = is_secret ? std::string(kRedactedText) : value,
                            .meaning = fmt::format("{}: {}", kSupportNames[std::to_underlying(definition.support)],
                                                   describe_valid_values(definition))});
  }
  return descriptions;
}

std::optional<std::string> execute_command(const GetSetting& command, const SessionState& session) {
  const Settings settings = session.get_settings();
  std::optional<std::string> value =
      command.uses_default ? settings.get(command.key) : settings.get_explicit(command.key);
  if (value && !(command.hides_secrets && Redactor(settings).is_secret_setting(command.key, *value))) return value;
  if (command.if_missing == GetSetting::IfMissing::Throw ||
      (command.if_missing == GetSetting::IfMissing::ThrowIfUndefined && !find_setting_definition(command.key))) {
    throw_error("SQL_CONF_NOT_FOUND", "The setting \"{}\" is not set{}.", command.key,
                command.hides_secrets ? ", or is secret" : "");
  }
  return std::nullopt;
}

SettingValues execute_command(const ListSettings& command, const SessionState& session) {
  const Settings settings = session.get_settings();
  const Redactor redactor(settings);
  SettingValues values;
  for (const auto& [key, value] : settings.get_explicit_values()) {
    if (key.starts_with(command.prefix) && !redactor.is_secret_setting(key, value))
      values.emplace(key.substr(command.prefix.size()), value);
  }
  return values;
}

bool execute_command(const IsSettingModifiable& command, const SessionState& session) {
  return command.key.starts_with("spark.") && !is_server_setting(command.key) && !is_static_setting(command.key) &&
         (find_setting_definition(command.key) || session.get_settings().get(command.key));
}

}  // namespace tenon
