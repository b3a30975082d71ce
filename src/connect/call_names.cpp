#include "connect/call_names.hpp"

#include <algorithm>

namespace tenon::connect {
namespace {

/// The fields that are not named after their call.
constexpr std::pair<std::string_view, std::string_view> kCallNames[] = {
    {"create_resource_profile_command", "ResourceProfile"},
    {"execute_external_command", "spark.executeCommand"},
    {"get_resources_command", "spark.resources"},
    {"pipeline_command", "pyspark.pipelines"},
    {"relation_changes", "spark.read.changes"},
    {"streaming_query_command", "StreamingQuery"},
    {"streaming_query_listener_bus_command", "spark.streams.addListener"},
    {"streaming_query_manager_command", "spark.streams"},
    {"typed_aggregate_expression", "Aggregator"},
    {"write_stream_operation_start", "df.writeStream"},
};

std::string format_ml_call(const proto::MlOperator& ml_operator, std::string_view method) {
  const std::string& class_name = ml_operator.name();
  if (class_name.empty()) return "pyspark.ml";
  return class_name.substr(class_name.rfind('.') + 1).append(".").append(method);
}

std::string get_ml_call_name(const proto::MlCommand& command) {
  if (command.has_evaluate()) return format_ml_call(command.evaluate().evaluator(), "evaluate");
  if (command.has_read()) return format_ml_call(command.read().operator_(), "load");
  if (command.has_write()) return format_ml_call(command.write().operator_(), "save");
  return format_ml_call(command.fit().estimator(), "fit");
}

}  // namespace

std::string get_call_name(const google::protobuf::Message& message, const google::protobuf::FieldDescriptor& field) {
  const auto* found = std::ranges::find(kCallNames, field.name(), [](const auto& entry) { return entry.first; });
  if (found != std::end(kCallNames)) return std::string(found->second);
  const auto* command = google::protobuf::DynamicCastMessage<proto::Command>(&message);
  if (command && command->has_ml_command()) return get_ml_call_name(command->ml_command());
  const auto* relation = google::protobuf::DynamicCastMessage<proto::Relation>(&message);
  if (relation && relation->has_ml_relation())
    return format_ml_call(relation->ml_relation().transform().transformer(), "transform");
  const bool is_catalog = message.GetDescriptor() == proto::Catalog::descriptor();
  return std::string(relation ? "df." : is_catalog ? "spark.catalog." : "").append(field.camelcase_name());
}

}  // namespace tenon::connect
