#include <fmt/format.h>

#include "formats/json/json_table.hpp"
#include "functions/register_functions.hpp"
#include "functions/registry.hpp"

// The parser rewrites JSON_TABLE as casts of the columns of inline("(json_table)"(...)).
namespace tenon {
namespace {

// The arguments are the text, the row path and whether an error is raised. Each column then has its path, and whether
// it tests existence.
constexpr std::size_t kRowPathArg = 1;
constexpr std::size_t kThrowsArg = 2;
constexpr std::size_t kFirstColumnArg = 3;

std::vector<JsonPathStep> parse_constant_path(const Vector& path) {
  return parse_json_path(path.get_string(0)).value();
}

Vector evaluate_json_table(Vectors args, const DataType& type) {
  std::vector<JsonTableColumn> columns;
  for (std::size_t i = kFirstColumnArg; i < args.size(); i += 2)
    columns.push_back({.path = parse_constant_path(args[i]), .tests_existence = args[i + 1].at<bool>(0)});
  JsonTableReader reader(parse_constant_path(args[kRowPathArg]), std::move(columns));
  const Vector& texts = args[0];
  VectorBuilder out(type, texts.size);
  for (std::size_t row = 0; row < texts.size; ++row) {
    const std::string_view text = texts.is_null(row) ? "" : texts.get_string(row);
    if (!reader.read_rows(text, out.child(0)) && args[kThrowsArg].at<bool>(0)) {
      throw_error("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION",
                  "The input '{}' of JSON_TABLE is not JSON, or has no array for the row path '{}'.",
                  texts.is_null(row) ? "NULL" : truncate_for_message(text), args[kRowPathArg].get_string(0));
    }
    out.finish_nested_value();
  }
  return out.finish();
}

void check_path(CallSite& site, std::size_t index) {
  const Vector text = site.get_constant(index, StringType);
  std::optional<std::vector<JsonPathStep>> path = parse_json_path(text.get_string(0));
  if (path && !path->empty() && index == kRowPathArg) path->pop_back();
  if (path && !std::ranges::contains(*path, JsonPathStep::Kind::AllElements, &JsonPathStep::kind)) return;
  throw_error(
      "DATATYPE_MISMATCH.INVALID_JSON_TABLE_PATH",
      "'{}' is not a valid path for JSON_TABLE. A path is `$` followed by any of `.key`, `['key']` and `[0]`, and "
      "the row path may end with `[*]`.",
      truncate_for_message(text.get_string(0)));
}

/// Returns an array of structs. Their fields are c0, c1 and so on, and `ordinal`.
ExprPtr bind_json_table(CallSite& site) {
  site.coerce(0, StringType);
  check_path(site, kRowPathArg);
  site.get_constant(kThrowsArg, BooleanType);
  if ((site.args.size() - kFirstColumnArg) % 2 != 0) site.throw_type_mismatch(site.args.size() - 1, "BOOLEAN");
  StructType row;
  for (std::size_t i = kFirstColumnArg; i < site.args.size(); i += 2) {
    check_path(site, i);
    row.add(fmt::format("c{}", row.fields.size()),
            site.get_constant(i + 1, BooleanType).at<bool>(0) ? BooleanType : StringType);
  }
  row.add("ordinal", LongType, false);
  const DataType type = DataType::array(DataType::structOf(row.fields), false);
  return site.make_expr(type, {.eager = [type](Vectors args, std::size_t) { return evaluate_json_table(args, type); },
                               .propagates_nulls = false});
}

}  // namespace

void register_json_table_function(FunctionRegistry& registry) {
  registry.add("(json_table)", {kFirstColumnArg, Arity::kUnbounded}, bind_json_table);
}

}  // namespace tenon
