#pragma once

#include <concepts>
#include <ranges>

#include "tenon/dataframe.hpp"
#include "tenon/encoder.hpp"

namespace tenon {

/// A DataFrame whose rows are C++ values. A tuple's elements are the columns; any other type is one column, `value`.
/// Lambdas run lazily, and on several threads at once.
template <class T>
class Dataset : public DataFrame {
 public:
  explicit Dataset(DataFrame dataframe) : DataFrame(std::move(dataframe)) {}

  static StructType encodedSchema() {
    return isStruct() ? StructType(Encoder<T>::type().fields())
                      : StructType().add("value", Encoder<T>::type(), Encoder<T>::nullable);
  }
  static Row encode(const T& value) {
    const Value encoded = Encoder<T>::encode(value);
    return isStruct() ? encoded.as<Row>() : Row{encoded};
  }
  static T decode(const Row& row) { return isStruct() ? Encoder<T>::decode(row) : Encoder<T>::decode(row[0]); }

  template <std::invocable<const T&> Function, class Result = std::decay_t<std::invoke_result_t<Function, const T&>>>
  Dataset<Result> map(Function function) const {
    return flatMapTo<Result>([function](const Row& row, std::vector<Row>& out) {
      out.push_back(Dataset<Result>::encode(function(decode(row))));
    });
  }

  /// `function` returns any range.
  template <std::invocable<const T&> Function,
            class Result = std::ranges::range_value_t<std::invoke_result_t<Function, const T&>>>
  Dataset<Result> flatMap(Function function) const {
    return flatMapTo<Result>([function](const Row& row, std::vector<Row>& out) {
      const T value = decode(row);
      for (const auto& result : function(value)) out.push_back(Dataset<Result>::encode(result));
    });
  }

  template <std::predicate<const T&> Function>
  Dataset filter(Function predicate) const {
    const auto copy_if_selected = [predicate](const Row& row, std::vector<Row>& out) {
      if (predicate(decode(row))) out.push_back(row);
    };
    return Dataset(flatMapTo<T>(copy_if_selected).toDF(columns()));
  }
  Dataset filter(const Column& condition) const { return Dataset(DataFrame::filter(condition)); }
  Dataset filter(std::string_view condition) const { return Dataset(DataFrame::filter(condition)); }

  std::vector<T> collect() const {
    std::vector<T> values;
    for (const Row& row :
         flatMapTo<T>([](const Row& row, std::vector<Row>& out) { out.push_back(row); }).DataFrame::collect())
      values.push_back(decode(row));
    return values;
  }

 private:
  static bool isStruct() {
    static const bool kIsStruct = Encoder<T>::type() == TypeId::Struct;
    return kIsStruct;
  }

  template <class Result>
  Dataset<Result> flatMapTo(std::function<void(const Row&, std::vector<Row>&)> function) const {
    return Dataset<Result>(flatMapRows(encodedSchema(), Dataset<Result>::encodedSchema(), std::move(function)));
  }
};

template <class T>
Dataset<T> DataFrame::as() const {
  // Only to check the columns now. It never runs.
  flatMapRows(Dataset<T>::encodedSchema(), {}, {});
  return Dataset<T>(*this);
}

}  // namespace tenon
