#include "commands/commands.hpp"
#include "common/errors.hpp"
#include "common/server_settings.hpp"
#include "connect/requests.hpp"

namespace tenon::connect {
namespace {

void set_values(const proto::ConfigRequest::Set& request, SessionState& session, proto::ConfigResponse& response) {
  for (const proto::KeyValue& pair : request.pairs()) {
    if (!pair.has_value())
      throw_error("INVALID_CONF_VALUE.REQUIREMENT", "The value of \"{}\" cannot be null. Use `conf.unset`.",
                  pair.key());
    try {
      execute_command(ast::SetSetting{.key = pair.key(), .value = pair.value()}, session);
    } catch (const Error& error) {
      // A client's session builder sends these for a server that it expects to start. Spark ignores them too.
      if (error.condition() != "CANNOT_MODIFY_CONFIG" || !is_server_setting(pair.key())) throw;
      response.add_warnings(error.message());
    }
  }
}

}  // namespace

void handle_config_request(const proto::ConfigRequest& request, ClientSession& session,
                           proto::ConfigResponse& response) {
  using ConfigOperation = proto::ConfigRequest::Operation;
  const ConfigOperation& operation = request.operation();
  const auto execute = [&](const auto& command) { return execute_command(command, *session.state); };
  const auto add_pair = [&](const std::string& key, const std::optional<std::string>& value) {
    proto::KeyValue& pair = *response.add_pairs();
    pair.set_key(key);
    if (value) pair.set_value(*value);
  };
  switch (operation.op_type_case()) {
    case ConfigOperation::kSet: return set_values(operation.set(), *session.state, response);
    case ConfigOperation::kUnset:
      for (const std::string& key : operation.unset().keys()) execute(ast::ResetSetting{key});
      return;
    case ConfigOperation::kGet:
      for (const std::string& key : operation.get().keys())
        add_pair(key, execute(GetSetting{.key = key, .if_missing = GetSetting::IfMissing::ThrowIfUndefined}));
      return;
    case ConfigOperation::kGetOption:
      for (const std::string& key : operation.get_option().keys()) add_pair(key, execute(GetSetting{key}));
      return;
    case ConfigOperation::kGetWithDefault:
      for (const proto::KeyValue& pair : operation.get_with_default().pairs()) {
        const auto value = execute(GetSetting{.key = pair.key(), .uses_default = false});
        add_pair(pair.key(), value || !pair.has_value() ? value : pair.value());
      }
      return;
    case ConfigOperation::kGetAll:
      for (const auto& [key, value] : execute(ListSettings{operation.get_all().prefix()})) add_pair(key, value);
      return;
    case ConfigOperation::kIsModifiable:
      for (const std::string& key : operation.is_modifiable().keys())
        add_pair(key, execute(IsSettingModifiable{key}) ? "true" : "false");
      return;
    default: throw_unsupported(operation, "op_type");
  }
}

}  // namespace tenon::connect
