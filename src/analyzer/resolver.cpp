#include "analyzer/resolver.hpp"

#include <absl/functional/overload.h>
#include <fmt/format.h>

#include "analyzer/assignment_cast.hpp"
#include "analyzer/catalog_references.hpp"
#include "analyzer/metadata_columns.hpp"
#include "analyzer/named_arguments.hpp"
#include "analyzer/star_except.hpp"
#include "analyzer/string_columns.hpp"
#include "analyzer/variable_references.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "functions/cast_expressions.hpp"
#include "functions/collated_calls.hpp"
#include "functions/functions.hpp"
#include "functions/registry.hpp"
#include "functions/scalar/regex.hpp"
#include "functions/scalar/sort_keys.hpp"
#include "functions/scalar/time_functions.hpp"
#include "plan/ast_origin.hpp"
#include "types/string_types.hpp"
#include "types/user_defined_types.hpp"
#include "vector/text/format.hpp"
#include "vector/text/time_of_day.hpp"

namespace tenon {
namespace {

ResolvedExpr make_reference(const NamePtr& named) { return {named->column, named->name, named->name, named}; }

/// Returns whether every row of `plan` comes from a scan with no pipeline breaker in between.
bool streams_from_scans(const PlanPtr& plan) {
  check_stack_depth();
  const bool streams = plan->as<plan::Scan>() || plan->as<plan::Filter>() || plan->as<plan::Project>() ||
                       plan->as<plan::Generate>() || plan->as<plan::Union>() || plan->as<plan::Repartition>();
  return streams && std::ranges::all_of(plan->inputs, streams_from_scans);
}

/// Skips a node that has another reference, where NULL may matter.
void add_conjuncts(const ast::ExprPtr& condition, absl::flat_hash_set<const ast::Expr*>& conjuncts) {
  conjuncts.insert(condition.get());
  const auto* call = condition->as<ast::Call>();
  if (!call || call->name != "and") return;
  for (const ast::ExprPtr& operand : condition->args) {
    if (operand.use_count() == 1) add_conjuncts(operand, conjuncts);
  }
}

/// Returns the metadata of the struct field that `value` extracts, if it does.
std::string get_field_metadata(const Expr& value) {
  if (!value.kernel || !value.name.starts_with("field_")) return "";
  return value.args[0]->type.fields()[std::stoul(value.kernel->bind_key)].metadata;
}

ResolvedExpr extract_fields(ResolvedExpr result, std::span<const std::string> fields, const Settings& settings) {
  for (const std::string& field : fields) {
    result = {bind_call(".", {result.value, make_string_literal(field)}, settings), result.label + "." + field, field};
    result.metadata = get_field_metadata(*result.value);
  }
  return result;
}

std::string get_literal_label(const Vector& value, const TimeZone& zone) {
  const bool plain = is_numeric(value.type) || value.type == TypeId::String;
  return plain ? format_value(value, 0, zone, TextStyle::LegacyCast) : format_sql_literal(value, 0, zone);
}

/// Spark names a call after it has coerced it, which rewrites a few.
std::string get_coerced_label(const std::string& name, const Exprs& args, std::vector<std::string> labels,
                              const Expr& bound) {
  if ((name == "+" || name == "-") && (bound.is_call("date_add") || bound.is_call("date_sub"))) {
    if (args[0]->type != TypeId::Date) std::swap(labels[0], labels[1]);
    return format_call_label(bound.name, std::move(labels));
  }
  if (name == "+" && args[1]->type == TypeId::Time) return fmt::format("{} + {}", labels[1], labels[0]);
  if ((name == "+" || name == "-") && args[0]->type == TypeId::Time)
    return fmt::format("{} {} {}", labels[0], name, labels[1]);
  if ((name == "to_char" || name == "to_varchar") && bound.is_call("date_format"))
    return format_call_label(bound.name, std::move(labels));
  if (name == "from_json" && bound.type == TypeId::Map) return "entries";
  if (name == "[]" && args[0]->type != TypeId::Map && args[1]->type == TypeId::String &&
      contains_type(args[0]->type, TypeId::Struct))
    return format_call_label(".", std::move(labels));
  if (args.size() == 2 && (name == "+" || name == "*") && is_interval(args[name == "+" ? 0 : 1]->type) &&
      !is_interval(args[name == "+" ? 1 : 0]->type) && args[1]->type != TypeId::Null) {
    return get_coerced_label(name, {args[1], args[0]}, {labels[1], labels[0]}, bound);
  }
  if ((name == "+" || name == "-") && is_interval(args[1]->type) &&
      (is_datetime(args[0]->type) || args[0]->type == TypeId::String)) {
    if (args[0]->type != TypeId::Date || args[1]->type != DataType::interval(IntervalField::Day, IntervalField::Day))
      return fmt::format("{} {} {}", labels[0], name, labels[1]);
    const std::string days = "extractansiintervaldays(" + labels[1] + ")";
    return fmt::format("date_add({}, {})", labels[0], name == "+" ? days : "(- " + days + ")");
  }
  for (std::size_t i = 0; i < 2 && (name[0] == '<' || name[0] == '>') && bound.args.size() == 2; ++i) {
    if (args[i]->type == TypeId::Decimal && bound.args[i]->is_literal() && is_integral(bound.args[i]->type))
      labels[i] = format_value(bound.args[i]->value, 0);
  }
  if (name == "time_bucket" && labels.size() == 2) labels.push_back(bound.type.sql() + " '1970-01-01 00:00:00'");
  if (name == "try_make_timestamp" && labels.size() == 7) labels.pop_back();
  return format_call_label(name, std::move(labels));
}

void check_no_aggregate_clauses(const ast::Call& call) {
  if (!call.distinct && !call.filter && !call.ignore_nulls && call.order.empty()) return;
  throw_error("INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX",
              "{} does not take DISTINCT, FILTER, IGNORE NULLS or WITHIN GROUP.", quote_identifier(call.name));
}

/// `is_row` is for (a, b), as opposed to struct(a, b).
ResolvedExpr make_struct(const std::vector<ResolvedExpr>& fields, const ast::Exprs& arguments, bool is_row) {
  std::vector<std::string> names;
  std::vector<std::string> labels;
  Exprs values;
  std::vector<StructField> types;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const bool named = fields.size() != arguments.size() || arguments[i]->as<ast::Name>() ||
                       arguments[i]->as<ast::Alias>() || arguments[i]->as<ast::Star>();
    names.push_back(named ? fields[i].name : fmt::format("col{}", i + 1));
    labels.push_back(is_row
                         ? names.back() + ", " + fields[i].label.substr(0, fields[i].label.rfind(" AS " + names.back()))
                         : fields[i].label);
    values.push_back(fields[i].value);
    types.push_back({names.back(), values.back()->type, values.back()->nullable, fields[i].metadata});
  }
  return {make_struct(DataType::structOf(std::move(types)), std::move(values)),
          format_call_label(is_row ? "named_struct" : "struct", std::move(labels))};
}

}  // namespace

