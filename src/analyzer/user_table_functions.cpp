#include "analyzer/user_table_functions.hpp"

#include <algorithm>
#include <ranges>

#include "analyzer/catalog_references.hpp"
#include "analyzer/resolver.hpp"
#include "analyzer/udf_arguments.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "functions/evaluate.hpp"
#include "functions/functions.hpp"
#include "plan/user_table_function.hpp"

// A call is a map over the cross product of its table arguments, or over one row if it has none.
namespace tenon {
namespace {

struct TableArgument {
  /// Its position among the arguments.
  std::size_t index;
  AnalyzedRelationPtr relation;
  TablePartitioning partitioning;
};

ExprPtr make_row_struct(const NameList& names) { return make_struct(get_names(names), get_columns(names)); }

TablePartitioning get_partitioning(const ast::Expr& table) {
  TablePartitioning partitioning{table.as<ast::Subquery>()->is_single_partition};
  for (const ast::ExprPtr& arg : table.args)
    (arg->as<ast::Ordering>() ? partitioning.order : partitioning.keys).push_back(arg);
  return partitioning;
}

class CallAnalyzer {
 public:
  CallAnalyzer(std::string_view name, const QueryScope& context)
      : quoted_name_(quote_identifier(name)), context_(context) {}

  AnalyzedRelationPtr analyze(const UserTableFunction& function, const UdfArguments& call) {
    for (const ast::ExprPtr& value : call.values) add_argument(value);
    for (const auto& [argument, keyword] :
         std::views::zip(arguments_ | std::views::reverse, call.keywords | std::views::reverse))
      argument.name = keyword;
    check_table_count();

    const BoundTableFunction bound = function.bind(arguments_, context_.settings);
    PlanPtr input = tables_.empty() ? one_row_->plan : nullptr;
    for (TableArgument& table : tables_) {
      apply_requirements(bound.partitioning, table.partitioning);
      const PlanPtr rows = select_columns(table, partition_table(table), bound.selected_columns);
      input = input ? make_plan(plan::Join{}, {input, rows}) : rows;
    }
    // A join does not keep the order of the keys.
    if (tables_.size() > 1 && !keys_.empty()) input = sort_by_keys(input, order_);

    plan::MapBatches map = bound.make_map(keys_.size());
    map.args = values_;
    map.args.append_range(keys_);
    NameList names;
    for (const StructField& field : bound.schema.fields) {
      map.columns.push_back(make_column(field.name, field.dataType, field.nullable));
      names.push_back(make_named_column(field.name, map.columns.back(), "", field.metadata));
    }
    const PlanPtr plan = make_plan(std::move(map), {apply_pending_nodes(input, resolver_.take_pending_nodes())});
    if (context_.outer && !get_outer_references(plan).empty()) check_correlated_call(function);
    return make_analyzed({plan, std::move(names)});
  }

 private:
  void add_argument(const ast::ExprPtr& argument) {
    if (const auto* table = argument->as<ast::Subquery>(); table && table->kind == ast::Subquery::Kind::Table) {
      tables_.push_back({values_.size(), analyze_operand(table->query, context_), get_partitioning(*argument)});
      values_.push_back(make_row_struct(tables_.back().relation->visible));
      arguments_.push_back({.type = values_.back()->type, .is_table = true});
      return;
    }
    for (const ResolvedExpr& scalar : resolver_.resolve_all({argument})) {
      values_.push_back(scalar.value);
      arguments_.push_back({.type = scalar.value->type});
      if (is_constant(scalar.value) && !scalar.value->summary.has_udf)
        arguments_.back().value = evaluate_constant(scalar.value);
    }
  }

  void check_table_count() const {
    constexpr const char* kSetting = "spark.sql.tvf.allowMultipleTableArguments.enabled";
    if (tables_.size() <= 1 || context_.settings.get_bool(kSetting)) return;
    throw_error("TABLE_VALUED_FUNCTION_TOO_MANY_TABLE_ARGUMENTS",
                "The call of {} has {} table arguments. To pass it their cross product, set \"{}\" to true.",
                quoted_name_, tables_.size(), kSetting);
  }

  void check_correlated_call(const UserTableFunction& function) const {
    if (!function.supports_lateral_join()) {
      throw_error("LATERAL_JOIN_WITH_ARROW_UDTF_UNSUPPORTED",
                  "The arguments of {} cannot refer to an outer query, as it takes batches. Pass it a table instead.",
                  quoted_name_);
    }
    if (!tables_.empty()) {
      throw_error("UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.UNSUPPORTED_TABLE_ARGUMENT",
                  "The call of {} has a table argument, so it cannot refer to an outer query.", quoted_name_);
    }
  }

