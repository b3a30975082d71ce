#pragma once

#include "plan/ast.hpp"
#include "plan/plan.hpp"

namespace tenon {

struct TableFunctionArgument {
  /// Empty for a positional argument.
  std::string name;
  /// For a table, the struct of its columns.
  DataType type;
  bool is_table = false;
  /// One row, if the argument is a constant.
  std::optional<Vector> value{};
};

/// How the rows of a table argument are divided among the instances of a function.
struct TablePartitioning {
  bool is_partitioned() const { return is_single_partition || !keys.empty(); }

  bool is_single_partition = false;
  ast::Exprs keys{};
  ast::Exprs order{};
};

/// A table function for the arguments of one call.
struct BoundTableFunction {
  StructType schema;
  /// What the function requires of its table argument.
  TablePartitioning partitioning{};
  /// Replaces the columns of the table argument, unless it is empty.
  ast::Exprs selected_columns{};
  /// Returns the node without its `args` and `columns`. Its `args` are to be the arguments, and then `key_count`
  /// partition keys, by which the input is sorted.
  std::function<plan::MapBatches(std::size_t key_count)> make_map{};
};

/// A user-defined table function.
class UserTableFunction {
 public:
  virtual ~UserTableFunction() = default;

  /// False if the function takes batches, so that an output row belongs to no particular input row.
  virtual bool supports_lateral_join() const = 0;
  virtual BoundTableFunction bind(const std::vector<TableFunctionArgument>& arguments,
                                  const Settings& settings) const = 0;
};

}  // namespace tenon
