#include <absl/hash/hash.h>
#include <fmt/format.h>
#include <algorithm>
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "connect/translator.hpp"
#include "connect/types.hpp"
#include "tenon/functions.hpp"

namespace tenon::connect {
namespace {

using Function = proto::CommonInlineUserDefinedFunction;

/// The values of PySpark's PythonEvalType for pandas and Arrow functions that return one value for a group.
constexpr std::array kAggregateEvaluationTypes{202, 217, 252, 254};

bool is_aggregate(const Function& function) {
  return std::ranges::contains(kAggregateEvaluationTypes, function.python_udf().eval_type());
}

DataType get_result_type(const Function& function) {
  if (function.has_python_udf()) return from_proto(function.python_udf().output_type());
  if (!function.has_scalar_scala_udf()) throw_unsupported(function, "function");
  if (function.scalar_scala_udf().aggregate()) throw_unsupported("an Aggregator");
  return from_proto(function.scalar_scala_udf().outputtype());
}

PythonCode get_python_code(const ClientSession& session, const Function& function) {
  return make_python_code(session, function.python_udf().command(), function.python_udf().python_ver());
}

std::string get_python_kind(const Function& function) { return std::to_string(function.python_udf().eval_type()); }

/// `role` is "scalar" or "partitions".
WorkerCall make_java_call(const ClientSession& session, const Function& function, std::string_view role,
                          const StructType& output) {
  const Settings settings = session.state->get_settings();
  const std::string time_zone = settings.time_zone.name();
  return {session.java_workers,
          {.description =
               fmt::format("{}\n{}\n{}\n{}", role, time_zone, settings.get_bool("spark.sql.datetime.java8API.enabled"),
                           join_strings(session.artifacts->get_class_path(), "\n")),
           .code = function.scalar_scala_udf().payload(),
           .output = make_nullable(output),
           .time_zone = time_zone}};
}

WorkerCall make_python_call(const ClientSession& session, const Function& function, const JsonMembers& parameters,
                            const StructType& output) {
  return {session.python_workers,
          get_python_code(session, function)
              .make_function(get_python_kind(function), parameters, output, session.state->get_settings())};
}

void set_worker_call(ast::UserFunction& function, const WorkerCall& call) {
  function.evaluate = [call](const Batch& args) { return call.evaluate_scalar(args); };
  function.serialized_function = call.serialize();
}

/// A registered function runs with the settings and the artifacts that the session has at each call.
decltype(ast::UserFunction::bind) make_python_binder(PythonCode code, std::string kind, StructType output) {
  return [code = std::move(code), kind = std::move(kind), output = std::move(output)](
             ast::UserFunction& function, const ast::Names& keywords, const Settings& settings) {
    WorkerFunction bound = code.make_function(kind, {{"keywords", to_json_string_array(keywords)}}, output, settings);
    function.fingerprint = std::to_string(absl::HashOf(bound.description, bound.code));
    set_worker_call(function, {code.pool, std::move(bound)});
  };
}

StructType to_output_schema(const DataType& result) {
  return result == TypeId::Struct ? StructType(result.fields()) : StructType().add("value", result);
}

/// Passes the columns of `input` to `call` unchanged, in batches.
DataFrame map_batches_with_udf(const DataFrame& input, const StructType& output, const WorkerCall& call,
                               bool is_per_partition = false) {
  return apply_relation(input, ast::MapBatches{input.schema(), output, call, kRowsPerWorkerMessage, call.serialize(),
                                               is_per_partition ? call.get_partition_function() : nullptr});
}

JsonMembers describe_map_input(const StructType& schema, bool is_barrier) {
  std::vector<std::string> metadata;
  for (const StructField& field : schema.fields) metadata.push_back(field.metadata);
  return {{"names", to_json_string_array(schema.fieldNames())},
          {"metadata", to_json_string_array(metadata)},
          {"is_barrier", to_json_boolean(is_barrier)}};
}

void require_python(const Function& function, std::string_view feature) {
  if (!function.has_python_udf()) throw_unsupported(fmt::format("{} from Java or Scala", feature));
}

}  // namespace

PythonCode make_python_code(const ClientSession& session, const std::string& pickled,
                            const std::string& python_version) {
  return {.pool = session.python_workers,
          .get_artifact_directory = [artifacts = session.artifacts] { return artifacts->get_python_directory(); },
          .python_version = python_version,
          .pickled = pickled};
}

std::shared_ptr<const ast::UserFunction> PlanTranslator::translate_udf(const Function& function) {
  if (function.has_java_udf() && session_.artifacts->get_class_path().empty()) {
    throw_error("CANNOT_LOAD_FUNCTION_CLASS",
                "Can not load class {} for the function {}. The session has no jars, and Tenon runs Java functions "
                "only as closures from a JVM client.",
                function.java_udf().class_name(), quote_identifier(function.function_name()));
  }
  ast::UserFunction udf{.result = make_nullable(get_result_type(function)),
                        .deterministic = function.deterministic(),
                        .is_aggregate = is_aggregate(function),
                        .is_python = function.has_python_udf()};
  const StructType output = StructType().add("_0", udf.result);
  if (udf.is_python) {
    udf.bind = make_python_binder(get_python_code(session_, function), get_python_kind(function), output);
  } else {
    set_worker_call(udf, make_java_call(session_, function, "scalar", output));
  }
  for (const proto::DataType& type : function.scalar_scala_udf().inputtypes()) {
    if (!udf.parameters) udf.parameters.emplace();
    // A parameter that is a Row has a type with no fields.
    udf.parameters->push_back(type.has_struct_() ? NullType : from_proto(type));
  }
  return std::make_shared<const ast::UserFunction>(std::move(udf));
}

ast::Exprs PlanTranslator::translate_udf_arguments(const ExpressionMessages& arguments) {
  ast::Exprs args;
  for (const proto::Expression& argument : arguments) {
    const proto::NamedArgumentExpression& named = argument.named_argument_expression();
    args.push_back(
        argument.has_named_argument_expression()
            ? ast::make_call("=>", {ast::make_string_literal(named.key()), translate_expression(named.value())})
            : translate_expression(argument));
  }
  return args;
}

ast::ExprPtr PlanTranslator::translate_udf_call(const Function& function) {
  ast::Exprs args = translate_udf_arguments(function.arguments());
  // A typed filter takes the whole row as one object.
  const auto& types = function.scalar_scala_udf().inputtypes();
  if (args.size() == 1 && args[0]->as<ast::Star>() && types.size() == 1 && types[0].has_struct_())
    args = {ast::make_call("struct", args)};
  return ast::make_expr(ast::Call{.name = function.function_name().empty() ? "UDF" : function.function_name(),
                                  .udf = translate_udf(function)},
                        std::move(args));
}

DataFrame PlanTranslator::translate_map_partitions(const proto::MapPartitions& message, const DataFrame& input) {
  const Function& function = message.func();
  const DataType result = get_result_type(function);
  if (function.has_python_udf()) {
    const StructType output = to_output_schema(result);
    const JsonMembers parameters = describe_map_input(input.schema(), message.is_barrier());
    return map_batches_with_udf(input, output, make_python_call(session_, function, parameters, output), true);
  }

  // Objects are passed as one column.
  const auto& types = function.scalar_scala_udf().inputtypes();
  if (types.size() != 1 || input.columns().empty())
    throw_error("CONNECT_INVALID_PLAN", "A typed map takes one object.");
  const DataFrame objects = input.select(
      types[0].has_struct_() ? struct_("*") : get_columns_by_position(input)[0].cast(from_proto(types[0])));
  const StructType output = make_nullable(StructType().add("value", result));
  const DataFrame mapped =
      map_batches_with_udf(objects, output, make_java_call(session_, function, "partitions", output), true);
  return result == TypeId::Struct ? mapped.select("value.*") : mapped;
}

DataFrame PlanTranslator::translate_group_map(const proto::GroupMap& message, const DataFrame& input) {
  require_python(message.func(), "mapGroups");
  if (message.has_transform_with_state_info()) throw_unsupported("streaming");
  const StructType output = to_output_schema(get_result_type(message.func()));
  return map_batches_with_udf(cogroup_by_key({{input, translate_columns(message.grouping_expressions())}}), output,
                              make_python_call(session_, message.func(), {}, output));
}

DataFrame PlanTranslator::translate_cogroup_map(const proto::CoGroupMap& message, const DataFrame& input) {
  require_python(message.func(), "cogroup");
  if (message.input_grouping_expressions_size() != message.other_grouping_expressions_size()) {
    throw_error("INVALID_COGROUP_KEYS", "requirement failed: Cogroup keys must have same size: {} != {}",
                message.input_grouping_expressions_size(), message.other_grouping_expressions_size());
  }
  const DataFrame other = translate_dataframe(message.other());
  const StructType output = to_output_schema(get_result_type(message.func()));
  return map_batches_with_udf(cogroup_by_key({{input, translate_columns(message.input_grouping_expressions())},
                                              {other, translate_columns(message.other_grouping_expressions())}}),
                              output, make_python_call(session_, message.func(), {}, output));
}

}  // namespace tenon::connect