PlanPtr apply_pending_nodes(PlanPtr input, PendingNodes pending_nodes) {
  for (PendingNode& step : pending_nodes) {
    input = make_plan(std::move(step.node), step.right ? std::vector{input, step.right} : std::vector{input});
  }
  return input;
}

ResolvedExpr Resolver::resolve(const ast::ExprPtr& expr) {
  // Repeating a longer label at each mention would double its length at each level of nesting.
  constexpr std::size_t kMaxRepeatedLabelSize = 4096;
  if (rules_.resolved_subexpressions && !in_aggregate_) {
    if (const auto found = rules_.resolved_subexpressions->find(expr.get());
        found != rules_.resolved_subexpressions->end())
      return found->second;
  }
  if (expr.use_count() == 1 || expr->as<ast::Name>() || expr->as<ast::Literal>()) return resolve_node(expr);
  SharedNodeKey key{expr, in_aggregate_, lambda_parameters_.empty() ? nullptr : lambda_parameters_.back(),
                    rules_.preferred_names};
  if (const auto found = shared_nodes_.find(key); found != shared_nodes_.end()) return found->second;
  ResolvedExpr result = resolve_node(expr);
  ResolvedExpr& repeated = shared_nodes_.emplace(std::move(key), result).first->second;
  for (std::string* text : {&repeated.label, &repeated.name}) {
    if (text->size() > kMaxRepeatedLabelSize) *text = truncate_for_message(*text);
  }
  return result;
}

