#include "tenon/udf.hpp"
#include "api/dataframe_state.hpp"
#include "commands/commands.hpp"
#include "common/errors.hpp"
#include "vector/row_conversion.hpp"
#include "vector/values.hpp"

namespace tenon {

UserDefinedFunction::UserDefinedFunction(std::vector<DataType> parameters, DataType result,
                                         std::function<Value(const Row&)> body) {
  const auto run = [result, body = std::move(body)](const Batch& args) {
    VectorBuilder builder(result, args.row_count);
    for (std::size_t row = 0; row < args.row_count; ++row) {
      try {
        append_boxed_value(builder, body(get_row(args, row)), true, "the result");
      } catch (const std::exception& error) {
        throw_error("FAILED_EXECUTE_UDF", "A user-defined function failed: {}", error.what());
      }
    }
    return builder.finish();
  };
  function_ = std::make_shared<const ast::UserFunction>(std::move(parameters), std::move(result), run);
}

UserDefinedFunction UserDefinedFunction::asNondeterministic() const {
  UserDefinedFunction result = *this;
  result.function_ =
      std::make_shared<const ast::UserFunction>(function_->parameters, function_->result, function_->evaluate, false);
  return result;
}

Column UserDefinedFunction::operator()(const Columns& args) const {
  return Column(ast::make_expr(ast::Call{.name = "UDF", .udf = function_}, to_ast_exprs(args)));
}

UserDefinedFunction UDFRegistration::register_(const std::string& name, UserDefinedFunction function) const {
  execute_command(CreateFunction{.name = name, .function = function.function_}, *session_);
  return function;
}

}  // namespace tenon
