#include "analyzer/grouping.hpp"
#include "analyzer/metadata_columns.hpp"
#include "analyzer/plan_matcher.hpp"
#include "analyzer/time_windows.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "functions/functions.hpp"

namespace tenon {
namespace {

bool mentions_name(const ast::Expr& expr, const std::string& name, const Settings& settings) {
  return any_ast_subexpression(expr, [&](const ast::Expr& subexpression) {
    const auto* reference = subexpression.as<ast::Name>();
    return reference && settings.is_same_name(reference->parts[0], name);
  });
}

/// Two names for one column are two keys of a CUBE, which can omit one and keep the other.
AnalyzedRelationPtr duplicate_aliased_columns(const AnalyzedRelationPtr& input) {
  AnalyzedRelation result = *derive_relation(input, input->plan);
  absl::flat_hash_map<ColumnId, std::uint64_t> identities;
  std::vector<plan::Assignment> copies;
  for (NamePtr& named : result.visible) {
    if (identities.try_emplace(named->column->id, named->identity).first->second == named->identity) continue;
    copies.push_back({make_column(named->name, named->column->type, named->column->nullable), named->column});
    named = replace_column(named, copies.back().column);
  }
  result.plan = make_project_plan(input->plan, std::move(copies));
  return make_analyzed(std::move(result));
}

bool has_window(const PendingNodes& nodes) {
  return std::ranges::any_of(nodes,
                             [](const PendingNode& step) { return std::holds_alternative<plan::Window>(step.node); });
}

/// Throws for an aggregate call in `condition` that is outside a window.
void check_qualify_condition(const ast::Expr& condition) {
  check_stack_depth();
  if (const auto* call = condition.as<ast::Call>(); call && is_aggregate(call->name)) {
    throw_error("QUALIFY_AGGREGATE_NOT_ALLOWED",
                "QUALIFY cannot contain the aggregate function `{}`. Give it an alias in the select list.", call->name);
  }
  if (condition.as<ast::Over>()) return;
  for (const ast::ExprPtr& operand : condition.args) check_qualify_condition(*operand);
}

/// Returns the column of a ranking function in `nodes` that equals `call` over `window`. Returns null if there is none.
ExprPtr find_ranking_column(const PendingNodes& nodes, const plan::Window& window, const plan::WindowCall& call) {
  if (call.kind > plan::WindowCall::Kind::CumeDist) return nullptr;
  for (const PendingNode& step : nodes) {
    const auto* other = std::get_if<plan::Window>(&step.node);
    if (!other || !is_same_window(*other, window)) continue;
    const auto found = std::ranges::find(other->calls, call.kind, &plan::WindowCall::kind);
    if (found != other->calls.end()) return found->column;
  }
  return nullptr;
}

/// The clauses run in this order: GROUP BY, HAVING, the select list, QUALIFY, DISTINCT, ORDER BY. They are resolved
/// first and put together last, since the later ones can add aggregate calls.
class SelectAnalysis {
 public:
  SelectAnalysis(const ast::Select& select, const AnalyzedRelationPtr& input, const QueryScope& context)
      : select_(select), input_(input), context_(context) {
    aggregates_.has_grouping_sets = select.group_by && select.group_by->sets;
  }

  AnalyzedRelationPtr run() {
    resolve_items();
    if (select_.group_by || select_.having || !aggregates_.calls.empty()) resolve_grouping();
    if (select_.having) resolve_having();
    name_outputs();
    if (select_.qualify) resolve_qualify();
    if (!select_.order_by.empty()) resolve_order();

    PlanPtr plan = input_->plan;
    if (grouping_)
      plan = grouping_->make_plan_node(apply_pending_nodes(plan, std::move(aggregates_.pending_nodes)),
                                       std::move(aggregates_.calls));
    if (grouping_) plan = group_by_time_windows(plan, *input_, context_.settings);
    plan = make_filter_plan(apply_pending_nodes(plan, std::move(having_nodes_)), split_conjuncts(having_));
    plan = make_project_plan(apply_pending_nodes(plan, std::move(item_nodes_)), assignments_);
    plan = make_filter_plan(apply_pending_nodes(plan, std::move(qualify_nodes_)), split_conjuncts(qualify_));
    if (select_.distinct) plan = make_distinct_plan(plan, get_columns(outputs_), context_.settings);
    if (!order_.empty())
      plan =
          make_plan(plan::Sort{order_, select_.is_global_order}, {apply_pending_nodes(plan, std::move(order_nodes_))});
    const bool exposes_source = !grouping_ && !select_.distinct;
    return make_analyzed({.plan = plan,
                          .visible = outputs_,
                          .hidden = exposes_source ? get_metadata_names(input_->hidden) : NameList(),
                          .sources = {input_},
                          .exposes_source = exposes_source});
  }

