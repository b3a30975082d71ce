#pragma once

#include <absl/container/flat_hash_map.h>
#include <list>
#include "common/error_origin.hpp"
#include "connect/client_session.hpp"
#include "connect/observations.hpp"

namespace tenon::connect {

/// The hint that `tenon.report(df)` sends. Its result is one row with the report as text, JSON and HTML.
inline constexpr std::string_view kReportHint = "tenon.report";

/// Translates the plans of one request into DataFrames.
class PlanTranslator {
 public:
  explicit PlanTranslator(ClientSession& session) : session_(session) {}

  // relations.cpp
  DataFrame translate_dataframe(const proto::Relation& message);
  /// Makes later analyses of `message`, which has been translated, share its cache slot.
  void register_cache_slot(const proto::Relation& message);
  /// The same for every relation translated so far.
  void register_cache_slots();

  // sources.cpp
  /// Parses a SQL relation, and binds the DataFrames that it references by name.
  ast::Statement translate_statement(const proto::Relation& message);

  // udf.cpp
  std::shared_ptr<const ast::UserFunction> translate_udf(const proto::CommonInlineUserDefinedFunction& function);

  // merge_commands.cpp
  void run_merge(const proto::MergeIntoTableCommand& message);

  // table_functions.cpp
  std::shared_ptr<const UserTableFunction> translate_udtf(
      const proto::CommonInlineUserDefinedTableFunction& function) const;

  // table_writes.cpp
  /// `input` is the translation of the message's.
  void write_to_table(const proto::WriteOperationV2& message, const DataFrame& input);

  /// The observed metrics of the plans translated so far.
  std::vector<Observation> observations;

 private:
  friend class DeltaRelationTranslator;

  using ExpressionMessages = google::protobuf::RepeatedPtrField<proto::Expression>;

  // relations.cpp
  /// The result is already analyzed, unless it is in a subquery and has outer references.
  ast::RelationPtr translate_relation(const proto::Relation& message);
  ast::RelationPtr translate_subquery_relation(const proto::Relation& message);
  AnalyzedRelationPtr attach_registered_slot(const proto::Relation& message, const AnalyzedRelationPtr& analyzed);
  ast::RelationPtr translate_node(const proto::Relation& message);
  std::optional<ast::Relation::Node> translate_unary_node(const proto::Relation& message);
  ast::RelationPtr translate_join(const proto::Join& message);
  ast::RelationPtr translate_as_of_join(const proto::AsOfJoin& message);
  ast::RelationPtr translate_nearest_by_join(const proto::NearestByJoin& message);
  ast::RelationPtr translate_lateral_join(const proto::LateralJoin& message);
  ast::RelationPtr translate_set_operation(const proto::SetOperation& message);
  ast::RelationPtr translate_aggregate(const proto::Aggregate& message);

  // dataframe_methods.cpp
  /// Handles the relations that correspond to methods of the C++ DataFrame. Returns nullopt for the others.
  std::optional<DataFrame> apply_dataframe_method(const proto::Relation& message, const DataFrame& input);

  // sources.cpp
  DataFrame translate_source(const proto::Relation& message);
  void add_view_definitions(const ast::Relation& relation, const Settings& settings);
  DataFrame translate_read(const proto::Relation& message);
  DataFrame read_local_relation(const std::vector<ArtifactStore::SharedBytes>& streams,
                                const std::optional<std::string>& schema) const;

  // delta_relations.cpp
  DataFrame translate_extension(const google::protobuf::Any& extension);

  // expressions.cpp
  ast::ExprPtr translate_expression(const proto::Expression& message);
  ast::ExprPtr translate_expression_node(const proto::Expression& message);
  ast::Exprs translate_expressions(const ExpressionMessages& messages);
  Columns translate_columns(const ExpressionMessages& messages);
  AnalyzedRelationPtr get_analyzed_by_plan_id(std::int64_t plan_id, std::string_view column) const;
  ast::ExprPtr translate_call(const proto::Expression::UnresolvedFunction& message);
  ast::ExprPtr translate_alias(const proto::Expression::Alias& message);
  ast::ExprPtr translate_sort_order(const proto::Expression::SortOrder& message);
  ast::ExprPtr translate_window(const proto::Expression::Window& message);
  ast::ExprPtr translate_subquery_expression(const proto::SubqueryExpression& message);

  // udf.cpp
  ast::Exprs translate_udf_arguments(const ExpressionMessages& arguments);
  ast::ExprPtr translate_udf_call(const proto::CommonInlineUserDefinedFunction& function);
  DataFrame translate_map_partitions(const proto::MapPartitions& message, const DataFrame& input);
  DataFrame translate_group_map(const proto::GroupMap& message, const DataFrame& input);
  DataFrame translate_cogroup_map(const proto::CoGroupMap& message, const DataFrame& input);

  // table_functions.cpp
  ast::RelationPtr translate_udtf_call(const proto::CommonInlineUserDefinedTableFunction& function);
  ast::ExprPtr translate_table_argument(const proto::SubqueryExpression::TableArgOptions& options,
                                        const proto::Relation& table);

  ClientSession& session_;
  /// By plan id. Null for a plan that has outer references.
  absl::flat_hash_map<std::int64_t, AnalyzedRelationPtr> analyzed_;
  /// The plans that subqueries name by id.
  absl::flat_hash_map<std::int64_t, const proto::Relation*> references_;
  /// The messages of `analyzed_`.
  std::vector<const proto::Relation*> analyzed_messages_;
  /// The relations that were parsed out of the messages of a plugin. Other members point to them.
  std::list<proto::Relation> plugin_relations_;
  FingerprintCache fingerprints_;
  /// The definitions of the views that the translated relations reference, directly or through other views.
  absl::flat_hash_set<ast::RelationPtr> view_definitions_;
  int subquery_depth_ = 0;
};

/// Returns the `input` field of the relation type that is set in `message`, or null if it has none.
const proto::Relation* find_input_relation(const proto::Relation& message);

// sources.cpp
/// Returns the text of a SQL relation as the origin of its expressions.
OriginPtr make_sql_origin(const proto::Relation& message);
// udf.cpp
PythonCode make_python_code(const ClientSession& session, const std::string& pickled,
                            const std::string& python_version);

// catalog.cpp
DataFrame run_catalog_request(const proto::Catalog& message, ClientSession& session);

inline ast::RelationPtr make_resolved_relation(AnalyzedRelationPtr analyzed) {
  return ast::make_relation(ast::Resolved{std::move(analyzed)});
}

}  // namespace tenon::connect
