#include "common/errors.hpp"
#include "common/strings.hpp"
#include "connect/translator.hpp"
#include "connect/types.hpp"
#include "udf/python_table_function.hpp"

namespace tenon::connect {

std::shared_ptr<const UserTableFunction> PlanTranslator::translate_udtf(
    const proto::CommonInlineUserDefinedTableFunction& function) const {
  if (!function.has_python_udtf()) throw_unsupported(function, "function");
  const proto::PythonUDTF& udtf = function.python_udtf();
  std::optional<StructType> schema;
  if (udtf.has_return_type()) {
    const DataType type = from_proto(udtf.return_type());
    if (type != TypeId::Struct) {
      throw_error("CONNECT_INVALID_PLAN.INVALID_PYTHON_UDTF_RETURN_TYPE",
                  "Invalid return type \"{}\" of the table function {}. It must be a struct.", type.sql(),
                  quote_identifier(function.function_name()));
    }
    schema = StructType(type.fields());
  }
  return make_python_table_function(function.function_name(),
                                    make_python_code(session_, udtf.command(), udtf.python_ver()), udtf.eval_type(),
                                    std::move(schema));
}

ast::RelationPtr PlanTranslator::translate_udtf_call(const proto::CommonInlineUserDefinedTableFunction& function) {
  return ast::make_relation(
      ast::TableFunction{ast::make_call(function.function_name(), translate_udf_arguments(function.arguments())),
                         translate_udtf(function)});
}

ast::ExprPtr PlanTranslator::translate_table_argument(const proto::SubqueryExpression::TableArgOptions& options,
                                                      const proto::Relation& table) {
  // The table is translated first, since the keys may refer to it by plan id.
  ast::Subquery argument{ast::Subquery::Kind::Table, translate_subquery_relation(table),
                         options.with_single_partition()};
  ast::Exprs keys = translate_expressions(options.partition_spec());
  for (const auto& order : options.order_spec()) keys.push_back(translate_sort_order(order));
  return ast::make_expr(std::move(argument), std::move(keys));
}

}  // namespace tenon::connect