 private:
  Resolver make_resolver(ClauseRules rules) const {
    rules.named_windows = &select_.windows;
    return {context_, *input_, rules};
  }

  /// Whether a lateral alias gets a column. Otherwise each item that mentions it includes its expression, so a chain of
  /// aliases is quadratic. With GROUP BY the expression has to stay visible, to be matched with the keys.
  bool must_compute_once(const ExprPtr& value) const {
    constexpr std::uint32_t kMaxInlinedCallCount = 64;
    return !is_deterministic(value) || (!select_.group_by && value->summary.call_count > kMaxInlinedCallCount);
  }

  void resolve_items() {
    const bool has_lateral_aliases =
        context_.settings.get_bool("spark.sql.lateralColumnAlias.enableImplicitResolution");
    Resolver items = make_resolver({.clause = "the select list",
                                    .allows_windows = true,
                                    .aggregates = &aggregates_,
                                    .fallback_names = has_lateral_aliases ? &aliases_ : nullptr});
    if (select_.keys_first) {
      items_ = items.resolve_all(select_.group_by->keys);
      leading_key_count_ = items_.size();
    }
    for (const ast::ExprPtr& item : select_.items) {
      const auto* alias = item->as<ast::Alias>();
      const ast::ExprPtr& value = alias ? item->args[0] : item;
      for (ResolvedExpr& column : is_generator(*value)
                                      ? items.resolve_generator(value, alias ? alias->names : ast::Names{})
                                      : items.resolve_all({item})) {
        const auto mentions = [&](const ast::ExprPtr& other) {
          return other != item && mentions_name(*other, column.name, context_.settings);
        };
        if (alias && must_compute_once(column.value) && std::ranges::any_of(select_.items, mentions))
          column.value = items.materialize_expression(column.value);
        if (alias) aliases_.push_back(make_named_column(column.name, column.value));
        items_.push_back(std::move(column));
      }
    }
    item_nodes_ = items.take_pending_nodes();
  }

  /// Returns the columns of the aggregate calls, and those that the select list's pending nodes derive from them.
  ColumnSet get_aggregated_columns() const {
    ColumnSet columns;
    for (const plan::Aggregation& call : aggregates_.calls) columns.insert(call.column->id);
    for (const PendingNode& step : item_nodes_) {
      const Plan node{step.node, {}, 0};
      const auto is_aggregated = [&](const ExprPtr& used) { return refers_to_any(used, columns); };
      if (std::ranges::any_of(get_used_exprs(node), is_aggregated))
        columns.merge(get_column_ids(get_defined_columns(node)));
    }
    return columns;
  }

  /// Returns the aliases that GROUP BY can reference: the first of each name.
  NameList get_grouping_aliases() const {
    NameList aliases;
    if (!context_.settings.get_bool("spark.sql.groupByAliases")) return aliases;
    absl::flat_hash_set<std::string> names;
    std::ranges::copy_if(aliases_, std::back_inserter(aliases), [&](const NamePtr& alias) {
      return names.insert(context_.settings.normalize_name(alias->name)).second;
    });
    return aliases;
  }

  Exprs resolve_keys() {
    const bool is_group_by_all = select_.group_by && select_.group_by->all;
    if (const NamePtr named = is_group_by_all ? match_name(*input_, {"all"}, context_.settings).column : nullptr)
      return {named->column};
    const ColumnSet aggregated_columns = get_aggregated_columns();
    const auto is_aggregated = [&](const ExprPtr& value) { return refers_to_any(value, aggregated_columns); };
    Exprs keys;
    for (std::size_t i = 0; i < items_.size() && select_.group_by; ++i) {
      const ExprPtr& value = items_[i].value;
      if (i < leading_key_count_ || (is_group_by_all && !is_aggregated(value))) keys.push_back(value);
    }
    const auto uses_input = [&](const ResolvedExpr& item) {
      return refers_to_any(item.value, get_output_ids(input_->plan));
    };
    if (is_group_by_all && keys.empty() && std::ranges::any_of(items_, uses_input)) {
      throw_error("UNRESOLVED_ALL_IN_GROUP_BY",
                  "GROUP BY ALL finds no key, as every select item has an aggregate function. List the keys.");
    }
    if (!select_.group_by || select_.keys_first) return keys;
    const NameList aliases = get_grouping_aliases();
    const bool has_ordinals = context_.settings.get_bool("spark.sql.groupByOrdinal");
    Resolver group = make_resolver({.clause = "GROUP BY", .aggregates = &aggregates_, .fallback_names = &aliases});
    for (const ast::ExprPtr& key : select_.group_by->keys) {
      const auto ordinal = has_ordinals ? get_ordinal(*key) : std::nullopt;
      if (ordinal && (*ordinal < 1 || *ordinal > std::ssize(items_))) {
        throw_error("GROUP_BY_POS_OUT_OF_RANGE",
                    "GROUP BY position {} is not in the select list, which has {} columns.", *ordinal, items_.size());
      }
      const ResolvedExpr resolved = ordinal ? items_[static_cast<std::size_t>(*ordinal - 1)] : group.resolve(key);
      // The key itself may have added an aggregate call.
      if (refers_to_any(resolved.value, get_aggregated_columns())) {
        throw_error(ordinal ? "GROUP_BY_POS_AGGREGATE" : "GROUP_BY_AGGREGATE",
                    "GROUP BY cannot contain the aggregate {}.", resolved.label);
      }
      keys.push_back(resolved.value);
    }
    PendingNodes key_nodes = group.take_pending_nodes();
    reuse_equal_subqueries(item_nodes_, key_nodes, keys);
    aggregates_.pending_nodes.append_range(key_nodes);
    return keys;
  }

