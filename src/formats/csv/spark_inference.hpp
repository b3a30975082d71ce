#pragma once

#include "formats/csv/value_converter.hpp"

namespace tenon {

/// Infers the type of a CSV column as Spark does. The type only widens, and each value is tried from the type so far
/// on, in the order INT, BIGINT, DECIMAL, DOUBLE, TIME, DATE, TIMESTAMP, BOOLEAN, STRING.
class SparkTypeInference {
 public:
  /// `converter` outlives this.
  explicit SparkTypeInference(const CsvValueConverter& converter) : converter_(&converter) {}

  /// `fields` is flat, with the option nullValue applied.
  void observe(const Vector& fields);
  void merge(const SparkTypeInference& other) { widen_to(other.type_); }
  /// Returns true once no further value can change the type.
  bool is_final() const { return type_ == TypeId::String; }
  DataType get_type() const { return type_ == TypeId::Null ? StringType : type_; }

 private:
  DataType infer_value_type(std::string_view text) const;
  std::optional<DataType> infer_decimal_type(std::string_view text) const;
  void widen_to(const DataType& other);

  const CsvValueConverter* converter_;
  DataType type_ = NullType;
};

}  // namespace tenon
