#include <fmt/format.h>

#include "catalog/table_provider.hpp"
#include "common/errors.hpp"
#include "common/spark_version.hpp"
#include "common/user_name.hpp"
#include "functions/evaluate.hpp"
#include "functions/register_functions.hpp"
#include "functions/registry.hpp"
#include "runtime/task_context.hpp"

// Functions that describe the query or the session, and functions that raise errors.
namespace tenon {
namespace {

Binder make_input_file_binder(const DataType& type, Vector (*get_value)(const TaskContext&)) {
  return [=](CallSite& site) {
    const auto evaluate_batch = [get_value](Vectors, std::size_t row_count) {
      return get_value(get_task_context()).slice(0, row_count);
    };
    return site.make_expr(type, {.eager = evaluate_batch, .deterministic = false, .fallible = false});
  };
}

ExprPtr bind_raise(CallSite& site) {
  site.coerce(0, StringType);
  return site.make_row_builder_expr(
      NullType,
      [](Vectors args, std::size_t row, VectorBuilder&) {
        throw_error("USER_RAISED_EXCEPTION", "{}", args[0].is_null(row) ? "null" : args[0].get_string(row));
      },
      false);
}

/// The arguments are a constant error condition and a message.
ExprPtr bind_raise_condition(CallSite& site) {
  const std::string condition(site.get_constant(0, StringType).get_string(0));
  site.coerce(1, StringType);
  return site.make_row_builder_expr(NullType, [condition](Vectors args, std::size_t row, VectorBuilder&) {
    throw_error(condition, "{}", args[1].get_string(row));
  });
}

/// Returns its first argument. The second is evaluated only for its errors.
ExprPtr bind_guarded_value(CallSite& site) {
  const DataType type = site.type(0);
  const bool is_nullable = site.args[0]->nullable;
  const auto evaluate_batch = [](Vectors args, std::size_t) { return args[0]; };
  return site.make_expr(type, {.eager = evaluate_batch, .propagates_nulls = false}, is_nullable);
}

ExprPtr bind_assert(CallSite& site) {
  site.coerce(0, BooleanType);
  const ExprPtr message = site.args.size() > 1
                              ? site.args[1]
                              : make_string_literal(fmt::format("'{}' is not true!", to_string(site.args[0])));
  return site.call("if", {site.args[0], make_null_literal(), site.call("raise_error", {message})});
}

}  // namespace

bool is_input_file_function(std::string_view name) {
  return name == "input_file_name" || name == "input_file_block_start" || name == "input_file_block_length";
}

ExprPtr add_error_hint(const ExprPtr& value, const std::string& hint) {
  const auto evaluate_batch = [hint](const Exprs& args, const Bindings& bindings) {
    try {
      return evaluate(args[0], bindings);
    } catch (const Error& error) {
      throw Error(error.condition(), error.message() + " " + hint, error.parameters());
    }
  };
  return make_call("by_position", value->type, {value}, {.lazy = evaluate_batch, .bind_key = hint});
}

void register_diagnostic_functions(FunctionRegistry& registry) {
  registry.add("typeof", 1, [](CallSite& site) { return make_string_literal(site.type(0).simpleString()); });
  registry.add("raise_error", 1, bind_raise)
      .set_label_format("raise_error(USER_RAISED_EXCEPTION, map(errorMessage, {}))");
  registry.add("(raise)", 2, bind_raise_condition);
  registry.add("(guarded)", 2, bind_guarded_value);
  registry.add("assert_true", 1, bind_assert).set_label_format("assert_true({0}, '{0}' is not true!)");
  registry.add("assert_true", 2, bind_assert);
  registry.add("input_file_name", 0, make_input_file_binder(StringType, [](const TaskContext& task) {
                 return Vector::make_string_scalar(StringType, task.input_file ? task.input_file : "");
               }));
  // A file is one block.
  registry.add("input_file_block_start", 0, make_input_file_binder(LongType, [](const TaskContext& task) {
                 return Vector::make_scalar<std::int64_t>(LongType, task.input_file ? 0 : -1);
               }));
  registry.add("input_file_block_length", 0, make_input_file_binder(LongType, [](const TaskContext& task) {
                 return Vector::make_scalar(LongType,
                                            task.input_file ? static_cast<std::int64_t>(task.input_file_size) : -1);
               }));
  registry.add("current_user session_user user", 0, [](CallSite&) { return make_string_literal(get_user_name()); });
  registry.add("version", 0,
               [](CallSite&) { return make_string_literal(fmt::format("{} {}", kSparkVersion, kSparkRevision)); });
  registry.add("current_path", 0,
               [](CallSite&) { return make_string_literal("system.builtin,system.session,spark_catalog.default"); });
  registry.add_scalar("current_catalog", [] { return std::string_view("spark_catalog"); });
  registry.add_scalar("current_database current_schema", [] { return std::string_view("default"); })
      .set_display_name("current_schema");
}

}  // namespace tenon
