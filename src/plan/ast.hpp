#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "catalog/table_provider.hpp"
#include "plan/join_type.hpp"
#include "plan/partition_function.hpp"
#include "plan/repartition_kind.hpp"

// Unresolved syntax trees, built by the SQL parser or the DataFrame API.
namespace tenon {

class UserTableFunction;
struct AnalyzedRelation;
using AnalyzedRelationPtr = std::shared_ptr<const AnalyzedRelation>;

namespace ast {

struct Expr;
struct Relation;
using ExprPtr = std::shared_ptr<const Expr>;
using Exprs = std::vector<ExprPtr>;
using RelationPtr = std::shared_ptr<const Relation>;
using Names = std::vector<std::string>;

struct Literal {
  Vector value;
  /// A timestamp literal without a time zone. It is interpreted in the session's time zone.
  bool is_local_time = false;
};

struct Name {
  Names parts;
  /// For df["name"]: the DataFrame that the column was taken from.
  AnalyzedRelationPtr dataframe{};
  /// The column index in `dataframe`, or else in the input. It overrides `parts`, which may be ambiguous.
  std::optional<std::size_t> position{};
};

struct Star {
  Names qualifier{};
  Exprs except{};
  AnalyzedRelationPtr dataframe{};
  /// Selects only the columns whose entire name matches this regular expression.
  std::optional<std::string> pattern{};
};

/// A user-defined function.
struct UserFunction {
  /// The arguments are cast to these types, except for NullType. Nullopt accepts any arguments.
  std::optional<std::vector<DataType>> parameters;
  DataType result;
  std::function<Vector(const Batch& args)> evaluate;
  bool deterministic = true;
  /// If true, `evaluate` receives one argument: for each group, an array of structs of the arguments.
  bool is_aggregate = false;
  bool is_python = false;
  /// The registered name, which appears in generated column names.
  std::string name{};
  /// Lets another process recreate `evaluate`. Empty if the function is not serializable.
  std::string serialized_function{};
  /// Equal for functions with the same code. Empty if only this object identifies the function.
  std::string fingerprint{};
  /// If set, completes a copy of this function for one call. `keywords` are the names of the last arguments.
  std::function<void(UserFunction& function, const Names& keywords, const Settings& settings)> bind{};
};

/// A function or an operator.
struct Call {
  std::string name;
  bool distinct = false;
  bool ignore_nulls = false;
  ExprPtr filter{};
  /// WITHIN GROUP (ORDER BY ...).
  Exprs order{};
  /// If set, overrides the built-in function `name`.
  std::shared_ptr<const UserFunction> udf{};
};

/// The function name of the row constructor `(a, b)`.
inline constexpr const char* kRowConstructorName = "(row)";

/// The function name of `name => value`. Its arguments are the name, as a string literal, and the value.
inline constexpr const char* kNamedArgumentName = "=>";
/// The function names of UNNEST in a FROM clause.
inline constexpr const char* kUnnestName = "(unnest)";
inline constexpr const char* kUnnestWithOrdinalityName = "(unnest with ordinality)";

struct Cast {
  DataType type;
  bool is_try = false;
};

/// Has several names only for the columns of a generator.
struct Alias {
  Names names;
  std::optional<std::string> metadata{};
};

struct Ordering {
  bool ascending = true;
  bool nulls_first = true;
};

struct Lambda {
  Names parameters;
};

/// For Kind::In, the arguments are the values on the left of IN. For Kind::Table, the argument of a table function,
/// they are the partition keys, and then the sort keys, each of which is an Ordering.
struct Subquery {
  enum class Kind : std::uint8_t { Scalar, Exists, In, Table };
  Kind kind;
  RelationPtr query{};
  /// WITH SINGLE PARTITION, for Kind::Table.
  bool is_single_partition = false;
};

struct FrameBound {
  enum class Kind : std::uint8_t { UnboundedPreceding, Preceding, CurrentRow, Following, UnboundedFollowing };
  Kind kind;
  ExprPtr offset{};
};

struct Frame {
  bool is_row_frame;
  FrameBound start;
  FrameBound end;
};

/// Its argument is the function call.
struct Over {
  /// A window of the WINDOW clause.
  std::string name{};
  Exprs partition{};
  Exprs order{};
  std::optional<Frame> frame{};
};

struct Expr {
  using Node = std::variant<Literal, Name, Star, Call, Cast, Alias, Ordering, Lambda, Subquery, Over>;

  template <class T>
  const T* as() const {
    return std::get_if<T>(&node);
  }