ResolvedExpr Resolver::resolve_node(const ast::ExprPtr& expr) {
  check_stack_depth();
  const ScopedOrigin origin(ast::find_origin(expr));
  const auto throw_misplaced = [&](std::string_view condition, std::string_view what) -> ResolvedExpr {
    throw_error(condition, "{} is not allowed in {}.", what, rules_.clause);
  };
  return std::visit(
      absl::Overload{
          [&](const ast::Literal& node) {
            const TimeZone& zone = settings().time_zone;
            const Vector value =
                node.is_local_time ? Vector::make_scalar(TimestampType, zone.to_instant(node.value.at<std::int64_t>(0)))
                                   : node.value;
            return ResolvedExpr{make_literal(value), get_literal_label(value, zone)};
          },
          [&](const ast::Name& node) { return resolve_name(node); },
          [&](const ast::Call& node) { return resolve_call(node, expr->args); },
          [&](const ast::Cast& node) { return resolve_cast(node, expr->args[0]); },
          [&](const ast::Subquery& node) {
            return resolve_subquery(node, expr->args, conjuncts_.contains(expr.get()));
          },
          [&](const ast::Over& node) { return resolve_window(node, expr->args[0]); },
          [&](const ast::Alias& node) {
            if (node.names.size() != 1) return throw_misplaced("MULTI_ALIAS_WITHOUT_GENERATOR", "A list of aliases");
            const ResolvedExpr inner = resolve(expr->args[0]);
            return ResolvedExpr{inner.value, inner.label + " AS " + node.names[0], node.names[0], nullptr,
                                node.metadata.value_or(inner.metadata)};
          },
          [&](const ast::Star&) { return throw_misplaced("INVALID_USAGE_OF_STAR_OR_REGEX", "A star"); },
          [&](const ast::Ordering&) { return throw_misplaced("UNSUPPORTED_EXPR_FOR_OPERATOR", "A sort order"); },
          [&](const ast::Lambda&) {
            return throw_misplaced("INVALID_LAMBDA_FUNCTION_CALL.NON_HIGHER_ORDER_FUNCTION", "A lambda");
          },
      },
      expr->node);
}

std::vector<ResolvedExpr> Resolver::resolve_all(const ast::Exprs& exprs) {
  std::vector<ResolvedExpr> results;
  for (const ast::ExprPtr& expr : exprs) {
    if (const auto* star = expr->as<ast::Star>()) {
      expand_star(*star, results);
    } else {
      results.push_back(resolve(expr));
    }
  }
  return results;
}

ExprPtr Resolver::resolve_condition(const ast::ExprPtr& expr) {
  if (!in_aggregate_ && !rules_.allows_windows) add_conjuncts(expr, conjuncts_);
  const ResolvedExpr condition = resolve(expr);
  conjuncts_.clear();
  if (rules_.clause == "HAVING" || rules_.clause == "QUALIFY")
    return make_explicit_cast(condition.value, BooleanType, settings());
  if (condition.value->type != TypeId::Boolean) {
    throw_error(rules_.clause == "a join condition" ? "JOIN_CONDITION_IS_NOT_BOOLEAN_TYPE"
                                                    : "DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN",
                "The condition \"{}\" of {} has the type \"{}\", not \"BOOLEAN\".",
                truncate_for_message(condition.label), rules_.clause, condition.value->type.sql());
  }
  return condition.value;
}

