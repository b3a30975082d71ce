#pragma once

#include <optional>
#include <variant>

#include "catalog/table_provider.hpp"
#include "catalog/write_spec.hpp"
#include "plan/aggregate_function.hpp"
#include "plan/expr.hpp"
#include "plan/join_type.hpp"
#include "plan/partition_function.hpp"
#include "plan/repartition_kind.hpp"

// Logical plans. A node outputs an unordered set of columns, and no node drops or renames any. Order and names belong
// to the Query at the root, and execution computes only the referenced columns.
namespace tenon {

struct SortKey {
  ExprPtr value{};
  bool ascending = true;
  bool nulls_first = true;
};

namespace plan {

struct Scan {
  TableProviderPtr table;
  /// One for each field of the table.
  Exprs columns;
};

struct Filter {
  /// Conjuncts, tested in this order.
  Exprs conditions;
};

struct Assignment {
  ExprPtr column;
  ExprPtr value;
};

/// Adds columns. Each assignment may reference the earlier ones.
struct Project {
  std::vector<Assignment> assignments;
};

/// Makes a left join keep only each row's closest match.
struct AsOf {
  ExprPtr left_time;
  ExprPtr right_time;
  AsOfDirection direction;
  bool allows_equal;
  /// Conjuncts that the closest match must meet, or the row has none.
  Exprs tolerance{};
};

/// Makes a left join keep, for each left row, the `match_count` matches that rank first, in rank order.
struct Nearest {
  /// Evaluated for each pair. A pair for which it is NULL does not match.
  ExprPtr ranking;
  /// True if the largest value ranks first.
  bool is_similarity = false;
  std::size_t match_count = 1;
};

/// Describes a join as it appears in the user's query.
struct JoinOrigin {
  /// Preserved by copies of the plan.
  std::uint64_t id = 0;
  std::string left_name{};
  std::string right_name{};
  /// An inner as-of join is a left join and a filter.
  JoinType type = JoinType::Inner;
  std::vector<std::string> contracts{};
  /// The output has the row order of the left input.
  bool preserves_order = false;
};

struct Join {
  /// Whether a pair's presence in the output depends on the other right rows.
  bool ranks_matches() const { return as_of || nearest; }

  JoinType type = JoinType::Inner;
  /// Conjuncts.
  Exprs conditions{};
  ExprPtr mark{};
  /// The right input refers to columns of the left one.
  bool is_correlated = false;
  std::optional<AsOf> as_of{};
  /// Absent for the joins that subqueries and set operations become.
  std::optional<JoinOrigin> origin{};
  std::optional<Nearest> nearest{};
};

struct Aggregation {
  ExprPtr column;
  AggregateFunction function;
  bool distinct = false;
  ExprPtr filter{};
  /// The column of partial states, which the partial aggregate passes to the final one.
  ExprPtr state{};
};

/// Outputs its keys, which are columns of its input, and its aggregations.
struct Aggregate {
  enum class Mode : std::uint8_t { Complete, Partial, Final };

  Exprs keys;
  std::vector<Aggregation> aggregations{};
  Mode mode = Mode::Complete;
};

/// Stable.
struct Sort {
  std::vector<SortKey> keys;
  /// False for a sort within each partition, which resolve_partitions replaces.
  bool is_global = true;
};

struct Limit {
  std::optional<std::size_t> count;
  std::size_t offset = 0;
};

struct Union {
  Exprs columns;
  /// For each input, the value of each column.
  std::vector<Exprs> sources;
};

/// Emits each row once for each projection, with that projection's values in `columns`.
struct Expand {
  Exprs columns;
  std::vector<Exprs> projections;
};

/// Repeats each row once for each entry of an array or map.
struct Generate {
  ExprPtr collection;
  /// The position, then the element or the key and the value.
  Exprs columns;
  /// A row with no entries is emitted once, with NULLs.
  bool outer = false;
};

struct FrameBound {
  enum class Kind : std::uint8_t { Unbounded, CurrentRow, Offset };
  Kind kind = Kind::Unbounded;
  /// In a ROWS frame, the distance from the current row.
  std::int64_t row_offset = 0;
  /// In a RANGE frame, the value of the order key at the bound, and the order key in the same type.
  ExprPtr value{};
  ExprPtr key{};
};

struct WindowCall {
  enum class Kind : std::uint8_t {
    RowNumber,
    Rank,
    DenseRank,
    PercentRank,
    CumeDist,
    Ntile,
    LeadLag,
    NthValue,
    Aggregate
  };

