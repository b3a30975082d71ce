#pragma once

#include <functional>

#include <optional>
#include "tenon/column.hpp"
#include "tenon/report.hpp"

struct ArrowArrayStream;

namespace tenon {

class DataFrameNaFunctions;
class DataFrameStatFunctions;
class DataFrameWriter;
class DataFrameWriterV2;
class GroupedData;
class MergeIntoWriter;
template <class T>
class Dataset;

/// A parameter that takes one name, or several in braces or in a vector.
struct Names {
  Names() = default;
  Names(const char* name) : names{name} {}
  /// A std::string or a std::filesystem::path.
  template <std::convertible_to<std::string> T>
    requires std::is_class_v<T>
  Names(const T& name) : names{name} {}
  Names(std::initializer_list<std::string> values) : names(values) {}
  Names(std::vector<std::string> values) : names(std::move(values)) {}

  std::vector<std::string> names;
};

template <class... T>
concept Strings = (std::is_convertible_v<T, std::string> && ...);

struct AsOfOptions {
  /// Columns of both sides that must be equal. Each appears once in the result, before the other columns.
  Names by{};
  /// Or any other condition, which is applied before the closest row is chosen.
  std::optional<Column> on{};
  /// "inner" or "left".
  std::string how = "inner";
  /// "backward" takes the latest right row that is not after the left one, "forward" the earliest that is not before
  /// it, and "nearest" the closer of those.
  std::string direction = "backward";
  /// The maximum distance, as a constant.
  std::optional<Column> tolerance{};
  bool allowExactMatches = true;
};

/// A lazy, immutable table, with the methods of Spark's. Names and types are checked at once; rows are computed only by
/// count, collect, show, write and the like. Copies are cheap and may be used from several threads.
class DataFrame {
 public:
  struct State;
  /// Internal. Programs get DataFrames from a SparkSession.
  explicit DataFrame(std::shared_ptr<State> state) : state_(std::move(state)) {}
  const std::shared_ptr<State>& state() const { return state_; }

  StructType schema() const;
  std::vector<std::string> columns() const { return schema().fieldNames(); }
  /// This DataFrame's column, which stays distinct from others of its name after a join.
  Column col(std::string_view name) const;
  Column operator[](std::string_view name) const { return col(name); }
  /// The hidden column `_metadata` of files, even if a data column has that name.
  Column metadataColumn(std::string_view name) const;

  DataFrame select(const Columns& columns) const;
  DataFrame selectExpr(const Names& expressions) const;
  DataFrame filter(const Column& condition) const;
  DataFrame filter(std::string_view condition) const;
  DataFrame where(const Column& condition) const { return filter(condition); }
  DataFrame where(std::string_view condition) const { return filter(condition); }
  DataFrame withColumn(const std::string& name, const Column& value) const;
  DataFrame withColumnRenamed(const std::string& existing, const std::string& name) const;
  DataFrame drop(const Names& names) const;
  DataFrame drop(const Column& column) const;
  DataFrame toDF(const Names& names) const;
  DataFrame toDF() const { return *this; }
  DataFrame alias(const std::string& name) const;
  DataFrame distinct() const { return dropDuplicates(); }
  DataFrame dropDuplicates(const Names& names = {}) const;
  DataFrame sort(const Columns& keys) const;
  DataFrame orderBy(const Columns& keys) const { return sort(keys); }
  /// Partitioning is observable in row ids, partition ids, seeded random values and the files of a write. Where it is
  /// not observable, these four cost nothing. With no `keys`, repartition is round-robin.
  DataFrame repartition(std::int64_t numPartitions, const Columns& keys = {}) const;
  DataFrame repartitionByRange(std::int64_t numPartitions, const Columns& keys) const;
  /// Each row goes to the partition `partitionId` modulo `numPartitions`. `partitionId` is an INT, and NULL counts as
  /// 0.
  DataFrame repartitionById(std::int64_t numPartitions, const ColumnOrName& partitionId) const;
  DataFrame coalesce(std::int64_t numPartitions) const;
  DataFrame sortWithinPartitions(const Columns& keys) const;
  DataFrame limit(std::int64_t count) const;
  DataFrame offset(std::int64_t count) const;
  GroupedData groupBy(const Columns& keys) const;
  GroupedData rollup(const Columns& keys) const;
  GroupedData cube(const Columns& keys) const;
  DataFrame agg(const Columns& aggregates) const;
  /// With no values, takes every column that is not an id.
  DataFrame unpivot(const Columns& ids, const Columns& values, const std::string& variableColumnName,
                    const std::string& valueColumnName) const;
  DataFrameNaFunctions na() const;
  DataFrameStatFunctions stat() const;
  /// Selects columns and nested fields by name, with the order and types of `schema`. Missing ones are NULL.
  DataFrame to(const StructType& schema) const;
  /// The values of the index column, by default the first, become the names of columns. It runs a query.
  DataFrame transpose(const std::optional<Column>& indexColumn = std::nullopt) const;
  /// Samples each row with the probability `fraction`.
  DataFrame sample(double fraction, std::optional<std::int64_t> seed = std::nullopt) const;
  DataFrame sample(bool withReplacement, double fraction, std::optional<std::int64_t> seed) const;
  /// The count, mean, stddev, min and max of the named columns, or of all numbers and strings.
  DataFrame describe(const Names& names = {}) const;
  /// Like describe, with the quartiles, or only the `statistics`, such as "mean" and "90%".
  DataFrame summary(const Names& statistics = {}) const;