std::vector<SortKey> Resolver::resolve_order(const ast::Exprs& keys, const NameList& outputs) {
  std::vector<SortKey> resolved;
  for (const ast::ExprPtr& key : keys) {
    const auto* ordering = key->as<ast::Ordering>();
    const ast::Ordering order = ordering ? *ordering : ast::Ordering{};
    const ast::ExprPtr& value = ordering ? key->args[0] : key;
    const auto* name = value->as<ast::Name>();
    auto ordinal = outputs.empty() ? std::nullopt : get_ordinal(*value);
    if (ordinal && !settings().get_bool("spark.sql.orderByOrdinal")) ordinal.reset();
    if (ordinal && (*ordinal < 1 || *ordinal > std::ssize(outputs))) {
      throw_error("ORDER_BY_POS_OUT_OF_RANGE", "ORDER BY position {} is not in the select list, which has {} columns.",
                  *ordinal, outputs.size());
    }
    const bool means_all = name && !outputs.empty() && keys.size() == 1 && to_ascii_lower(name->parts[0]) == "all" &&
                           !find_column(*name).column;
    const Exprs values =
        means_all ? get_columns(outputs)
                  : Exprs{ordinal ? outputs[static_cast<std::size_t>(*ordinal - 1)]->column : resolve(value).value};
    for (const ExprPtr& sorted : values) {
      if (!is_orderable(sorted->type))
        throw_error("DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", "Values of the type \"{}\" cannot be sorted.",
                    sorted->type.sql());
      resolved.push_back({make_collation_key(sorted, settings()), order.ascending, order.nulls_first});
    }
  }
  return resolved;
}

/// A name that is ambiguous among the preferred names means the input's column, if the input has one.
NameMatch Resolver::match_preferred_name(const ast::Names& parts) const try {
  return match_name(*rules_.preferred_names, parts, settings());
} catch (const Error&) {
  if (match_name(input_, parts, settings()).column) return {};
  throw;
}

NameMatch Resolver::find_column(const ast::Name& name) const {
  if (name.dataframe) {
    NameMatch match = name.position ? NameMatch{name.dataframe->visible[*name.position], 1}
                                    : match_name(*name.dataframe, name.parts, settings());
    if (!match.column) throw_unresolved_column(name.parts, name.dataframe->visible);
    match.column = resolve_dataframe_column(input_, *name.dataframe, match.column, rules_.resolves_missing_columns);
    return match;
  }
  for (auto parameter = lambda_parameters_.rbegin(); parameter != lambda_parameters_.rend(); ++parameter) {
    if (settings().is_same_name((*parameter)->name, name.parts[0])) return {*parameter, 1};
  }
  NameMatch match;
  if (rules_.preferred_names && !in_aggregate_) match = match_preferred_name(name.parts);
  for (const AnalyzedRelation* level = &input_; !match.column; level = level->sources[0].get()) {
    match = match_name(*level, name.parts, settings());
    if (!rules_.resolves_missing_columns || !level->exposes_source) break;
  }
  return !match.column && rules_.fallback_names ? match_name(*rules_.fallback_names, name.parts, settings()) : match;
}