  /// Moves the pending nodes that define `required_columns` to `earlier`, for a clause that references a select item by
  /// alias or position.
  void hoist_item_nodes(const ColumnSet& required_columns, PendingNodes& earlier) {
    const auto is_needed = [&](const PendingNode& pending_node) {
      Exprs defined = get_defined_columns({pending_node.node, {}, 0});
      if (defined.empty() && pending_node.right) defined = get_output_columns(pending_node.right);
      return std::ranges::any_of(defined, [&](const ExprPtr& column) { return required_columns.contains(column->id); });
    };
    const auto first_unneeded = std::stable_partition(item_nodes_.begin(), item_nodes_.end(), is_needed);
    earlier.insert(earlier.begin(), item_nodes_.begin(), first_unneeded);
    item_nodes_.erase(item_nodes_.begin(), first_unneeded);
  }

  void resolve_grouping() {
    const Exprs keys = resolve_keys();
    ColumnSet key_inputs;
    for (const ExprPtr& key : keys) add_references(key, key_inputs);
    hoist_item_nodes(key_inputs, aggregates_.pending_nodes);

    grouping_.emplace(keys, select_.group_by ? select_.group_by->sets : std::nullopt,
                      get_output_ids(apply_pending_nodes(input_->plan, aggregates_.pending_nodes)), context_.settings);
    item_nodes_ = grouping_->rewrite_for_output(std::move(item_nodes_));
    for (ResolvedExpr& item : items_) item.value = grouping_->rewrite_for_output(item.value);
  }

  /// In HAVING, an expression that is a grouping key over the input's columns means that key, even if aliases shadow
  /// those columns. Returns each such part of the clause.
  ResolvedSubexpressions find_shadowed_keys(const NameList& aliases) const {
    const ast::Expr& expr = *select_.having;
    ResolvedSubexpressions keys;
    const auto shadows_input = [&](const NamePtr& alias) {
      return std::ranges::any_of(input_->visible, [&](const NamePtr& named) {
        return context_.settings.is_same_name(named->name, alias->name) &&
               mentions_name(expr, alias->name, context_.settings);
      });
    };
    if (std::ranges::none_of(aliases, shadows_input)) return keys;
    any_ast_subexpression(expr, [&](const ast::Expr& parent) {
      for (const ast::ExprPtr& subexpression : parent.args) add_if_key(subexpression, keys);
      return false;
    });
    add_if_key(select_.having, keys);
    return keys;
  }

  void add_if_key(const ast::ExprPtr& subexpression, ResolvedSubexpressions& keys) const {
    if (subexpression->as<ast::Literal>()) return;
    try {
      ResolvedExpr resolved = make_resolver({.clause = "HAVING"}).resolve(subexpression);
      if (grouping_->is_key(resolved.value)) keys.emplace(subexpression.get(), std::move(resolved));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it needs an alias or an aggregate, so it is no key.
    }
  }

  void resolve_having() {
    NameList preferred;
    for (const NamePtr& alias : aliases_) {
      const auto is_grouped_input = [&](const NamePtr& named) {
        return context_.settings.is_same_name(named->name, alias->name) && grouping_->is_key(named->column);
      };
      if (std::ranges::none_of(input_->visible, is_grouped_input)) preferred.push_back(alias);
    }
    const ResolvedSubexpressions shadowed_keys = find_shadowed_keys(preferred);
    Resolver having = make_resolver({.clause = "HAVING",
                                     .aggregates = &aggregates_,
                                     .preferred_names = &preferred,
                                     .fallback_names = &aliases_,
                                     .resolved_subexpressions = &shadowed_keys});
    having_ = grouping_->rewrite_for_output(having.resolve_condition(select_.having), false);
    having_nodes_ = grouping_->rewrite_for_output(having.take_pending_nodes());
    hoist_item_nodes(get_references(having_), having_nodes_);
  }

