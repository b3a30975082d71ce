#pragma once

#include <map>
#include "tenon/dataframe.hpp"

namespace tenon {

/// The result of DataFrame::na. NaN also counts as missing. If `names` is empty, a method applies to every column.
class DataFrameNaFunctions {
 public:
  explicit DataFrameNaFunctions(DataFrame dataframe) : dataframe_(std::move(dataframe)) {}

  /// Drops the rows in which "any" of the columns is missing, or "all" are.
  DataFrame drop(std::string_view how = "any", const Names& names = {}) const;
  DataFrame drop(int minNonNulls, const Names& names = {}) const;
  /// A number fills numeric columns, a string fills strings, and a boolean fills booleans.
  DataFrame fill(const Value& value, const Names& names = {}) const;
  /// Each value is cast to the type of its column.
  DataFrame fill(const std::map<std::string, Value>& values) const;
  /// Applies to the columns whose type category, as for fill, is that of the keys of `replacements`. "*" names every
  /// column.
  DataFrame replace(const Names& names, const Map& replacements) const;

 private:
  DataFrame dataframe_;
};

}  // namespace tenon