ResolvedExpr Resolver::resolve_name(const ast::Name& name) {
  if (name.position && !name.dataframe) {
    if (*name.position < input_.visible.size()) return make_reference(input_.visible[*name.position]);
    throw_error("GROUP_BY_POS_OUT_OF_RANGE", "GROUP BY position {} is not in the input, which has {} columns.",
                name.parts[0], input_.visible.size());
  }
  NameMatch match = find_column(name);
  const bool is_outer = !match.column && context_.outer;
  if (is_outer) match = context_.outer->find_column(name);
  if (!match.column && name.dataframe) {
    if (!settings().get_bool("spark.sql.analyzer.strictDataFrameColumnResolution") && !name.position &&
        is_derived_from(input_, *name.dataframe))
      return resolve_name({name.parts});
    throw_error("CANNOT_RESOLVE_DATAFRAME_COLUMN",
                "The column {} of that DataFrame does not reach this one. To find a column by name, use col(\"{}\").",
                quote_qualified_name(name.parts), name.parts.back());
  }
  if (!match.column) {
    const std::string lower_name = to_ascii_lower(join_strings(name.parts, "."));
    if (lower_name == "current_date" || lower_name == "current_time" || lower_name == "localtime" ||
        lower_name == "current_timestamp")
      return resolve_call({lower_name}, {});
    if (lower_name == "current_user" || lower_name == "user" || lower_name == "session_user")
      return resolve_call({"current_user"}, {});
    if (lower_name == "current_path") return resolve_call({lower_name}, {});
    if (lower_name == "grouping__id") return {resolve_call({"grouping_id"}, {}).value, "grouping_id()", name.parts[0]};
    if (const auto variable = match_parameter_or_variable(name.parts, context_))
      return extract_fields(variable->value, std::span(name.parts).subspan(variable->matched_part_count), settings());
    throw_unresolved_column(name.parts, input_.visible);
  }
  ResolvedExpr result{match.column->column, name.parts[match.matched_part_count - 1], name.parts.back(), match.column};
  if (is_outer) {
    context_.outer->correlated_names_.push_back(match.column->name);
    const std::string& table = match.column->qualifier;
    result.label = fmt::format("outer({}{}{})", table, table.empty() ? "" : ".", match.column->name);
  }
  if (std::ranges::count(lambda_parameters_, match.column) > 0) result.label = "namedlambdavariable()";
  if (rules_.fallback_names && !rules_.preferred_names && std::ranges::count(*rules_.fallback_names, match.column) > 0)
    result.label = "lateralAliasReference(" + result.label + ")";
  return extract_fields(std::move(result), std::span(name.parts).subspan(match.matched_part_count), settings());
}

void Resolver::expand_star(const ast::Star& star, std::vector<ResolvedExpr>& out) {
  const std::size_t first = out.size();
  if (star.dataframe) {
    for (const NamePtr& named : star.dataframe->visible) {
      const NamePtr resolved = resolve_dataframe_column(input_, *star.dataframe, named, false);
      if (!resolved)
        throw_error("CANNOT_RESOLVE_DATAFRAME_COLUMN", "The column {} of that DataFrame does not reach this one.",
                    quote_identifier(named->name));
      out.push_back(make_reference(resolved));
    }
  } else {
    for (const NameList* names : {&input_.hidden, &input_.visible}) {
      for (const NamePtr& named : *names) {
        const bool matches =
            star.qualifier.empty() ? names == &input_.visible : matches_qualifier(*named, star.qualifier, settings());
        if (matches && (names == &input_.visible || !is_metadata_name(named))) out.push_back(make_reference(named));
      }
    }
  }
  if (out.size() == first && !star.qualifier.empty()) {
    const ast::Name name{star.qualifier};
    if (!find_column(name).column && context_.outer) return context_.outer->expand_star(star, out);
    if (!find_column(name).column && !match_parameter_or_variable(name.parts, context_))
      throw_error("CANNOT_RESOLVE_STAR_EXPAND", "Cannot resolve {}.*: there is no such table or struct.",
                  quote_qualified_name(star.qualifier));
    const ExprPtr value = resolve_name(name).value;
    if (value->type != TypeId::Struct || is_user_defined(value->type))
      throw_error("CANNOT_RESOLVE_STAR_EXPAND", "{} is not a struct.", quote_qualified_name(star.qualifier));
    for (std::size_t i = 0; i < value->type.fields().size(); ++i) {
      const StructField& field = value->type.fields()[i];
      out.push_back({.value = make_field_access(value, i), .label = field.name, .metadata = field.metadata});
    }
  }
  if (star.pattern) {
    Regex& pattern = Regex::get_compiled(
        fmt::format("{}^(?:{})$", settings().case_sensitive ? "" : "(?i)", *star.pattern), "colRegex");
    out.erase(std::remove_if(out.begin() + static_cast<std::ptrdiff_t>(first), out.end(),
                             [&](const ResolvedExpr& item) { return !pattern.find(item.name); }),
              out.end());
  }
  if (star.except.empty()) return;
  std::vector<ResolvedExpr> remaining = exclude_columns(std::span(out).subspan(first), star.except, settings());
  out.resize(first);
  out.append_range(std::move(remaining));
}

