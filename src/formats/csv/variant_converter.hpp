#pragma once

#include "formats/csv/tokenizer.hpp"
#include "formats/csv/value_converter.hpp"
#include "vector/variant/variant_builder.hpp"

namespace tenon {

/// Converts consecutive CSV records to variants. As in Spark, a field gets the first of BIGINT, DECIMAL, DATE,
/// TIMESTAMP, BOOLEAN and STRING that it has, of the types that no earlier record has ruled out for its column.
class CsvVariantConverter {
 public:
  /// `converter` outlives this.
  explicit CsvVariantConverter(const CsvValueConverter& converter) : converter_(converter) {}

  /// `fields` are those at the position `column` of records with the given `field_counts`. A NULL field becomes a
  /// variant null, and a missing one NULL.
  Vector convert_fields(const Vector& fields, std::size_t column, std::span<const std::uint32_t> field_counts);
  /// Returns an object for each record. The keys are those of `header`, or _c0, _c1 and so on if it is empty. All
  /// objects are NULL if it has a name twice.
  Vector convert_records(const CsvRecords& records, std::span<const std::string> header);

 private:
  void append_field(const Vector& fields, std::size_t row, std::size_t column);
  bool try_append(std::string_view text, VariantKind kind);
  bool try_append_decimal(std::string_view text);

  const CsvValueConverter& converter_;
  VariantBuilder builder_;
  /// For each column, the number of types that are ruled out.
  std::vector<std::size_t> rejected_kind_counts_;
  std::string buffer_;
};

}  // namespace tenon
