#include "api/dataframe_state.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "tenon/functions.hpp"
#include "vector/text/parse.hpp"

namespace tenon {
namespace {

Column compute_statistic(const std::string& name, const Column& column, const DataType& type) {
  const Column number = type == TypeId::String ? column.try_cast(DoubleType) : column;
  if (name == "count" || name == "min" || name == "max" || name == "approx_count_distinct")
    return call_function(name, {column});
  if (name == "count_distinct") return countDistinct(column);
  if (name == "mean" || name == "stddev") return call_function(name, {number});
  const auto percent = name.ends_with('%') ? parse_floating<double>(name.substr(0, name.size() - 1)) : std::nullopt;
  if (!percent)
    throw_error("INVALID_PARAMETER_VALUE.STRING",
                "A statistic must be count, mean, stddev, min, max, count_distinct or a percentage, but is '{}'.",
                truncate_for_message(name));
  return call_function("percentile_approx", {number, *percent / 100});
}

}  // namespace

DataFrame DataFrame::describe(const Names& names) const {
  return (names.names.empty() ? *this : select(names.names)).summary({"count", "mean", "stddev", "min", "max"});
}

DataFrame DataFrame::summary(const Names& statistics) const {
  if (statistics.names.empty()) return summary({"count", "mean", "stddev", "min", "25%", "50%", "75%", "max"});
  const StructType input_schema = schema();
  const std::vector<Column> columns = get_columns_by_position(*this);
  std::vector<Column> rows;
  for (const std::string& statistic : statistics.names) {
    std::vector<Column> cells{lit(statistic).alias("summary")};
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const StructField& field = input_schema.fields[i];
      if (is_numeric(field.dataType) || field.dataType == TypeId::String)
        cells.push_back(compute_statistic(to_ascii_lower(statistic), columns[i], field.dataType)
                            .cast(StringType)
                            .alias(field.name));
    }
    rows.push_back(struct_(cells));
  }
  return agg(array(rows).alias("rows")).select(call_function("inline", {"rows"}));
}

}  // namespace tenon