  ExprPtr column;
  Kind kind;
  /// Only Kind::Aggregate has an accumulator. The arguments of LeadLag are the value and the default.
  AggregateFunction function;
  /// The bucket count of Ntile, the offset of LeadLag, or the position of NthValue, which counts from the end if
  /// negative.
  std::int64_t parameter = 0;
  bool ignore_nulls = false;
  bool is_row_frame = true;
  FrameBound start{};
  FrameBound end{};
  /// An aggregate sees only the rows of its frame for which this is true.
  ExprPtr filter{};
};

struct Window {
  Exprs partition_keys;
  std::vector<SortKey> order;
  std::vector<WindowCall> calls;
};

/// A user-defined function that maps a batch of `args` to any number of rows of `columns`.
struct MapBatches {
  Exprs args;
  Exprs columns;
  std::function<Batch(const Batch&)> function;
  /// For a function with a high cost for each call: batches are concatenated until they have this many rows.
  std::size_t min_batch_row_count = 0;
  /// Lets another process recreate `function`. Empty if it is not serializable.
  std::string serialized_function{};
  /// Set if the function can observe which rows one call gets, as in mapInPandas. It is the same code as `function`.
  PartitionFunction partition_function{};
  /// Each morsel is a partition. It gets exactly one call, even if it is empty.
  bool is_per_partition = false;
};

/// A call such as repartition() or coalesce(). resolve_partitions replaces it before any other rule runs.
struct Repartition {
  RepartitionKind kind;
  /// Nullopt to choose it from the size of the input.
  std::optional<std::size_t> count{};
  std::vector<SortKey> keys{};
};

/// Adds a BIGINT column that counts the rows in their order.
struct NumberRows {
  ExprPtr column;
  std::int64_t first_index = 0;
};

/// Emits one morsel for each partition id from `first_partition` up to `end_partition`, numbered by that id.
struct SplitPartitions {
  /// Null if all rows are in one partition.
  ExprPtr partition_id;
  /// Sorts each partition. Rows that tie keep their order.
  std::vector<SortKey> order{};
  std::size_t first_partition = 0;
  std::size_t end_partition = 1;
};

/// Writes its input to `table`, and commits. It is the root of its plan, and outputs no columns and no rows.
struct Write {
  TableProviderPtr table;
  WriteSpec spec;
  /// One for each field of `spec.schema`, and then the partition id if `spec.has_partition_ids`.
  Exprs columns;
  /// The table writes each Spark partition separately. resolve_partitions then adds the partition id, if there is one.
  bool observes_partitions = false;
};

}  // namespace plan

class CacheSlot;
struct Plan;
using PlanPtr = std::shared_ptr<const Plan>;

struct Plan {
  using Node = std::variant<plan::Scan, plan::Filter, plan::Project, plan::Join, plan::Aggregate, plan::Sort,
                            plan::Limit, plan::Union, plan::Expand, plan::Generate, plan::Window, plan::MapBatches,
                            plan::Repartition, plan::NumberRows, plan::SplitPartitions, plan::Write>;

  template <class T>
  const T* as() const {
    return std::get_if<T>(&node);
  }
  const PlanPtr& input() const { return inputs[0]; }
  const PlanPtr& left() const { return inputs[0]; }
  const PlanPtr& right() const { return inputs[1]; }

  Node node;
  std::vector<PlanPtr> inputs;
  std::size_t depth;
  /// Set by make_plan, and preserved by copy_with_new_ids.
  std::shared_ptr<CacheSlot> cache_slot{};
};

/// A plan with its ordered, named output columns.
struct Query {
  PlanPtr plan;
  Exprs columns;
  StructType schema;
  bool is_optimized = false;
};

/// A table of WITH RECURSIVE: the rows of `anchor`, then the rows of `step` over the previous level until a level is
/// empty.
struct Recursion {
  Query anchor;
  Query step;
  /// The table that `step` scans. It is replaced by the rows of the previous level.
  TableProviderPtr placeholder;
  int max_recursion_depth;
};

/// The maximum depth of a plan or an expression. It keeps every recursion, destructors included, within a thread's
/// stack.
inline constexpr std::size_t kMaxDepth = 5000;
void check_depth(std::size_t depth);

PlanPtr make_plan(Plan::Node node, std::vector<PlanPtr> inputs = {});
PlanPtr with_inputs(const PlanPtr& plan, std::vector<PlanPtr> inputs);
PlanPtr make_scan_plan(TableProviderPtr table);
/// These two return `input` if the list is empty.
PlanPtr make_filter_plan(PlanPtr input, const Exprs& conditions);
PlanPtr make_project_plan(PlanPtr input, std::vector<plan::Assignment> assignments);

using ExprVisitor = absl::FunctionRef<void(ExprPtr&)>;
/// Calls `visit_used` for each expression that `node` evaluates, and `visit_defined` for each column that it defines.
void visit_exprs(Plan::Node& node, ExprVisitor visit_used, ExprVisitor visit_defined);
Exprs get_used_exprs(const Plan& plan);
Exprs get_defined_columns(const Plan& plan);
PlanPtr map_exprs(const PlanPtr& plan, absl::FunctionRef<ExprPtr(const ExprPtr&)> transform);
PlanPtr map_inputs(const PlanPtr& plan, absl::FunctionRef<PlanPtr(const PlanPtr&)> transform);
PlanPtr transform_up(const PlanPtr& plan, absl::FunctionRef<PlanPtr(const PlanPtr&)> rule);

Exprs get_output_columns(const PlanPtr& plan);
ColumnSet get_output_ids(const PlanPtr& plan);
ColumnSet with_references(ColumnSet columns, const Exprs& exprs);
/// Whether every expression in it is deterministic.
bool is_repeatable(const PlanPtr& plan);
/// The result is sorted and has no duplicates.
std::vector<std::string> list_input_files(const PlanPtr& plan);
/// Returns the columns that `plan` references but does not define: its references to an outer query.
Exprs get_outer_references(const PlanPtr& plan);

/// Returns a copy whose columns have new ids, so that one query can contain both. `new_columns` receives the mapping.
PlanPtr copy_with_new_ids(const PlanPtr& plan, Substitution& new_columns);

std::string to_string(const std::vector<SortKey>& keys);
std::string describe(const Plan::Node& node);
/// Returns the text that follows the join type in EXPLAIN.
std::string describe_conditions(const plan::Join& join);

}  // namespace tenon
