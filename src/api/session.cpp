#include "tenon/session.hpp"

#include "api/dataframe_state.hpp"
#include "commands/commands.hpp"
#include "commands/variable_commands.hpp"
#include "formats/arrow/c_stream.hpp"
#include "sql/sql.hpp"
#include "types/string_types.hpp"
#include "vector/row_conversion.hpp"

namespace tenon {

void RuntimeConfig::set(const std::string& key, const OptionValue& value) const {
  execute_command(ast::SetSetting{.key = key, .value = value.text}, *session_);
}

void RuntimeConfig::unset(const std::string& key) const { execute_command(ast::ResetSetting{key}, *session_); }

std::string RuntimeConfig::get(const std::string& key) const {
  const GetSetting command{.key = key, .if_missing = GetSetting::IfMissing::Throw, .hides_secrets = false};
  return execute_command(command, *session_).value_or("");
}

SparkSession::Builder& SparkSession::Builder::config(const std::string& key, const OptionValue& value) {
  settings_.emplace_back(key, value.text);
  return *this;
}

SparkSession SparkSession::Builder::create() const {
  SparkSession session(std::make_shared<SessionState>());
  for (const auto& [key, value] : settings_) session.conf().set(key, value);
  return session;
}

SparkSession SparkSession::Builder::getOrCreate() const {
  static std::mutex mutex;
  static SessionPtr default_session;
  const std::scoped_lock lock(mutex);
  if (!default_session || default_session->is_stopped()) default_session = std::make_shared<SessionState>();
  for (const auto& [key, value] : settings_) RuntimeConfig(default_session).set(key, value);
  return SparkSession(default_session);
}

void SparkSession::stop() const { state_->stop(); }

DataFrame SparkSession::sql(std::string_view text, const std::map<std::string, Value>& parameters) const {
  sql::Parameters values;
  for (const auto& [name, value] : parameters) values[name] = lit(value).tree();
  return run_statement(state_, prepare_statement(text, std::move(values), *state_));
}

DataFrame SparkSession::table(const std::string& name) const {
  return make_dataframe(state_, ast::make_relation(ast::TableName{sql::parse_table_identifier(name).to_parts()}));
}
DataFrame SparkSession::range(std::int64_t start, std::int64_t end, std::int64_t step) const {
  return make_table_dataframe(state_, make_range_table(start, end, step));
}
DataFrame SparkSession::createDataFrame(const std::vector<Row>& rows, const StructType& schema) const {
  return make_local_dataframe(state_, rows, move_string_constraints_to_metadata(schema));
}
DataFrame SparkSession::createDataFrame(const std::vector<Row>& rows, const std::vector<std::string>& names) const {
  return createDataFrame(rows, infer_schema(rows, names));
}
DataFrame SparkSession::createDataFrame(ArrowArrayStream* stream) const {
  return make_table_dataframe(state_, import_arrow_stream(stream));
}

}  // namespace tenon