  /// Adds the partitioning that the function requires to that of the call.
  void apply_requirements(const TablePartitioning& required, TablePartitioning& partitioning) const {
    if (required.is_single_partition ? !required.keys.empty() : required.keys.empty() && !required.order.empty()) {
      throw_error("TABLE_VALUED_FUNCTION_REQUIRED_METADATA_INVALID",
                  "The analysis of {} must request at most one of withSinglePartition and partitionBy, and can request "
                  "orderBy only with one of them.",
                  quoted_name_);
    }
    if (!required.is_partitioned()) return;
    if (partitioning.is_partitioned()) {
      throw_error(
          "TABLE_VALUED_FUNCTION_REQUIRED_METADATA_INCOMPATIBLE_WITH_CALL",
          "{} partitions its table argument itself. Remove WITH SINGLE PARTITION or PARTITION BY from the call.",
          quoted_name_);
    }
    partitioning = required;
  }

  PlanPtr sort_by_keys(const PlanPtr& input, const std::vector<SortKey>& order) const {
    std::vector<SortKey> sort_keys;
    for (const ExprPtr& key : keys_) sort_keys.push_back({key});
    const PlanPtr partitioned = make_plan(plan::Repartition{.kind = RepartitionKind::Hash, .keys = sort_keys}, {input});
    sort_keys.append_range(order);
    return make_plan(plan::Sort{.keys = std::move(sort_keys), .is_global = false}, {partitioned});
  }

  /// Only the keys of the first table argument divide the rows among instances.
  PlanPtr partition_table(const TableArgument& table) {
    if (!table.partitioning.is_partitioned()) return table.relation->plan;
    Resolver resolver(context_, *table.relation, {"the partitioning of a table argument"});
    const bool is_first = &table == tables_.data();
    for (const SortKey& key : resolver.resolve_order(table.partitioning.keys)) {
      if (is_first) keys_.push_back(resolver.materialize_expression(key.value));
    }
    std::vector<SortKey> order = resolver.resolve_order(table.partitioning.order);
    PlanPtr rows = apply_pending_nodes(table.relation->plan, resolver.take_pending_nodes());
    if (is_first) order_ = order;
    if (!table.partitioning.is_single_partition) return tables_.size() == 1 ? sort_by_keys(rows, order) : rows;
    if (!order.empty()) rows = make_plan(plan::Sort{std::move(order)}, {rows});
    return make_plan(plan::Repartition{.kind = RepartitionKind::Coalesce, .count = 1}, {rows});
  }

  PlanPtr select_columns(const TableArgument& table, const PlanPtr& rows, const ast::Exprs& items) {
    if (items.empty()) return rows;
    Resolver resolver(context_, *table.relation, {"the selected columns of a table argument"});
    NameList names;
    for (const ast::ExprPtr& item : items) {
      const ResolvedExpr column = resolver.resolve(item);
      if (!item->as<ast::Alias>() && !item->as<ast::Name>()) {
        throw_error("UDTF_INVALID_REQUESTED_SELECTED_EXPRESSION_FROM_ANALYZE_METHOD_REQUIRES_ALIAS",
                    "The analysis of {} selects the expression {}, which needs an alias.", quoted_name_, column.label);
      }
      names.push_back(make_named_column(column.name, column.value));
    }
    values_[table.index] = make_row_struct(names);
    return apply_pending_nodes(rows, resolver.take_pending_nodes());
  }

  std::string quoted_name_;
  const QueryScope& context_;
  AnalyzedRelationPtr one_row_ = make_table_relation(get_one_row_table(), context_.settings);
  /// For the arguments that are not tables.
  Resolver resolver_{context_, *one_row_, {"the argument of a table function"}};
  std::vector<TableFunctionArgument> arguments_;
  Exprs values_;
  std::vector<TableArgument> tables_;
  Exprs keys_;
  std::vector<SortKey> order_;
};

}  // namespace

AnalyzedRelationPtr analyze_user_table_function(const ast::TableFunction& function, const QueryScope& context) {
  const auto* call = function.call->as<ast::Call>();
  if (!call) return nullptr;
  const std::shared_ptr<const UserTableFunction> udtf =
      function.udtf ? function.udtf : context.analysis_context.catalog.find_table_function(call->name);
  if (!udtf || context.is_persistent) return nullptr;
  check_temporary_reference("FUNCTION", {call->name}, context);
  return CallAnalyzer(call->name, context)
      .analyze(*udtf, split_keywords(call->name, function.call->args, context.settings));
}

}  // namespace tenon
