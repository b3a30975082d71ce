#include "optimizer/join_order/join_graph.hpp"

#include <algorithm>

#include "common/errors.hpp"
#include "optimizer/comparisons.hpp"
#include "plan/node_exprs.hpp"

namespace tenon {
namespace {

/// A projection stays below the joins above it if they multiply its rows by more than this.
constexpr double kMaxHoistedExpansion = 2;

bool can_move(const Exprs& exprs) {
  return std::ranges::all_of(exprs,
                             [](const ExprPtr& expr) { return is_deterministic(expr) && !expr->summary.has_udf; });
}

class JoinGraphBuilder {
 public:
  JoinGraphBuilder(const PlanPtr& root, CardinalityEstimator& estimator) : root_(root), estimator_(estimator) {}

  /// Returns the relations of `node`.
  RelationSet add_subtree(const PlanPtr& node) {
    check_stack_depth();
    if (!is_flattened(node)) return add_relation(node, get_output_columns(node));
    if (const auto* project = node->as<plan::Project>()) {
      const RelationSet relations = add_subtree(node->input());
      graph.assignments.append_range(project->assignments);
      return relations;
    }
    if (const auto* filter = node->as<plan::Filter>()) {
      referenced_columns_ = with_references(std::move(referenced_columns_), filter->conditions);
      const RelationSet relations = add_subtree(node->input());
      if (std::has_single_bit(relations)) {
        graph.relations.back().plan = with_inputs(node, {graph.relations.back().plan});
        return relations;
      }
      add_predicates(filter->conditions, node);
      return relations;
    }
    const plan::Join& join = *node->as<plan::Join>();
    referenced_columns_ = with_references(std::move(referenced_columns_), join.conditions);
    ++join_count_;
    if (join.type != JoinType::Inner) return add_dependent_join(node);
    const RelationSet left = add_subtree(node->left());
    const RelationSet right = add_subtree(node->right());
    add_predicates(join.conditions, node);
    return left | right;
  }

  /// Runs once all relations are known, so that a join of two needs no estimates.
  void estimate_selectivities() {
    for (const auto& [index, node] : dependent_joins_) {
      DependentJoin& dependent = *graph.relations[index].dependent_join;
      const PlanPtr& preserved = dependent.join.type == JoinType::Right ? node->right() : node->left();
      dependent.fanout = estimator_.estimate_row_count(node) / estimator_.estimate_row_count(preserved);
    }
    for (std::size_t i = 0; i < graph.predicates.size(); ++i) {
      const PlanPtr& node = predicate_nodes_[i];
      const Exprs conditions{graph.predicates[i].condition};
      graph.predicates[i].selectivity =
          node->as<plan::Join>() ? estimator_.estimate_join_selectivity(node->left(), node->right(), conditions)
                                 : estimator_.estimate_selectivity(node->input(), conditions);
    }
  }

  JoinGraph graph;

 private:
  bool is_flattened(const PlanPtr& node) {
    if (!is_reorderable_join(skip_row_operators(*node)) || join_count_ + 1 >= kMaxRelationCount) return false;
    if (node->as<plan::Join>()) return true;
    const Exprs exprs = get_used_exprs(*node);
    if (!can_move(exprs)) return false;
    if (node->as<plan::Filter>()) return true;
    return !contains_any(referenced_columns_, get_defined_columns(*node)) &&
           (std::ranges::all_of(exprs, [](const ExprPtr& expr) { return expr->args.empty(); }) ||
            estimator_.estimate_row_count(root_) <= kMaxHoistedExpansion * estimator_.estimate_row_count(node));
  }

  RelationSet add_relation(const PlanPtr& node, const Exprs& columns) {
    const RelationSet relation = make_relation_set(graph.relations.size());
    for (const ExprPtr& column : columns) relations_by_column_[column->id] = relation;
    graph.relations.push_back({node});
    return relation;
  }

  RelationSet add_dependent_join(const PlanPtr& node) {
    const plan::Join& join = *node->as<plan::Join>();
    const std::size_t preserved_side = join.type == JoinType::Right ? 1 : 0;
    const RelationSet preserved = add_subtree(node->inputs[preserved_side]);
    RelationSet required = get_referenced_relations(join.conditions) & preserved;
    if (join.type == JoinType::Single || std::ranges::any_of(join.conditions, can_fail))
      required = get_component(required);

    const PlanPtr& other = node->inputs[1 - preserved_side];
    Exprs columns = outputs_right(join.type) ? get_output_columns(other) : Exprs();
    if (join.mark) columns.push_back(join.mark);
    dependent_joins_.emplace_back(graph.relations.size(), node);
    const RelationSet relation = add_relation(other, columns);
    graph.relations.back().dependent_join = {.join = join, .required = required};
    dependent_relations_ |= relation;
    links_.push_back(required | relation);
    return preserved | relation;
  }

