#include <algorithm>
#include <array>

#include "analyzer/joins.hpp"
#include "analyzer/resolver.hpp"
#include "common/errors.hpp"
#include "functions/functions.hpp"

// The operands of an as-of join's MATCH_CONDITION.
namespace tenon {
namespace {

constexpr const char* kSyntaxSetting = "spark.sql.join.asofJoin.enabled";

[[noreturn]] void throw_invalid_operand() {
  throw_error("ASOF_JOIN_MATCH_CONDITION_INVALID_EXPRESSION",
              "An operand of MATCH_CONDITION cannot contain a subquery, or an aggregate, window, generator or "
              "nondeterministic function. Compute it in a column first.");
}

bool needs_plan_node(const ast::Expr& expr) {
  const auto* call = expr.as<ast::Call>();
  return expr.as<ast::Subquery>() || expr.as<ast::Over>() || is_generator(expr) || (call && is_aggregate(call->name));
}

bool is_comparable_struct(const DataType& left, const DataType& right) {
  return left == TypeId::Struct && right == TypeId::Struct && left.fields().size() == right.fields().size();
}

class MatchConditionResolver {
 public:
  MatchConditionResolver(const AnalyzedRelationPtr& left, const AnalyzedRelationPtr& right, const QueryScope& context)
      : scope_(make_join_scope(left, right)),
        context_(context),
        is_strict_(context.settings.get_bool(kSyntaxSetting)) {}

  plan::AsOf resolve(const ast::AsOf& syntax) const {
    std::array operands{resolve_operand(syntax.left_time, 0), resolve_operand(syntax.right_time, 1)};
    AsOfDirection direction = syntax.direction;
    const std::array sides{find_side(operands[0], 0), find_side(operands[1], 1)};
    if (!sides[0] || !sides[1] || sides[0] == sides[1]) {
      throw_error("ASOF_JOIN_MATCH_CONDITION_TABLE_REFERENCE",
                  "One operand of MATCH_CONDITION must reference only the left side, and the other only the right "
                  "side, but they are \"{}\" and \"{}\".",
                  operands[0].label, operands[1].label);
    }
    if (sides[0] == 1) {
      std::swap(operands[0], operands[1]);
      if (direction != AsOfDirection::Nearest)
        direction = direction == AsOfDirection::Backward ? AsOfDirection::Forward : AsOfDirection::Backward;
    }
    const std::optional<Exprs> times = coerce_operands(operands[0].value, operands[1].value);
    if (!times) {
      throw_error("ASOF_JOIN_MATCH_CONDITION_INVALID_TYPE",
                  "The operands of MATCH_CONDITION have the types \"{}\" and \"{}\", which have no common order.",
                  operands[0].value->type.sql(), operands[1].value->type.sql());
    }
    return {times->at(0), times->at(1), direction, syntax.allows_equal};
  }

  void check_conditions(const Exprs& conditions) const {
    if (is_strict_ && !std::ranges::all_of(conditions, is_deterministic))
      throw_error("INVALID_NON_DETERMINISTIC_EXPRESSIONS", "The ON condition of an as-of join must be deterministic.");
  }

 private:
  /// Unless the join is strict, a name that both sides have means the one of `written_side`.
  ResolvedExpr resolve_operand(const ast::ExprPtr& operand, std::size_t written_side) const {
    if (any_ast_subexpression(*operand, needs_plan_node)) throw_invalid_operand();
    const auto resolve_in = [&](const AnalyzedRelation& relation) {
      Resolver resolver(context_, relation, {"MATCH_CONDITION"});
      ResolvedExpr resolved = resolver.resolve(operand);
      if (!resolver.take_pending_nodes().empty() || !is_deterministic(resolved.value)) throw_invalid_operand();
      return resolved;
    };
    try {
      return resolve_in(scope_);
    } catch (const Error& error) {
      if (is_strict_ || error.condition() != "AMBIGUOUS_REFERENCE") throw;
      return resolve_in(*scope_.sources[written_side]);
    }
  }

  /// Returns nullopt if `operand` references both sides. One that references neither belongs to `written_side`.
  std::optional<std::size_t> find_side(const ResolvedExpr& operand, std::size_t written_side) const {
    const bool uses_left = refers_to_any(operand.value, get_output_ids(scope_.sources[0]->plan));
    const bool uses_right = refers_to_any(operand.value, get_output_ids(scope_.sources[1]->plan));
    if (uses_left && uses_right) return std::nullopt;
    return uses_left ? 0 : uses_right ? 1 : written_side;
  }

  /// Returns both operands in the type in which they compare, or nullopt if there is none.
  std::optional<Exprs> coerce_operands(const ExprPtr& left, const ExprPtr& right) const {
    if (is_comparable_struct(left->type, right->type)) return coerce_fields(left, right);
    const auto is_string_and_datetime = [](const DataType& first, const DataType& second) {
      return first == TypeId::String && is_datetime(second);
    };
    if (is_strict_ &&
        (is_string_and_datetime(left->type, right->type) || is_string_and_datetime(right->type, left->type)))
      return std::nullopt;
    try {
      return bind_call(">=", {left, right}, context_.settings)->args;
    } catch (const Error& error) {
      if (!error.condition().starts_with("DATATYPE_MISMATCH")) throw;
      return std::nullopt;
    }
  }

  /// Structs compare by the positions of their fields. As in Spark, a NULL struct is one whose fields are NULL.
  std::optional<Exprs> coerce_fields(const ExprPtr& left, const ExprPtr& right) const {
    std::array<Exprs, 2> fields;
    std::vector<StructField> field_types;
    for (std::size_t i = 0; i < left->type.fields().size(); ++i) {
      const std::optional<Exprs> pair = coerce_operands(make_field_access(left, i), make_field_access(right, i));
      if (!pair) return std::nullopt;
      for (const std::size_t side : {0, 1}) fields[side].push_back(pair->at(side));
      field_types.push_back({left->type.fields()[i].name, pair->front()->type});
    }
    if (field_types.empty()) return std::nullopt;
    const DataType type = DataType::structOf(std::move(field_types));
    return Exprs{make_struct(type, fields[0]), make_struct(type, fields[1])};
  }

  AnalyzedRelation scope_;
  const QueryScope& context_;
  /// The session has enabled Spark's syntax, so what Spark rejects is an error.
  bool is_strict_;
};

}  // namespace

plan::AsOf resolve_match_condition(const ast::AsOf& syntax, const Exprs& conditions, const AnalyzedRelationPtr& left,
                                   const AnalyzedRelationPtr& right, const QueryScope& context) {
  if (context.settings.get_explicit(kSyntaxSetting) && !context.settings.get_bool(kSyntaxSetting))
    throw_error("UNSUPPORTED_FEATURE.ASOF_JOIN", "ASOF JOIN is disabled, because {} is set to false.", kSyntaxSetting);
  const MatchConditionResolver resolver(left, right, context);
  plan::AsOf as_of = resolver.resolve(syntax);
  resolver.check_conditions(conditions);
  return as_of;
}

}  // namespace tenon
