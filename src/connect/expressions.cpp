#include "analyzer/metadata_columns.hpp"
#include "commands/evaluation.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "connect/internal_functions.hpp"
#include "connect/translator.hpp"
#include "connect/types.hpp"
#include "plan/ast_origin.hpp"
#include "sql/sql.hpp"

namespace tenon::connect {
namespace {

using proto::Expression;

/// Parses the argument of colRegex, in which a name in backquotes is a regular expression.
ast::ExprPtr parse_column_regex(const std::string& text, const AnalyzedRelationPtr& dataframe) {
  const std::size_t backquote_index = text.find('`');
  if (backquote_index == std::string::npos || backquote_index + 1 == text.size() || !text.ends_with('`'))
    return sql::parse_column_name(text, dataframe);
  return ast::make_expr(
      ast::Star{.qualifier = backquote_index > 0 ? ast::Names{text.substr(0, backquote_index - 1)} : ast::Names{},
                .pattern = text.substr(backquote_index + 1, text.size() - backquote_index - 2)});
}

}  // namespace

ast::Exprs PlanTranslator::translate_expressions(const ExpressionMessages& messages) {
  ast::Exprs expressions;
  for (const Expression& message : messages) expressions.push_back(translate_expression(message));
  return expressions;
}

Columns PlanTranslator::translate_columns(const ExpressionMessages& messages) {
  Columns columns;
  for (const Expression& message : messages) columns.columns.emplace_back(translate_expression(message));
  return columns;
}

AnalyzedRelationPtr PlanTranslator::get_analyzed_by_plan_id(std::int64_t plan_id, std::string_view column) const {
  if (const auto found = analyzed_.find(plan_id); found != analyzed_.end()) return found->second;
  if (const auto view_source = session_.view_sources.find(plan_id)) {
    if (AnalyzedRelationPtr analyzed = view_source->lock()) return analyzed;
  }
  throw_error("CANNOT_RESOLVE_DATAFRAME_COLUMN",
              "The column {0} belongs to a DataFrame that this one is not made from. Use col(\"{0}\").", column);
}

ast::ExprPtr PlanTranslator::translate_expression(const Expression& message) {
  ast::ExprPtr expr = translate_expression_node(message);
  if (!message.common().origin().has_python_origin()) return expr;
  const proto::PythonOrigin& origin = message.common().origin().python_origin();
  return ast::with_origin(
      std::move(expr), std::make_shared<const Origin>(Origin::Kind::DataFrame, origin.fragment(), origin.call_site()));
}

ast::ExprPtr PlanTranslator::translate_expression_node(const Expression& message) {
  check_stack_depth();
  switch (message.expr_type_case()) {
    case Expression::kLiteral: return ast::make_literal(from_proto(message.literal()));
    case Expression::kUnresolvedAttribute: {
      const auto& column = message.unresolved_attribute();
      if (column.is_metadata_column() && column.has_plan_id()) {
        const std::string& name = column.unparsed_identifier();
        return make_metadata_reference(get_analyzed_by_plan_id(column.plan_id(), name), name);
      }
      return sql::parse_column_name(
          column.unparsed_identifier(),
          column.has_plan_id() ? get_analyzed_by_plan_id(column.plan_id(), column.unparsed_identifier()) : nullptr);
    }
    case Expression::kUnresolvedStar: {
      const auto& star = message.unresolved_star();
      return sql::parse_column_name(star.has_unparsed_target() ? star.unparsed_target() : "*",
                                    star.has_plan_id() ? get_analyzed_by_plan_id(star.plan_id(), "*") : nullptr);
    }
    case Expression::kUnresolvedRegex: {
      const auto& regex = message.unresolved_regex();
      return parse_column_regex(
          regex.col_name(), regex.has_plan_id() ? get_analyzed_by_plan_id(regex.plan_id(), regex.col_name()) : nullptr);
    }
    case Expression::kUnresolvedFunction: return translate_call(message.unresolved_function());
    case Expression::kCallFunction:
      return ast::make_call(to_ascii_lower(message.call_function().function_name()),
                            translate_expressions(message.call_function().arguments()));
    case Expression::kExpressionString:
      return parse_expression(message.expression_string().expression(), *session_.state);
    case Expression::kAlias: return translate_alias(message.alias());
    case Expression::kSortOrder: return translate_sort_order(message.sort_order());
    case Expression::kWindow: return translate_window(message.window());
    case Expression::kSubqueryExpression: return translate_subquery_expression(message.subquery_expression());
    case Expression::kCommonInlineUserDefinedFunction:
      return translate_udf_call(message.common_inline_user_defined_function());
    case Expression::kCast: {
      const Expression::Cast& cast = message.cast();
      return ast::make_expr(ast::Cast{cast.has_type() ? from_proto(cast.type()) : DataType::fromDDL(cast.type_str()),
                                      cast.eval_mode() == Expression::Cast::EVAL_MODE_TRY},
                            {translate_expression(cast.expr())});
    }
    case Expression::kUnresolvedExtractValue:
      return ast::make_call("[]", {translate_expression(message.unresolved_extract_value().child()),
                                   translate_expression(message.unresolved_extract_value().extraction())});
    case Expression::kUpdateFields: {
      const Expression::UpdateFields& update = message.update_fields();
      const Column value(translate_expression(update.struct_expression()));
      return (update.has_value_expression()
                  ? value.withField(update.field_name(), Column(translate_expression(update.value_expression())))
                  : value.dropFields({update.field_name()}))
          .tree();
    }
    case Expression::kLambdaFunction: {
      ast::Lambda lambda;
      for (const auto& parameter : message.lambda_function().arguments())
        lambda.parameters.push_back(tenon::join_strings(to_strings(parameter.name_parts()), "."));
      return ast::make_expr(std::move(lambda), {translate_expression(message.lambda_function().function())});
    }
    case Expression::kUnresolvedNamedLambdaVariable:
      return ast::make_column_name(
          tenon::join_strings(to_strings(message.unresolved_named_lambda_variable().name_parts()), "."));
    default: throw_unsupported(message, "expr_type");
  }
}

ast::ExprPtr PlanTranslator::translate_call(const Expression::UnresolvedFunction& message) {
  const std::string name = to_ascii_lower(message.function_name());
  ast::Exprs args = translate_expressions(message.arguments());
  if ((name == "and" || name == "or") && args.size() == 2) return ast::make_conjunction(name, args[0], args[1]);
  if (ast::ExprPtr call = translate_internal_call(name, args)) return call;
  if (name == "!=") return ast::make_call("not", {ast::make_call("=", std::move(args))});
  return ast::make_expr(ast::Call{name == "=="  ? "="
                                  : name == "!" ? "not"
                                                : name,
                                  message.is_distinct()},
                        std::move(args));
}

ast::ExprPtr PlanTranslator::translate_alias(const Expression::Alias& message) {
  if (message.name().empty()) throw_error("CONNECT_INVALID_PLAN", "An alias has no name.");
  const ast::ExprPtr value = translate_expression(message.expr());
  return ast::make_expr(
      ast::Alias{to_strings(message.name()), message.has_metadata() ? std::optional(message.metadata()) : std::nullopt},
      {value->as<ast::Alias>() ? value->args[0] : value});
}

ast::ExprPtr PlanTranslator::translate_sort_order(const Expression::SortOrder& message) {
  return ast::make_expr(ast::Ordering{message.direction() != Expression::SortOrder::SORT_DIRECTION_DESCENDING,
                                      message.null_ordering() != Expression::SortOrder::SORT_NULLS_LAST},
                        {translate_expression(message.child())});
}

ast::ExprPtr PlanTranslator::translate_window(const Expression::Window& message) {
  using Frame = Expression::Window::WindowFrame;
  ast::Over over{.partition = translate_expressions(message.partition_spec())};
  for (const auto& order : message.order_spec()) over.order.push_back(translate_sort_order(order));
  const auto translate_bound = [](const Frame::FrameBoundary& boundary, std::int64_t unbounded) {
    if (!boundary.has_value()) return make_frame_bound(boundary.has_unbounded() ? unbounded : 0);
    const Expression::Literal& offset = boundary.value().literal();
    if (!offset.has_integer() && !offset.has_long_()) throw_unsupported("a window frame whose bound is not an integer");
    return make_frame_bound(offset.has_integer() ? offset.integer() : offset.long_());
  };
  if (const Frame& window_frame = message.frame_spec(); message.has_frame_spec())
    over.frame = {window_frame.frame_type() == Frame::FRAME_TYPE_ROW, translate_bound(window_frame.lower(), INT64_MIN),
                  translate_bound(window_frame.upper(), INT64_MAX)};
  return ast::make_expr(std::move(over), {translate_expression(message.window_function())});
}

ast::ExprPtr PlanTranslator::translate_subquery_expression(const proto::SubqueryExpression& message) {
  using Kind = ast::Subquery::Kind;
  const auto found = references_.find(message.plan_id());
  if (found == references_.end()) throw_error("CONNECT_INVALID_PLAN", "The plan of a subquery is missing.");
  if (message.subquery_type() == proto::SubqueryExpression::SUBQUERY_TYPE_TABLE_ARG)
    return translate_table_argument(message.table_arg_options(), *found->second);
  const Kind kind = message.subquery_type() == proto::SubqueryExpression::SUBQUERY_TYPE_SCALAR   ? Kind::Scalar
                    : message.subquery_type() == proto::SubqueryExpression::SUBQUERY_TYPE_EXISTS ? Kind::Exists
                                                                                                 : Kind::In;
  return ast::make_expr(ast::Subquery{kind, translate_subquery_relation(*found->second)},
                        translate_expressions(message.in_subquery_values()));
}

}  // namespace tenon::connect
