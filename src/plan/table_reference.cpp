#include "plan/table_reference.hpp"

#include "common/errors.hpp"

namespace tenon::ast {
namespace {

/// Its arguments are the name, then a key and a value for each option, and last the timestamp if there is one.
constexpr const char* kTableReferenceName = "(table)";

}  // namespace

RelationPtr make_table_reference(const TableReference& reference) {
  if (reference.options.empty() && !reference.timestamp) return make_relation(TableName{reference.parts});
  Exprs args{make_expr(Name{reference.parts})};
  for (const auto& [key, value] : reference.options) {
    args.push_back(make_string_literal(key));
    args.push_back(make_string_literal(value));
  }
  if (reference.timestamp) args.push_back(reference.timestamp);
  return make_relation(TableFunction{make_call(kTableReferenceName, std::move(args))});
}

std::optional<TableReference> match_table_reference(const Relation& relation) {
  if (const auto* table = relation.as<TableName>()) return TableReference{table->parts};
  const auto* function = relation.as<TableFunction>();
  const auto* call = function ? function->call->as<Call>() : nullptr;
  if (!call || call->name != kTableReferenceName) return std::nullopt;
  // A user can spell the function's name in backquotes, and give it any arguments.
  const Exprs& args = function->call->args;
  if (args.empty() || !args[0]->as<Name>()) return std::nullopt;
  TableReference reference{args[0]->as<Name>()->parts};
  const auto is_string = [](const Literal* literal) {
    return literal && literal->value.type == TypeId::String && !literal->value.is_null(0);
  };
  for (std::size_t i = 1; i + 1 < args.size(); i += 2) {
    const auto* key = args[i]->as<Literal>();
    const auto* value = args[i + 1]->as<Literal>();
    if (!is_string(key) || !is_string(value)) return std::nullopt;
    reference.options.emplace(key->value.get_string(0), value->value.get_string(0));
  }
  if (args.size() % 2 == 0) reference.timestamp = args.back();
  return reference;
}

void check_no_time_travel(const Options& options, const std::string& quoted_name) {
  if (!options.get_string(kVersionAsOfOption) && !options.get_string(kTimestampAsOfOption)) return;
  throw_error("UNSUPPORTED_FEATURE.TIME_TRAVEL", "{} has no earlier versions. Time travel needs a Delta table.",
              quoted_name);
}

}  // namespace tenon::ast
