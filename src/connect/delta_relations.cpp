#include <fmt/format.h>

#include "commands/evaluation.hpp"
#include "commands/maintenance_commands.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "connect/delta_plugin.hpp"
#include "connect/translator.hpp"
#include "connect/types.hpp"
#include "connectors/delta/log/log_listing.hpp"
#include "connectors/delta/log/paths.hpp"
#include "plan/row_command.hpp"
#include "sql/sql.hpp"

namespace tenon::connect {

/// Translates a `DeltaRelation`. As in Delta's own server, translating a command executes it.
class DeltaRelationTranslator {
 public:
  explicit DeltaRelationTranslator(PlanTranslator& translator)
      : translator_(translator), session_(translator.session_.state) {}

  DataFrame translate(const WireMessage& relation) {
    enum Field : std::uint8_t {
      kScan = 1,
      kHistory,
      kDetail,
      kConvert,
      kRestore,
      kIsDeltaTable,
      kDelete,
      kUpdate,
      kMerge,
      kOptimize,
    };
    const int kind = relation.get_last_field_number();
    const WireMessage message = relation.get_message(kind);
    switch (kind) {
      case kScan: return make_dataframe(session_, ast::make_relation(ast::TableName{resolve_name(message).to_parts()}));
      case kHistory: return run(ast::MaintenanceCommand{ast::DescribeHistory{resolve_name(message)}});
      case kDetail: return run(ast::MaintenanceCommand{ast::DescribeDetail{resolve_name(message)}});
      case kConvert: return convert_table(message);
      case kRestore: return run(ast::MaintenanceCommand{translate_restore(message)});
      case kIsDeltaTable: return check_is_delta_table(message);
      case kDelete: return run(ast::RowCommand{translate_delete(message)});
      case kUpdate: return run(ast::RowCommand{translate_update(message)});
      case kMerge: return run(ast::RowCommand{translate_merge(message)});
      case kOptimize: return run(ast::MaintenanceCommand{translate_optimize(message)});
      default: throw_unsupported(fmt::format("Delta Connect's relation number {}", kind));
    }
  }

 private:
  template <class Command>
  DataFrame run(Command command) const {
    return run_statement(session_,
                         ast::Command(ast::StorageCommand(std::make_shared<const Command>(std::move(command)))));
  }

  DataFrame make_value_dataframe(const Value& value, const DataType& type) const {
    return make_local_dataframe(session_, {Row{value}}, StructType().add("value", type, type == TypeId::String));
  }

  /// Resolves the `DeltaTable` in the first field, as DeltaTable.forName and forPath do.
  TableIdentifier resolve_name(const WireMessage& message) const {
    const TableIdentifier identifier = to_table_identifier(message.get_message(1));
    try {
      return resolve_delta_table(identifier, "DeltaTable", *session_).identifier;
    } catch (const Error& error) {
      const std::string_view condition = error.condition();
      if (condition != "TABLE_OR_VIEW_NOT_FOUND" && condition != "DELTA_ONLY_OPERATION" &&
          !condition.starts_with("EXPECT_TABLE_NOT_VIEW"))
        throw;
      throw_error("DELTA_MISSING_DELTA_TABLE", "{} is not a Delta table.", quote_identifier(identifier.name));
    }
  }

  DataFrame check_is_delta_table(const WireMessage& message) const {
    const std::filesystem::path path = delta::normalize_table_path(message.get_string(1));
    return make_value_dataframe(delta::is_delta_table(path, session_->get_settings()), BooleanType);
  }

  /// Returns the name of the new table.
  DataFrame convert_table(const WireMessage& message) const {
    enum Field : std::uint8_t { kIdentifier = 1, kPartitionSchemaString, kPartitionSchemaStruct };
    const std::string name = message.get_string(kIdentifier);
    ast::ConvertToDelta command{.table = sql::parse_table_identifier(name)};
    if (message.has_field(kPartitionSchemaString))
      command.partition_schema = StructType::fromDDL(message.get_string(kPartitionSchemaString));
    if (message.has_field(kPartitionSchemaStruct)) {
      proto::DataType type;
      message.parse_message(kPartitionSchemaStruct, type);
      command.partition_schema = StructType(from_proto(type).fields());
    }
    run(ast::MaintenanceCommand{command});
    const bool is_path = is_path_identifier(command.table, *session_);
    return make_value_dataframe(is_path ? "delta." + quote_identifier(command.table.name) : name, StringType);
  }

  ast::RestoreTable translate_restore(const WireMessage& message) const {
    enum Field : std::uint8_t { kVersion = 2, kTimestamp };
    std::optional<ast::VersionOrTimestamp> as_of = find_version_or_timestamp(message, kVersion, kTimestamp);
    if (!as_of) throw_error("CONNECT_INVALID_PLAN", "RestoreTable needs a version or a timestamp.");
    return {.table = resolve_name(message), .as_of = *std::move(as_of)};
  }