ResolvedExpr Resolver::resolve_call(const ast::Call& call, const ast::Exprs& args) {
  if (const std::optional<StoreAssignment> assignment = match_store_assignment(call, args)) {
    const ResolvedExpr inner = resolve(assignment->value);
    return {bind_store_assignment(inner.value, assignment->target, assignment->rules, settings()), inner.label};
  }
  if (const auto udf = find_udf(call)) return resolve_udf_call(call.name, udf, args);
  if (const SqlFunctionPtr function = resolve_sql_function(call.name, context_)) {
    check_no_aggregate_clauses(call);
    return resolve_sql_function_call(*function, args);
  }
  if (const auto value = args.empty() ? resolve_current_database_call(call.name, context_) : std::nullopt)
    return *value;
  if (call.name == ast::kNamedArgumentName)
    throw_error("NAMED_PARAMETERS_NOT_SUPPORTED", "This function does not take named arguments.");
  if (has_named_arguments(args)) return resolve_call(call, arrange_built_in_arguments(call.name, args, settings()));
  if (is_aggregate(call.name)) return resolve_aggregate(call, args);
  if (call.name == "grouping" || call.name == "grouping_id") return resolve_grouping(call, args);
  if (is_window_function(call.name))
    throw_error("WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE", "The window function `{}` needs an OVER clause.", call.name);
  if (is_generator({call, {}, 0}))
    throw_error("UNSUPPORTED_GENERATOR.NESTED_IN_EXPRESSIONS", "`{}` must be a whole item of a select list.",
                call.name);
  check_no_aggregate_clauses(call);
  if (is_input_file_function(call.name)) return resolve_file_property(call.name, args);
  if (call.name == "(distributed_sequence_id)" && input_.plan) {
    const ExprPtr index = make_column("row_index", LongType, false);
    pending_nodes_.push_back({plan::NumberRows{index}});
    return {index, "distributed_sequence_id()"};
  }
  if (call.name == "struct" || call.name == ast::kRowConstructorName)
    return make_struct(resolve_all(args), args, call.name == ast::kRowConstructorName);
  Exprs values;
  std::vector<std::string> labels;
  std::vector<std::string> names;
  std::vector<std::string> column_metadata;
  for (const ast::ExprPtr& arg : args) {
    const bool is_lambda = arg->as<ast::Lambda>() != nullptr;
    for (ResolvedExpr& resolved :
         is_lambda ? std::vector{resolve_lambda(*arg, get_lambda_parameters(call.name, values, settings()))}
                   : resolve_all({arg})) {
      values.push_back(std::move(resolved.value));
      labels.push_back(std::move(resolved.label));
      names.push_back(arg->as<ast::Name>() || arg->as<ast::Alias>() ? resolved.name : "");
      column_metadata.push_back(resolved.origin ? std::move(resolved.metadata) : "");
    }
  }
  const bool repeats_first = call.name == "between" || call.name == "in" || call.name == "nullif";
  if (repeats_first && !values.empty() && !is_deterministic(values[0]) && lambda_parameters_.empty() && input_.plan)
    values[0] = materialize_expression(values[0]);
  const ExprPtr value = bind_call(call.name, pad_compared_chars(call.name, values, column_metadata, settings()),
                                  settings(), std::move(names));
  check_time_call_enabled(call.name, values, value->type, settings());
  if (has_collated_value(values)) relabel_collated_literals(call.name, values, labels, settings());
  ResolvedExpr result{value, get_coerced_label(call.name, values, std::move(labels), *value)};
  if (call.name == "." || call.name == "[]") result.metadata = get_field_metadata(*value);
  return result;
}

/// It is computed before the clause's other pending nodes, which may be pipeline breakers.
ResolvedExpr Resolver::resolve_file_property(const std::string& name, const ast::Exprs& args) {
  if (!args.empty() || !input_.plan || !streams_from_scans(input_.plan))
    throw_error("MULTI_SOURCES_UNSUPPORTED_FOR_EXPRESSION",
                "{}() takes no arguments, and must come before any join, aggregate, sort or limit.", name);
  const ExprPtr column = materialize_expression(bind_call(name, {}, settings()));
  std::rotate(pending_nodes_.begin(), pending_nodes_.end() - 1, pending_nodes_.end());
  return {column, name + "()"};
}

