#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>
#include "tenon/dataframe.hpp"

namespace tenon {

/// The result of DataFrame::stat. Every statistic is exact.
class DataFrameStatFunctions {
 public:
  explicit DataFrameStatFunctions(DataFrame dataframe) : dataframe_(std::move(dataframe)) {}

  /// In these two, NULL counts as 0.
  double cov(const std::string& first, const std::string& second) const {
    return aggregatePair("covar_samp", first, second);
  }
  double corr(const std::string& first, const std::string& second) const {
    return aggregatePair("corr", first, second);
  }
  /// Ignores NULL and NaN. Returns no quantiles if the column has no other values.
  std::vector<double> approxQuantile(const std::string& name, const std::vector<double>& probabilities) const;
  /// Counts, with a row for each value of the first column and a column for each value of the second.
  DataFrame crosstab(const std::string& first, const std::string& second) const;
  /// One row, with an array for each column of the values that are in at least that fraction of the rows.
  DataFrame freqItems(const Names& names, double support = 0.01) const;
  /// Samples each row with the probability that `fractions` has for its value of `column`, or 0 if it has none.
  DataFrame sampleBy(const ColumnOrName& column, const Map& fractions, std::int64_t seed) const;

 private:
  double aggregatePair(std::string_view function, const std::string& first, const std::string& second) const;

  DataFrame dataframe_;
};

}  // namespace tenon