  /// `how` is inner, left, right, full, left_semi, left_anti or cross, in any of Spark's spellings. A join by name
  /// outputs each key once, first; left["key"] and right["key"] still refer to each side's key.
  DataFrame join(const DataFrame& right, const Names& on, std::string_view how = "inner") const;
  DataFrame join(const DataFrame& right, const Column& condition, std::string_view how = "inner") const;
  DataFrame join(const DataFrame& right) const { return crossJoin(right); }
  DataFrame crossJoin(const DataFrame& right) const;
  /// Joins each row to the one right row that is closest in time. Neither side needs to be sorted.
  DataFrame joinAsOf(const DataFrame& right, const ColumnOrName& leftTime, const ColumnOrName& rightTime,
                     const AsOfOptions& options = {}) const;
  /// Joins each row to the `numResults` right rows that rank first: by the least `rankingExpression` if `direction` is
  /// "distance", and by the greatest if it is "similarity". `mode` is "exact" or "approx", and both give the exact
  /// result. `joinType` is "inner" or "left".
  DataFrame nearestByJoin(const DataFrame& right, const Column& rankingExpression, int numResults,
                          std::string_view mode, std::string_view direction, std::string_view joinType = "inner") const;
  /// The columns of both DataFrames, which must be projections of the same one.
  DataFrame zip(const DataFrame& other) const;
  /// Appends a BIGINT column that numbers the rows from 0, without gaps.
  DataFrame zipWithIndex(const std::string& indexColName = "index") const;
  /// `hint("expect", "m:1")` on the result of a join, or on one of its inputs, declares a contract (a join cardinality
  /// constraint). A query that uses the join fails if it is violated. The contracts are 1:1, m:1, 1:m, left-matched and
  /// right-matched. Other hints are ignored.
  DataFrame hint(const std::string& name, const Names& parameters = {}) const;
  /// Runs each join of the query, and returns its match counts.
  JoinReport joinReport() const;

  /// Spark's `union`, which is a keyword in C++. It pairs columns by position, and keeps duplicates.
  DataFrame union_(const DataFrame& other) const;
  DataFrame unionAll(const DataFrame& other) const { return union_(other); }
  DataFrame unionByName(const DataFrame& other, bool allowMissingColumns = false) const;
  DataFrame intersect(const DataFrame& other) const;
  DataFrame intersectAll(const DataFrame& other) const;
  DataFrame except(const DataFrame& other) const;
  DataFrame exceptAll(const DataFrame& other) const;

  /// From now on this DataFrame, and the DataFrames and views derived from it, compute its rows once and keep them in
  /// memory.
  DataFrame cache() const;
  DataFrame unpersist() const;
  void createTempView(const std::string& name) const;
  void createOrReplaceTempView(const std::string& name) const;

  std::int64_t count() const;
  bool isEmpty() const { return limit(1).count() == 0; }
  std::vector<Row> collect() const;
  std::vector<Row> take(std::int64_t count) const { return limit(count).collect(); }
  std::vector<Row> tail(std::int64_t count) const;
  /// As file: URIs.
  std::vector<std::string> inputFiles() const;
  /// Starts a MERGE of these rows into a Delta table. Nothing runs until MergeIntoWriter::merge.
  MergeIntoWriter mergeInto(std::string_view table, const Column& condition) const;
  /// Fills `out` with a stream of Arrow's C interface. The query runs as the stream is read.
  void toArrow(ArrowArrayStream* out) const;
  DataFrameWriter write() const;
  DataFrameWriterV2 writeTo(std::string table) const;

