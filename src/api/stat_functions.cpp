#include <cmath>
#include "api/dataframe_state.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "tenon/functions.hpp"
#include "tenon/na.hpp"
#include "tenon/stat.hpp"

namespace tenon {
namespace {

Column cast_numeric_column(const DataFrame& dataframe, const std::string& name) {
  const DataType type = dataframe.select(name).schema().fields.at(0).dataType;
  if (!is_numeric(type))
    throw_error("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "The column {} must be numeric, but has the type \"{}\".",
                quote_identifier(name), type.sql());
  return col(name).cast(DoubleType);
}

}  // namespace

DataFrameStatFunctions DataFrame::stat() const { return DataFrameStatFunctions(*this); }

double DataFrameStatFunctions::aggregatePair(std::string_view function, const std::string& first,
                                             const std::string& second) const {
  const Column result = call_function(function, {coalesce(cast_numeric_column(dataframe_, first), 0),
                                                 coalesce(cast_numeric_column(dataframe_, second), 0)});
  return dataframe_.agg(coalesce(result, function == "corr" ? std::nan("") : 0.0)).collect()[0].getAs<double>(0);
}

std::vector<double> DataFrameStatFunctions::approxQuantile(const std::string& name,
                                                           const std::vector<double>& probabilities) const {
  if (probabilities.empty()) return {};
  const Column values = nanvl(cast_numeric_column(dataframe_, name), lit(nullptr));
  std::vector<double> quantiles;
  for (const Row& row :
       dataframe_
           .agg(call_function("[exact_percentile]", {values, lit(Array(probabilities.begin(), probabilities.end()))})
                    .alias("all"))
           .select(explode("all"))
           .collect())
    quantiles.push_back(row.getAs<double>(0));
  return quantiles;
}

DataFrame DataFrameStatFunctions::crosstab(const std::string& first, const std::string& second) const {
  const auto cast_to_string = [](const std::string& name) { return coalesce(col(name).cast(StringType), lit("null")); };
  return dataframe_.groupBy(cast_to_string(first).alias(first + "_" + second))
      .pivot(cast_to_string(second))
      .count()
      .na()
      .fill(0);
}

DataFrame DataFrameStatFunctions::freqItems(const Names& names, double support) const {
  const double min_count = support * static_cast<double>(dataframe_.count());
  DataFrame result = dataframe_.agg(Columns{});
  for (const std::string& name : names.names) {
    // Inside a struct, NULL is collected too.
    const DataFrame frequent = aggregate_by(dataframe_, {col(name).alias("item")}, {functions::count(1).alias("count")})
                                   .filter(col("count") >= min_count);
    result = result.crossJoin(frequent.agg(collect_list(struct_("item")).getField("item").alias(name + "_freqItems")));
  }
  return result;
}

DataFrame DataFrameStatFunctions::sampleBy(const ColumnOrName& column, const Map& fractions, std::int64_t seed) const {
  std::vector<Column> branches;
  for (const auto& [stratum, fraction] : fractions)
    branches.insert(branches.end(), {column.column.eqNullSafe(stratum), lit(fraction)});
  branches.push_back(lit(0.0));
  return dataframe_.filter(call_function("rand", {seed}) <
                           (fractions.empty() ? branches[0] : call_function("when", branches)));
}

}  // namespace tenon
