#include <fmt/format.h>

#include <array>

#include "catalog/column_metadata.hpp"
#include "commands/maintenance_commands.hpp"
#include "commands/statement_results.hpp"
#include "commands/table_commands.hpp"
#include "common/errors.hpp"
#include "connect/delta_plugin.hpp"
#include "connect/types.hpp"
#include "connectors/delta/log/paths.hpp"
#include "sql/sql.hpp"
#include "types/field_metadata.hpp"

namespace tenon::connect {
namespace {

/// The first field of every command but CreateDeltaTable.
TableIdentifier get_command_table(const WireMessage& command) { return to_table_identifier(command.get_message(1)); }

ast::CloneTable to_clone_command(const WireMessage& message) {
  enum Field : std::uint8_t { kTarget = 2, kVersion, kTimestamp, kIsShallow, kReplace, kProperties };
  if (!message.get_integer(kIsShallow))
    throw_error("DELTA_UNSUPPORTED_DEEP_CLONE", "Deep clone is not supported. Pass isShallow=True.");
  const std::string target = message.get_string(kTarget);
  const bool is_path = target.starts_with('/') || target.contains(":/");
  TableIdentifier source = get_command_table(message);
  if (source.namespace_parts == Namespace{kDetectedFormatNamespace})
    source = {.namespace_parts = {"delta"}, .name = delta::normalize_table_path(source.name)};
  return {
      .target = is_path && !target.contains('`') ? TableIdentifier{.namespace_parts = {"delta"}, .name = target}
                                                 : sql::parse_table_identifier(target),
      .mode = message.get_integer(kReplace) ? ast::CreateTable::Mode::CreateOrReplace : ast::CreateTable::Mode::Create,
      .source = std::move(source),
      .as_of = find_version_or_timestamp(message, kVersion, kTimestamp),
      .properties = message.get_string_map(kProperties)};
}

ast::VacuumTable to_vacuum_command(const WireMessage& message) {
  constexpr int kRetentionHours = 2;
  ast::VacuumTable command{.table = get_command_table(message)};
  if (message.has_field(kRetentionHours)) command.retention_hours = message.get_double(kRetentionHours);
  return command;
}

IdentitySpec to_identity_spec(const WireMessage& message) {
  enum Field : std::uint8_t { kStart = 1, kStep, kAllowExplicitInsert };
  return {.start = message.get_integer(kStart),
          .step = message.get_integer(kStep),
          .allows_explicit_insert = message.get_integer(kAllowExplicitInsert) != 0};
}

StructField to_column_definition(const WireMessage& message) {
  enum Field : std::uint8_t { kName = 1, kDataType, kNullable, kGeneratedAlwaysAs, kComment, kIdentityInfo };
  proto::DataType type;
  message.parse_message(kDataType, type);
  StructField column{
      .name = message.get_string(kName), .dataType = from_proto(type), .nullable = message.get_integer(kNullable) != 0};
  if (message.has_field(kGeneratedAlwaysAs)) {
    column.metadata =
        set_metadata_string(column.metadata, kGenerationExpressionKey, message.get_string(kGeneratedAlwaysAs));
  }
  if (message.has_field(kComment))
    column.metadata = set_metadata_string(column.metadata, kCommentKey, message.get_string(kComment));
  if (message.has_field(kIdentityInfo)) set_identity_spec(column, to_identity_spec(message.get_message(kIdentityInfo)));
  return column;
}

ast::CreateTable::Mode to_create_mode(std::int64_t number) {
  using Mode = ast::CreateTable::Mode;
  constexpr std::array kModes{Mode::Create, Mode::CreateIfNotExists, Mode::Replace, Mode::CreateOrReplace};
  if (number < 1 || number > std::ssize(kModes))
    throw_unsupported(fmt::format("table creation mode number {}", number));
  return kModes[static_cast<std::size_t>(number) - 1];
}

ast::CreateTable to_create_command(const WireMessage& message) {
  enum Field : std::uint8_t {
    kMode = 1,
    kTableName,
    kLocation,
    kComment,
    kColumns,
    kPartitioningColumns,
    kProperties,
    kClusteringColumns,
  };
  ast::CreateTable command{.mode = to_create_mode(message.get_integer(kMode)),
                           .definition = {.format = "delta", .properties = message.get_string_map(kProperties)}};
  TableDefinition& definition = command.definition;
  if (message.has_field(kTableName)) {
    command.identifier = sql::parse_table_identifier(message.get_string(kTableName));
    definition.location = message.get_string(kLocation);
  } else if (message.has_field(kLocation)) {
    command.identifier = {.namespace_parts = {"delta"},
                          .name = delta::normalize_table_path(message.get_string(kLocation))};
  } else {
    throw_error("DELTA_CREATE_TABLE_MISSING_TABLE_NAME_OR_LOCATION", "Table name or location has to be specified.");
  }
  if (message.has_field(kComment)) definition.comment = message.get_string(kComment);
  for (const WireMessage& column : message.get_messages(kColumns))
    definition.schema.fields.push_back(to_column_definition(column));
  for (std::string& name : message.get_strings(kPartitioningColumns))
    definition.partitioning.push_back({std::move(name)});
  for (const std::string& name : message.get_strings(kClusteringColumns))
    definition.clustering_columns.push_back(sql::parse_table_identifier(name).to_parts());
  return command;
}

TableChange to_protocol_upgrade(const WireMessage& message) {
  enum Field : std::uint8_t { kReaderVersion = 2, kWriterVersion };
  return {
      table_change::SetProperties{{{"delta.minReaderVersion", std::to_string(message.get_integer(kReaderVersion))},
                                   {"delta.minWriterVersion", std::to_string(message.get_integer(kWriterVersion))}}}};
}

TableChange to_feature_change(const WireMessage& message, bool is_drop) {
  enum Field : std::uint8_t { kFeatureName = 2, kTruncateHistory };
  const std::string name = message.get_string(kFeatureName);
  if (!is_drop) return {table_change::SetProperties{{{"delta.feature." + name, "supported"}}}};
  return {table_change::DropFeature{.name = name, .truncates_history = message.get_integer(kTruncateHistory) != 0}};
}

}  // namespace

WireMessage unpack_extension(const google::protobuf::Any& extension, std::string_view type_name) {
  const std::string_view url = extension.type_url();
  if (url.substr(url.rfind('/') + 1) != type_name) throw_unsupported("the calls of a Spark Connect plugin");
  return WireMessage(extension.value());
}

TableIdentifier to_table_identifier(const WireMessage& table) {
  enum TableField : std::uint8_t { kPathMessage = 1, kTableOrViewName };
  enum PathField : std::uint8_t { kPath = 1, kHadoopConf };
  if (!table.has_field(kPathMessage)) return sql::parse_table_identifier(table.get_string(kTableOrViewName));
  const WireMessage path = table.get_message(kPathMessage);
  if (path.has_field(kHadoopConf)) throw_unsupported("`hadoopConf`. Set spark.hadoop.* in the session");
  return {.namespace_parts = {kDetectedFormatNamespace}, .name = path.get_string(kPath)};
}

std::optional<ast::VersionOrTimestamp> find_version_or_timestamp(const WireMessage& message, int version_field,
                                                                 int timestamp_field) {
  if (message.has_field(version_field)) return message.get_integer(version_field);
  if (message.has_field(timestamp_field)) return message.get_string(timestamp_field);
  return std::nullopt;
}

void run_delta_command(const google::protobuf::Any& extension, SessionState& session) {
  enum Field : std::uint8_t { kClone = 1, kVacuum, kUpgradeProtocol, kGenerate, kCreate, kAddFeature, kDropFeature };
  constexpr int kGenerateMode = 2;
  const WireMessage command = unpack_extension(extension, "delta.connect.DeltaCommand");
  const int kind = command.get_last_field_number();
  const WireMessage message = command.get_message(kind);
  const auto maintain = [&](const ast::MaintenanceCommand& maintenance) { execute_statement(maintenance, session); };
  const auto alter = [&](TableChange change) {
    const ResolvedTable table = resolve_delta_table(get_command_table(message), "ALTER TABLE", session);
    execute_command(ast::AlterTable{.identifier = table.identifier, .changes = {std::move(change)}}, session);
  };
  switch (kind) {
    case kClone: return maintain({to_clone_command(message)});
    case kVacuum: return maintain({to_vacuum_command(message)});
    case kGenerate:
      return maintain(
          {ast::GenerateManifest{.table = get_command_table(message), .mode = message.get_string(kGenerateMode)}});
    case kCreate: return execute_command(to_create_command(message), session);
    case kUpgradeProtocol: return alter(to_protocol_upgrade(message));
    case kAddFeature:
    case kDropFeature: return alter(to_feature_change(message, kind == kDropFeature));
    default: throw_unsupported(fmt::format("Delta Connect's command number {}", kind));
  }
}

}  // namespace tenon::connect
