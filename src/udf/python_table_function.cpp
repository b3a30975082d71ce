#include "udf/python_table_function.hpp"

#include <fmt/format.h>

#include "common/strings.hpp"
#include "formats/parquet/spark_schema.hpp"
#include "sql/sql.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

/// PythonEvalType.SQL_ARROW_UDTF.
constexpr int kArrowBatchEvaluationType = 302;
constexpr double kEstimatedFanout = 10;

/// The columns of the one row that python/tenon/worker/table_function_analysis.py returns.
enum AnalysisColumn : std::uint8_t { kCode, kSchema, kIsSinglePartition, kKeys, kOrder, kSelectedColumns };

const StructType& get_analysis_schema() {
  static const StructType kAnalysisSchema = StructType::fromDDL(
      "code binary, schema string, is_single_partition boolean, keys array<struct<text: string>>, "
      "ordering array<struct<text: string, ascending: boolean, nulls_first: boolean>>, "
      "selected_columns array<struct<text: string, alias: string>>");
  return kAnalysisSchema;
}

/// `list` has one array of structs, whose first field is SQL text. `complete` receives each parsed expression, the
/// structs, and its row among them.
template <class Complete>
ast::Exprs parse_expressions(const Vector& list, Complete complete) {
  const Vector& entries = list.child(0);
  const IndexRange range = list.get_child_range(0);
  ast::Exprs expressions;
  for (std::size_t row = range.offset; row < range.offset + range.size; ++row)
    expressions.push_back(complete(sql::parse_expression(entries.child(0).get_string(row)), entries, row));
  return expressions;
}

BoundTableFunction parse_analysis(const std::vector<Vector>& analysis) {
  const auto keep_key = [](ast::ExprPtr key, const Vector&, std::size_t) { return key; };
  const auto add_ordering = [](ast::ExprPtr key, const Vector& entries, std::size_t row) {
    return ast::make_expr(
        ast::Ordering{entries.child(1).at<std::uint8_t>(row) != 0, entries.child(2).at<std::uint8_t>(row) != 0},
        {std::move(key)});
  };
  const auto add_alias = [](ast::ExprPtr value, const Vector& entries, std::size_t row) {
    const std::string alias(entries.child(1).get_string(row));
    return alias.empty() ? value : ast::make_alias(std::move(value), alias);
  };
  return {.schema = StructType(DataType::parse(analysis[kSchema].get_string(0)).fields()),
          .partitioning = {.is_single_partition = analysis[kIsSinglePartition].at<std::uint8_t>(0) != 0,
                           .keys = parse_expressions(analysis[kKeys], keep_key),
                           .order = parse_expressions(analysis[kOrder], add_ordering)},
          .selected_columns = parse_expressions(analysis[kSelectedColumns], add_alias)};
}

std::string format_arguments(const std::vector<TableFunctionArgument>& arguments) {
  std::vector<std::string> elements;
  elements.reserve(arguments.size());
  for (const TableFunctionArgument& argument : arguments) {
    elements.push_back(to_json_object({{"name", to_json_string(argument.name)},
                                       {"is_table", to_json_boolean(argument.is_table)},
                                       {"is_constant", to_json_boolean(argument.value.has_value())}}));
  }
  return to_json_array(elements);
}

class PythonTableFunction final : public UserTableFunction {
 public:
  PythonTableFunction(std::string name, PythonCode code, int evaluation_type, std::optional<StructType> schema)
      : name_(std::move(name)), code_(std::move(code)), evaluation_type_(evaluation_type), schema_(std::move(schema)) {}

  bool supports_lateral_join() const override { return evaluation_type_ != kArrowBatchEvaluationType; }

  BoundTableFunction bind(const std::vector<TableFunctionArgument>& arguments,
                          const Settings& settings) const override {
    JsonMembers parameters{{"name", to_json_string(name_)}, {"arguments", format_arguments(arguments)}};
    BoundTableFunction bound{schema_.value_or(StructType())};
    PythonCode code = code_;
    if (!schema_) {
      const Batch analysis = analyze(arguments, parameters, settings);
      bound = parse_analysis(analysis.columns);
      code = code_.with_pickled(analysis.columns[kCode].get_string(0));
    }
    parameters["is_analyzed"] = to_json_boolean(!schema_);
    parameters["schema"] = to_spark_schema_json(DataType::structOf(bound.schema.fields));
    WorkerFunction function = code.make_function(std::to_string(evaluation_type_), parameters, bound.schema, settings);
    bound.make_map = [pool = code_.pool, function, argument_count = arguments.size()](std::size_t key_count) {
      return WorkerCall(pool, make_generator(function, {argument_count, key_count, kEstimatedFanout})).make_map();
    };
    return bound;
  }

 private:
  Batch analyze(const std::vector<TableFunctionArgument>& arguments, const JsonMembers& parameters,
                const Settings& settings) const {
    Batch row{1};
    for (const TableFunctionArgument& argument : arguments)
      row.columns.push_back(argument.value ? *argument.value : Vector::make_null(argument.type, 1));
    return code_.run_function(code_.make_function("analyze", parameters, get_analysis_schema(), settings), row,
                              "TABLE_VALUED_FUNCTION_FAILED_TO_ANALYZE_IN_PYTHON",
                              fmt::format("The method `analyze` of {} failed", quote_identifier(name_)));
  }

  std::string name_;
  PythonCode code_;
  int evaluation_type_;
  std::optional<StructType> schema_;
};

}  // namespace

std::shared_ptr<const UserTableFunction> make_python_table_function(std::string name, PythonCode code,
                                                                    int evaluation_type,
                                                                    std::optional<StructType> schema) {
  return std::make_shared<const PythonTableFunction>(std::move(name), std::move(code), evaluation_type,
                                                     std::move(schema));
}

}  // namespace tenon