  Node node;
  Exprs args;
  std::size_t depth;
};

ExprPtr make_expr(Expr::Node node, Exprs args = {});
ExprPtr make_call(std::string name, Exprs args);
ExprPtr make_literal(const Vector& value);
ExprPtr make_string_literal(std::string_view value);
ExprPtr make_int_literal(std::int32_t value);
/// Dots in `name` are not treated as qualifiers.
ExprPtr make_column_name(std::string name);
ExprPtr make_alias(ExprPtr value, std::string name);
/// Creates an AND or an OR, according to `name`. A chain of the same operator is flattened.
ExprPtr make_conjunction(const std::string& name, ExprPtr left, ExprPtr right);

/// A table of a WITH clause, or else the parts of a TableIdentifier.
struct TableName {
  Names parts;
};

struct Source {
  TableProviderPtr table;
};

/// A DataFrame.
struct Resolved {
  AnalyzedRelationPtr analyzed;
};

/// Empty `rows` means one row without columns, which is the input of a SELECT without FROM.
struct Values {
  std::vector<Exprs> rows{};
};

struct TableFunction {
  ExprPtr call;
  /// If set, overrides the function that `call` names.
  std::shared_ptr<const UserTableFunction> udtf{};
};

struct SubqueryAlias {
  /// May be empty.
  std::string name;
  std::optional<Names> columns{};
};

struct GroupBy {
  Exprs keys{};
  /// ROLLUP, CUBE and GROUPING SETS, expanded to indices into `keys`.
  std::optional<std::vector<std::vector<std::size_t>>> sets{};
  bool all = false;
};

struct Select {
  Exprs items;
  bool distinct = false;
  std::optional<GroupBy> group_by{};
  ExprPtr having{};
  std::vector<std::pair<std::string, Over>> windows{};
  Exprs order_by{};
  /// The keys come first in the result, as in groupBy().agg().
  bool keys_first = false;
  /// False if `order_by` is from SORT BY.
  bool is_global_order = true;
  ExprPtr qualify{};
};

struct Filter {
  ExprPtr condition;
};

struct Sort {
  Exprs keys;
  /// False for SORT BY and sortWithinPartitions.
  bool is_global = true;
};

struct Repartition {
  RepartitionKind kind;
  std::optional<std::int64_t> count{};
  Exprs keys{};
};

struct Limit {
  ExprPtr count{};
  ExprPtr offset{};
};

struct AsOf {
  /// Null to take them from the first inequality of the join's condition.
  ExprPtr left_time{};
  ExprPtr right_time{};
  AsOfDirection direction = AsOfDirection::Backward;
  bool allows_equal = true;
  ExprPtr tolerance{};
  /// The times are the operands of MATCH_CONDITION, in their written order. Either may belong to either side.
  bool is_match_condition = false;
};

/// NEAREST `match_count` BY DISTANCE or SIMILARITY `ranking`.
struct Nearest {
  ExprPtr ranking;
  bool is_similarity = false;
  std::size_t match_count = 1;
};

struct Join {
  JoinType type = JoinType::Inner;
  ExprPtr condition{};
  Names using_columns{};
  bool natural = false;
  bool lateral = false;
  std::optional<AsOf> as_of{};
  bool preserves_order = false;
  Names contracts{};
  std::optional<Nearest> nearest{};
};

/// The columns of two projections of one relation, side by side.
struct Zip {};

/// The hint `expect` on a DataFrame.
struct Expect {
  Names contracts;
};

struct SetOperation {
  enum class Kind : std::uint8_t { Union, Intersect, Except };
  Kind kind = Kind::Union;
  bool all = true;
  bool by_name = false;
  bool allow_missing_columns = false;
};

struct CommonTableExpression {
  std::string name;
  std::optional<Names> columns;
  RelationPtr query;
  /// MAX RECURSION LEVEL, which overrides spark.sql.cteRecursionLevelLimit.
  std::optional<int> max_recursion_depth{};
};

struct With {
  std::vector<CommonTableExpression> tables;
  bool recursive = false;
};

/// Each item is an Alias. It replaces the columns of the same name, or is appended if there are none.
struct WithColumns {
  Exprs items;
  /// For the pipe operator SET: it is an error if there are none.
  bool requires_existing = false;
};

struct Rename {
  std::vector<std::pair<std::string, std::string>> renames;
};

struct Drop {
  Names names{};
  Exprs columns{};
};

/// Keeps one row for each value of the named columns, or of all columns.
struct Deduplicate {
  Names names{};
};

struct LateralView {
  ExprPtr generator;
  bool outer;
  std::string name;
  Names columns;
};

struct Pivot {
  /// Absent in SQL, where it is every column that is not otherwise used.
  std::optional<Exprs> keys;
  Exprs columns;
  Exprs values;
  Exprs aggregates;
};

struct Unpivot {
  /// Absent for every column that is not a value.
  std::optional<Exprs> ids;
  /// One entry for each output row of an input row: its label, which may be empty, and its values. If empty, each
  /// column that is not an id is one entry.
  std::vector<std::pair<std::string, Exprs>> groups;
  std::string label_column;
  Names value_columns;
  bool keep_nulls = true;
};

struct MapBatches {
  /// The input's columns are up-cast to these types.
  StructType input;
  StructType output;
  std::function<Batch(const Batch&)> function;
  std::size_t min_batch_row_count = 0;
  std::string serialized_function{};
  PartitionFunction partition_function{};
};

struct Relation {
  using Node = std::variant<TableName, Source, Resolved, Values, TableFunction, SubqueryAlias, Select, Filter, Sort,
                            Limit, Join, SetOperation, With, WithColumns, Rename, Drop, Deduplicate, LateralView, Pivot,
                            Unpivot, MapBatches, Expect, Repartition, Zip>;

  template <class T>
  const T* as() const {
    return std::get_if<T>(&node);
  }

  Node node;
  std::vector<RelationPtr> inputs;
  std::size_t depth;
};

RelationPtr make_relation(Relation::Node node, std::vector<RelationPtr> inputs = {});

}  // namespace ast
}  // namespace tenon