  void name_outputs() {
    // A subquery's output is a new column even when it selects a column of the outer query.
    const std::optional<ColumnSet> input_ids =
        context_.outer ? std::optional(get_output_ids(input_->plan)) : std::nullopt;
    for (const ResolvedExpr& item : items_) {
      ExprPtr column = item.value;
      if (!column->is_column() || (input_ids && !input_ids->contains(column->id))) {
        column = make_column(truncate_for_message(item.name), item.value->type, item.value->nullable);
        assignments_.push_back({column, item.value});
      }
      outputs_.push_back(item.origin ? std::make_shared<const NamedColumn>(item.name, item.origin->qualifier, column,
                                                                           item.origin->identity, item.metadata,
                                                                           item.origin->database)
                                     : make_named_column(item.name, column, "", item.metadata));
    }
  }

  /// The input's columns take precedence over the select list's.
  void resolve_qualify() {
    check_qualify_condition(*select_.qualify);
    Resolver qualify = make_resolver({.clause = "QUALIFY",
                                      .allows_windows = true,
                                      .aggregates = grouping_ ? &aggregates_ : nullptr,
                                      .fallback_names = &outputs_});
    qualify_ = qualify.resolve_condition(select_.qualify);
    qualify_nodes_ = qualify.take_pending_nodes();
    if (!has_window(item_nodes_) && !has_window(qualify_nodes_))
      throw_error("QUALIFY_REQUIRES_WINDOW_FUNCTION", "QUALIFY needs a window function, in it or in the select list.");
    if (grouping_) {
      qualify_ = grouping_->rewrite_for_output(qualify_, false);
      qualify_nodes_ = grouping_->rewrite_for_output(std::move(qualify_nodes_));
    }
    reuse_ranking_columns();
  }

  /// A ranking function that is in both QUALIFY and the select list is computed once.
  void reuse_ranking_columns() {
    auto* window = qualify_nodes_.size() == 1 ? std::get_if<plan::Window>(&qualify_nodes_[0].node) : nullptr;
    if (!window) return;
    Substitution reused;
    for (const plan::WindowCall& call : window->calls) {
      if (ExprPtr column = find_ranking_column(item_nodes_, *window, call)) reused[call.column->id] = std::move(column);
    }
    if (reused.size() < window->calls.size()) return;
    qualify_ = substitute(qualify_, reused);
    qualify_nodes_.clear();
  }

  void resolve_order() {
    Resolver order = make_resolver({.clause = "ORDER BY",
                                    .allows_windows = true,
                                    .aggregates = grouping_ ? &aggregates_ : nullptr,
                                    .preferred_names = &outputs_});
    order_ = order.resolve_order(select_.order_by, outputs_);
    order_nodes_ = grouping_ ? grouping_->rewrite_for_output(order.take_pending_nodes()) : order.take_pending_nodes();
    const ColumnSet selected = get_column_ids(get_columns(outputs_));
    for (SortKey& key : order_) {
      key.value = rewrite(grouping_ ? grouping_->rewrite_for_output(key.value, false) : key.value,
                          [&](const ExprPtr& subexpression) -> ExprPtr {
                            const auto found = std::ranges::find_if(assignments_, [&](const plan::Assignment& item) {
                              return is_same_expr(item.value, subexpression);
                            });
                            if (found != assignments_.end()) return found->column;
                            if (select_.distinct && subexpression->is_column() &&
                                !selected.contains(subexpression->id) && order_nodes_.empty())
                              throw_unresolved_column({subexpression->name}, outputs_);
                            return nullptr;
                          });
    }
  }

  const ast::Select& select_;
  const AnalyzedRelationPtr& input_;
  const QueryScope& context_;
  Aggregates aggregates_;
  std::optional<Grouping> grouping_;
  std::vector<ResolvedExpr> items_;
  std::size_t leading_key_count_ = 0;
  /// The select list's aliases, each bound to its full expression.
  NameList aliases_;
  NameList outputs_;
  std::vector<plan::Assignment> assignments_;
  ExprPtr having_;
  ExprPtr qualify_;
  std::vector<SortKey> order_;
  PendingNodes item_nodes_;
  PendingNodes having_nodes_;
  PendingNodes qualify_nodes_;
  PendingNodes order_nodes_;
};

}  // namespace

AnalyzedRelationPtr analyze_select(const ast::Select& select, const AnalyzedRelationPtr& input,
                                   const QueryScope& context) {
  if (const auto windowed = extract_time_windows(select, input, context))
    return analyze_select(windowed->clause, windowed->input, context);
  return SelectAnalysis(select, select.group_by && select.group_by->sets ? duplicate_aliased_columns(input) : input,
                        context)
      .run();
}

}  // namespace tenon