  /// `truncate` is the maximum width of a cell, or 0 for no limit.
  void show(int numRows = 20, int truncate = 20, bool vertical = false) const;
  void show(int numRows, bool truncate) const { show(numRows, truncate ? 20 : 0); }
  void show(bool truncate) const { show(20, truncate); }
  std::string showString(int numRows = 20, int truncate = 20, bool vertical = false) const;
  std::string htmlString(int numRows = 20, int truncate = 20) const;
  void printSchema() const;
  void explain() const;
  std::string explainString() const;

  /// Returns the rows as values of T, whose elements are the columns in order. See dataset.hpp.
  template <class T>
  Dataset<T> as() const;
  /// Runs `function` on each row, with its columns up-cast to `input`. It appends any number of rows of `output`, and
  /// is called from several threads at once.
  DataFrame flatMapRows(const StructType& input, const StructType& output,
                        std::function<void(const Row&, std::vector<Row>&)> function) const;

  // The same, with the columns or names as separate arguments.
  template <ColumnsOrNames... T>
  DataFrame select(const T&... columns) const {
    return select(Columns{columns...});
  }
  template <ColumnsOrNames... T>
  DataFrame sort(const T&... key_count) const {
    return sort(Columns{key_count...});
  }
  template <ColumnsOrNames... T>
  DataFrame orderBy(const T&... keys) const {
    return sort(Columns{keys...});
  }
  template <ColumnsOrNames... T>
  DataFrame agg(const T&... aggregates) const {
    return agg(Columns{aggregates...});
  }
  template <ColumnsOrNames... T>
  GroupedData groupBy(const T&... keys) const;
  template <ColumnsOrNames... T>
  GroupedData rollup(const T&... keys) const;
  template <ColumnsOrNames... T>
  GroupedData cube(const T&... keys) const;
  template <Strings... T>
  DataFrame selectExpr(const std::string& first, const std::string& second, const T&... others) const {
    return selectExpr(Names{first, second, others...});
  }
  template <Strings... T>
  DataFrame drop(const std::string& first, const std::string& second, const T&... others) const {
    return drop(Names{first, second, others...});
  }
  template <Strings... T>
  DataFrame toDF(const std::string& first, const std::string& second, const T&... others) const {
    return toDF(Names{first, second, others...});
  }

 private:
  std::shared_ptr<State> state_;
};

/// The result of groupBy. The keys come first in each result.
class GroupedData {
 public:
  enum class Subtotals : std::uint8_t { None, Rollup, Cube };

  GroupedData(DataFrame input, Columns keys, Subtotals subtotals = Subtotals::None)
      : input_(std::move(input)), keys_(std::move(keys)), subtotals_(subtotals) {}

  /// Creates aggregate columns for each of `values` of `column`. If `values` is empty, it runs a query to find them.
  GroupedData pivot(const ColumnOrName& column, const std::vector<Value>& values = {}) const;

  DataFrame agg(const Columns& aggregates) const;
  template <ColumnsOrNames... T>
  DataFrame agg(const T&... aggregates) const {
    return agg(Columns{aggregates...});
  }
  DataFrame count() const;
  /// With no names, these take every numeric column.
  DataFrame sum(const Names& names = {}) const { return aggregateEach("sum", names); }
  DataFrame avg(const Names& names = {}) const { return aggregateEach("avg", names); }
  DataFrame min(const Names& names = {}) const { return aggregateEach("min", names); }
  DataFrame max(const Names& names = {}) const { return aggregateEach("max", names); }

 private:
  DataFrame aggregateEach(std::string_view function, const Names& names) const;

  DataFrame input_;
  Columns keys_;
  Subtotals subtotals_;
  std::optional<Column> pivot_;
  Columns pivot_values_;
};

template <ColumnsOrNames... T>
GroupedData DataFrame::groupBy(const T&... keys) const {
  return groupBy(Columns{keys...});
}

template <ColumnsOrNames... T>
GroupedData DataFrame::rollup(const T&... keys) const {
  return rollup(Columns{keys...});
}

template <ColumnsOrNames... T>
GroupedData DataFrame::cube(const T&... keys) const {
  return cube(Columns{keys...});
}

}  // namespace tenon