  ast::OptimizeTable translate_optimize(const WireMessage& message) const {
    enum Field : std::uint8_t { kPartitionFilters = 2, kZOrderColumns };
    ast::OptimizeTable command{.table = resolve_name(message)};
    for (const std::string& text : message.get_strings(kPartitionFilters))
      command.filters.push_back({.condition = parse_expression(text, *session_), .text = text});
    for (const std::string& name : message.get_strings(kZOrderColumns))
      command.zorder_columns.push_back(sql::parse_table_identifier(name).to_parts());
    return command;
  }

  ast::RelationPtr translate_relation(const WireMessage& message, int field) {
    proto::Relation& relation = translator_.plugin_relations_.emplace_back();
    message.parse_message(field, relation);
    return translator_.translate_relation(relation);
  }

  /// Returns null if the field is absent.
  ast::ExprPtr translate_optional_expression(const WireMessage& message, int field) {
    return message.has_field(field) ? translate_expression(message, field) : nullptr;
  }

  ast::ExprPtr translate_expression(const WireMessage& message, int field) {
    proto::Expression expression;
    message.parse_message(field, expression);
    return translator_.translate_expression(expression);
  }

  std::vector<ast::ColumnAssignment> translate_assignments(const WireMessage& message, int field) {
    enum Field : std::uint8_t { kColumn = 1, kValue };
    std::vector<ast::ColumnAssignment> assignments;
    for (const WireMessage& assignment : message.get_messages(field)) {
      assignments.push_back(
          {.column = translate_expression(assignment, kColumn), .value = translate_expression(assignment, kValue)});
    }
    return assignments;
  }

  ast::DeleteRows translate_delete(const WireMessage& message) {
    enum Field : std::uint8_t { kTarget = 1, kCondition };
    return {.target = translate_relation(message, kTarget),
            .condition = translate_optional_expression(message, kCondition)};
  }

  ast::UpdateRows translate_update(const WireMessage& message) {
    enum Field : std::uint8_t { kTarget = 1, kCondition, kAssignments };
    return {.target = translate_relation(message, kTarget),
            .assignments = translate_assignments(message, kAssignments),
            .condition = translate_optional_expression(message, kCondition)};
  }

  ast::MergeClause translate_merge_clause(const WireMessage& message) {
    enum Field : std::uint8_t { kCondition = 1, kDelete, kUpdate, kUpdateStar, kInsert, kInsertStar };
    constexpr int kAssignments = 1;
    using Action = ast::MergeClause::Action;
    ast::MergeClause clause{.action = Action::Delete,
                            .condition = translate_optional_expression(message, kCondition),
                            .is_star = message.has_field(kUpdateStar) || message.has_field(kInsertStar)};
    if (message.has_field(kUpdate) || message.has_field(kUpdateStar)) {
      clause.action = Action::Update;
      clause.assignments = translate_assignments(message.get_message(kUpdate), kAssignments);
    } else if (message.has_field(kInsert) || message.has_field(kInsertStar)) {
      clause.action = Action::Insert;
      clause.assignments = translate_assignments(message.get_message(kInsert), kAssignments);
    } else if (!message.has_field(kDelete)) {
      throw_error("CONNECT_INVALID_PLAN", "A clause of MergeIntoTable has no action.");
    }
    return clause;
  }

  /// `is_insert` says whether the clauses of `field` insert rows, as opposed to changing those of the target.
  std::vector<ast::MergeClause> translate_merge_clauses(const WireMessage& message, int field, bool is_insert) {
    std::vector<ast::MergeClause> clauses;
    for (const WireMessage& action : message.get_messages(field)) {
      clauses.push_back(translate_merge_clause(action));
      if ((clauses.back().action == ast::MergeClause::Action::Insert) != is_insert)
        throw_error("CONNECT_INVALID_PLAN", "Exactly the not matched clauses of MergeIntoTable must insert.");
    }
    return clauses;
  }

  ast::MergeInto translate_merge(const WireMessage& message) {
    enum Field : std::uint8_t {
      kTarget = 1,
      kSource,
      kCondition,
      kMatched,
      kNotMatched,
      kNotMatchedBySource,
      kWithSchemaEvolution,
    };
    return {.target = translate_relation(message, kTarget),
            .source = translate_relation(message, kSource),
            .condition = translate_expression(message, kCondition),
            .matched_clauses = translate_merge_clauses(message, kMatched, false),
            .not_matched_clauses = translate_merge_clauses(message, kNotMatched, true),
            .not_matched_by_source_clauses = translate_merge_clauses(message, kNotMatchedBySource, false),
            .evolves_schema = message.get_integer(kWithSchemaEvolution) != 0};
  }

  PlanTranslator& translator_;
  const SessionPtr& session_;
};

DataFrame PlanTranslator::translate_extension(const google::protobuf::Any& extension) {
  return DeltaRelationTranslator(*this).translate(unpack_extension(extension, "delta.connect.DeltaRelation"));
}

}  // namespace tenon::connect