ResolvedExpr Resolver::resolve_lambda(const ast::Expr& lambda, const std::vector<StructField>& parameter_fields) {
  const ast::Names& names = lambda.as<ast::Lambda>()->parameters;
  if (names.size() > parameter_fields.size()) {
    throw_error("INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH",
                "The lambda has {} parameters, but the function passes {}.", names.size(), parameter_fields.size());
  }
  Exprs parameters;
  std::string label;
  for (std::size_t i = 0; i < names.size(); ++i) {
    parameters.push_back(make_parameter(names[i], parameter_fields[i].dataType, parameter_fields[i].nullable));
    lambda_parameters_.push_back(make_named_column(names[i], parameters.back()));
    label += ", namedlambdavariable()";
  }
  const ResolvedExpr body = resolve(lambda.args[0]);
  lambda_parameters_.resize(lambda_parameters_.size() - names.size());
  return {make_lambda(std::move(parameters), body.value), "lambdafunction(" + body.label + label + ")"};
}

ResolvedExpr Resolver::resolve_cast(const ast::Cast& cast, const ast::ExprPtr& value) {
  const ResolvedExpr inner = resolve(value);
  // As in Spark, a cast to CHAR or VARCHAR neither pads nor checks the length.
  const DataType type = move_collations_to_type({"", remove_string_constraints(cast.type)}).dataType;
  check_time_type_enabled(type, settings());
  // Spark prints a cast to a nested type as its operand.
  const std::string label = is_nested(type)
                                ? inner.label
                                : fmt::format("{}CAST({} AS {})", cast.is_try ? "TRY_" : "", inner.label, type.sql());
  const bool keeps_name = (value->as<ast::Name>() && !inner.is_variable) || value->as<ast::Alias>();
  return {make_explicit_cast(inner.value, type, settings(), cast.is_try), label, keeps_name ? inner.name : label};
}

ExprPtr Resolver::materialize_expression(const ExprPtr& value) {
  ExprPtr column = make_column("held", value->type, value->nullable);
  pending_nodes_.push_back({plan::Project{{{column, value}}}});
  return column;
}

void Resolver::throw_unsupported_in_clause(std::string_view description) const {
  if (rules_.clause == "WHERE")
    throw_error("INVALID_WHERE_CONDITION", "WHERE cannot contain {}. Use HAVING, or a subquery.", description);
  throw_error("UNSUPPORTED_EXPR_FOR_OPERATOR", "There cannot be {} in {}.", description, rules_.clause);
}

ResolvedExpr resolve_standalone(const ast::ExprPtr& expr, std::string_view clause, const QueryScope& context) {
  const AnalyzedRelation empty_relation{};
  return Resolver(context, empty_relation, {clause}).resolve(expr);
}

bool any_ast_subexpression(const ast::Expr& expr, absl::FunctionRef<bool(const ast::Expr&)> predicate) {
  absl::flat_hash_set<const ast::Expr*> visited;
  std::vector<const ast::Expr*> pending{&expr};
  while (!pending.empty()) {
    const ast::Expr& subexpression = *pending.back();
    pending.pop_back();
    if (predicate(subexpression)) return true;
    for (const ast::ExprPtr& arg : subexpression.args) {
      if (visited.insert(arg.get()).second) pending.push_back(arg.get());
    }
  }
  return false;
}

std::string get_direction_label(const SortKey& key) {
  return fmt::format(" {} NULLS {}", key.ascending ? "ASC" : "DESC", key.nulls_first ? "FIRST" : "LAST");
}

std::optional<std::int32_t> get_ordinal(const ast::Expr& expr) {
  const auto* constant = expr.as<ast::Literal>();
  const bool is_ordinal = constant && constant->value.type == TypeId::Integer && !constant->value.is_null(0);
  return is_ordinal ? std::optional(constant->value.at<std::int32_t>(0)) : std::nullopt;
}

}  // namespace tenon