  void add_predicates(const Exprs& conditions, const PlanPtr& node) {
    std::vector<JoinPredicate> predicates;
    for (const ExprPtr& condition : conditions) {
      const RelationSet referenced = get_referenced_relations({condition});
      predicates.push_back(
          {.condition = condition, .referenced = referenced, .required = referenced, .key = match_key(condition)});
    }
    for (const JoinPredicate& predicate : predicates) links_.push_back(predicate.referenced);
    for (JoinPredicate& predicate : predicates) {
      if (try_add_to_class(predicate)) continue;
      if (can_fail(predicate.condition) && !(predicate.key && node->as<plan::Join>())) {
        predicate.required = get_component(predicate.referenced);
        predicate.key.reset();
      }
      if (predicate.key) predicate.required = (*predicate.key)[0].required | (*predicate.key)[1].required;
      graph.predicates.push_back(std::move(predicate));
      predicate_nodes_.push_back(node);
    }
  }

  std::optional<std::array<KeyOperand, 2>> match_key(const ExprPtr& condition) const {
    if (!is_equality(condition)) return std::nullopt;
    std::array<KeyOperand, 2> operands{};
    for (const std::size_t i : {0, 1}) {
      const RelationSet referenced = get_referenced_relations({condition->args[i]});
      if (referenced == 0) return std::nullopt;
      operands[i] = {.referenced = referenced,
                     .required = can_fail(condition->args[i]) ? get_component(referenced) : referenced};
    }
    return (operands[0].required & operands[1].required) == 0 ? std::optional(operands) : std::nullopt;
  }

  /// Fails if a class would get two columns of one relation, or a column that an outer join can make NULL.
  bool try_add_to_class(const JoinPredicate& predicate) {
    const ExprPtr& condition = predicate.condition;
    if (!predicate.key || !condition->is_call("=") || !std::ranges::all_of(condition->args, &Expr::is_column) ||
        (predicate.referenced & dependent_relations_) != 0)
      return false;
    const std::size_t first = find_or_add_class(condition, condition->args[0]);
    const std::size_t second = find_or_add_class(condition, condition->args[1]);
    if (first == second) return true;
    std::vector<EquivalenceClass>& classes = graph.classes;
    if ((classes[first].relations & classes[second].relations) != 0) return false;
    classes[first].relations |= classes[second].relations;
    classes[first].columns.merge(classes[second].columns);
    classes.erase(classes.begin() + static_cast<std::ptrdiff_t>(second));
    return true;
  }

  std::size_t find_or_add_class(const ExprPtr& equality, const ExprPtr& column) {
    const RelationSet relation = relations_by_column_.at(column->id);
    for (std::size_t i = 0; i < graph.classes.size(); ++i) {
      if ((graph.classes[i].relations & relation) != 0 && graph.classes[i].get_column(relation)->id == column->id)
        return i;
    }
    graph.classes.push_back(
        {.equality = equality, .relations = relation, .columns = {{std::countr_zero(relation), column}}});
    return graph.classes.size() - 1;
  }

  RelationSet get_referenced_relations(const Exprs& exprs) const {
    RelationSet relations = 0;
    for (const ColumnId id : with_references({}, exprs)) {
      if (const auto found = relations_by_column_.find(id); found != relations_by_column_.end())
        relations |= found->second;
    }
    return relations;
  }

  /// Returns `relations` with all that the conditions so far connect to them.
  RelationSet get_component(RelationSet relations) const {
    for (RelationSet previous = 0; relations != previous;) {
      previous = relations;
      for (const RelationSet link : links_) {
        if ((link & relations) != 0) relations |= link;
      }
    }
    return relations;
  }

  const PlanPtr& root_;
  CardinalityEstimator& estimator_;
  std::size_t join_count_ = 0;
  /// The columns that the conditions of the nodes visited so far reference.
  ColumnSet referenced_columns_;
  absl::flat_hash_map<ColumnId, RelationSet> relations_by_column_;
  RelationSet dependent_relations_ = 0;
  /// The relations of each condition so far.
  std::vector<RelationSet> links_;
  /// The node that has each of `graph.predicates`.
  std::vector<PlanPtr> predicate_nodes_;
  /// The relation index and the node of each dependent join.
  std::vector<std::pair<std::size_t, PlanPtr>> dependent_joins_;
};

}  // namespace

Exprs JoinGraph::make_equalities(RelationSet left, RelationSet right) const {
  Exprs equalities;
  for (const EquivalenceClass& columns : classes) {
    if ((columns.relations & left) != 0 && (columns.relations & right) != 0)
      equalities.push_back(with_args(columns.equality, {columns.get_column(left), columns.get_column(right)}));
  }
  return equalities;
}

const Plan& skip_row_operators(const Plan& node) {
  const Plan* below = &node;
  while (below->as<plan::Filter>() || below->as<plan::Project>()) below = below->input().get();
  return *below;
}

bool is_reorderable_join(const Plan& node) {
  const auto* join = node.as<plan::Join>();
  return join && join->type != JoinType::Full && join->type != JoinType::MatchCount && !join->ranks_matches() &&
         !(join->origin && join->origin->preserves_order) && are_deterministic(join->conditions);
}

std::optional<JoinGraph> extract_join_graph(const PlanPtr& root, CardinalityEstimator& estimator,
                                            absl::FunctionRef<PlanPtr(const PlanPtr&)> optimize_relation) {
  JoinGraphBuilder builder(root, estimator);
  builder.add_subtree(root);
  if (builder.graph.relations.size() <= 2) return std::nullopt;
  builder.estimate_selectivities();
  for (JoinRelation& relation : builder.graph.relations) relation.plan = optimize_relation(relation.plan);
  return std::move(builder.graph);
}

}  // namespace tenon
