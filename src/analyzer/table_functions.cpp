#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "analyzer/resolver.hpp"
#include "analyzer/table_changes.hpp"
#include "common/errors.hpp"
#include "functions/cast_expressions.hpp"
#include "functions/functions.hpp"
#include "sql/keywords.hpp"
#include "vector/builder.hpp"

// The built-in table functions that cannot appear in a select list.
namespace tenon {
namespace {

/// Returns an array of structs, as long as the longest of `arrays`. A NULL array counts as an empty one.
ExprPtr zip_arrays(Exprs arrays, const Settings& settings) {
  for (ExprPtr& array : arrays) {
    if (array->nullable) array = bind_call("coalesce", {array, bind_call("array", {}, settings)}, settings);
  }
  return bind_call("arrays_zip", std::move(arrays), settings);
}

AnalyzedRelationPtr analyze_unnest(const ast::Exprs& args, bool has_ordinality, const QueryScope& context) {
  const Settings& settings = context.settings;
  const AnalyzedRelationPtr input = analyze_values({}, context);
  Resolver resolver(context, *input, {"UNNEST"});
  Exprs arrays;
  for (const ast::ExprPtr& arg : args) {
    arrays.push_back(resolver.resolve(arg).value);
    if (arrays.back()->type == TypeId::Array) continue;
    throw_error("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "Argument {} of UNNEST must be an array, not \"{}\".",
                arrays.size(), arrays.back()->type.sql());
  }
  const ExprPtr collection = arrays.size() == 1 ? arrays[0] : zip_arrays(arrays, settings);
  const StructField& element_field = collection->type.fields()[0];
  const ExprPtr position = make_column("pos", IntegerType, false);
  const ExprPtr element = make_column("col", element_field.dataType, element_field.nullable);
  PendingNodes nodes = resolver.take_pending_nodes();
  nodes.push_back({plan::Generate{collection, {position, element}}});

  NameList columns;
  const auto add_column = [&](std::string name, const ExprPtr& value) {
    columns.push_back(make_named_column(std::move(name), resolver.materialize_expression(value)));
  };
  if (arrays.size() == 1) {
    columns = make_named_columns({element});
  } else {
    for (std::size_t i = 0; i < arrays.size(); ++i) add_column(fmt::format("col{}", i), make_field_access(element, i));
  }
  if (has_ordinality) {
    const ExprPtr ordinality =
        bind_call("+", {make_implicit_cast(position, LongType, settings), make_long_literal(1)}, settings);
    add_column("ordinality", with_nullability(ordinality, false));
  }
  nodes.append_range(resolver.take_pending_nodes());
  return make_analyzed({apply_pending_nodes(input->plan, std::move(nodes)), std::move(columns)});
}

TableProviderPtr make_keyword_table() {
  VectorBuilder keywords(StringType);
  VectorBuilder reserved_flags(BooleanType);
  for (const std::string_view keyword : absl::StrSplit(sql::kKeywordList, ' ')) {
    keywords.append_string(keyword);
    reserved_flags.append(false);
  }
  return make_memory_table(StructType().add("keyword", StringType, false).add("reserved", BooleanType, false),
                           {Batch{keywords.size(), {keywords.finish(), reserved_flags.finish()}}});
}

}  // namespace

AnalyzedRelationPtr analyze_built_in_table_function(const ast::Expr& call, const QueryScope& context) {
  const auto* function = call.as<ast::Call>();
  if (!function) return nullptr;
  if (AnalyzedRelationPtr changes = analyze_table_changes(call, context)) return changes;
  const bool has_ordinality = function->name == ast::kUnnestWithOrdinalityName;
  if (has_ordinality || function->name == ast::kUnnestName) return analyze_unnest(call.args, has_ordinality, context);
  if (function->name != "sql_keywords") return nullptr;
  if (!call.args.empty())
    throw_error("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "`sql_keywords` takes no arguments, but has {}.",
                call.args.size());
  return make_table_relation(make_keyword_table(), context.settings);
}

}  // namespace tenon
