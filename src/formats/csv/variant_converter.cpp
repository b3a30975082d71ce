#include "formats/csv/variant_converter.hpp"

#include <fmt/format.h>

#include <set>

#include "vector/builder.hpp"

namespace tenon {

Vector CsvVariantConverter::convert_fields(const Vector& fields, std::size_t column,
                                           std::span<const std::uint32_t> field_counts) {
  VectorBuilder out(VariantType, fields.size);
  for (std::size_t row = 0; row < fields.size; ++row) {
    if (column >= field_counts[row]) {
      out.append_null();
      continue;
    }
    append_field(fields, row, column);
    out.append_string(builder_.finish());
  }
  return out.finish();
}

Vector CsvVariantConverter::convert_records(const CsvRecords& records, std::span<const std::string> header) {
  const std::size_t row_count = records.fields.row_count;
  if (std::set(header.begin(), header.end()).size() < header.size()) return Vector::make_null(VariantType, row_count);
  std::vector<std::string> keys;
  std::vector<Vector> columns;
  for (const Vector& fields : records.fields.columns) {
    keys.push_back(header.empty() ? fmt::format("_c{}", keys.size()) : header[keys.size()]);
    columns.push_back(converter_.apply_null_value(fields, VariantType));
  }
  VectorBuilder out(VariantType, row_count);
  for (std::size_t row = 0; row < row_count; ++row) {
    const VariantBuilder::Container object = builder_.begin_object();
    for (std::size_t i = 0; i < std::min<std::size_t>(records.field_counts[row], columns.size()); ++i) {
      builder_.begin_field(keys[i]);
      append_field(columns[i], row, i);
    }
    builder_.end_object(object);
    out.append_string(builder_.finish());
  }
  return out.finish();
}

void CsvVariantConverter::append_field(const Vector& fields, std::size_t row, std::size_t column) {
  using enum VariantKind;
  static constexpr VariantKind kKinds[] = {Long, Decimal, Date, Timestamp, Boolean, String};
  if (fields.is_null(row)) return builder_.append_null();
  if (column >= rejected_kind_counts_.size()) rejected_kind_counts_.resize(column + 1);
  std::size_t& index = rejected_kind_counts_[column];
  while (!try_append(fields.get_string(row), kKinds[index])) ++index;
}

bool CsvVariantConverter::try_append(std::string_view text, VariantKind kind) {
  const auto append_if_set = [&](const auto& value, auto append) {
    if (value) (builder_.*append)(*value);
    return value.has_value();
  };
  switch (kind) {
    case VariantKind::Long: return append_if_set(parse_integer(text), &VariantBuilder::append_long);
    case VariantKind::Decimal: return try_append_decimal(text);
    case VariantKind::Date:
      return converter_.is_inferred_as_date(text) &&
             append_if_set(converter_.get_time_formats().parse(text, DateType), &VariantBuilder::append_date);
    case VariantKind::Timestamp:
      return append_if_set(converter_.get_time_formats().parse(text, TimestampType), &VariantBuilder::append_timestamp);
    case VariantKind::Boolean: return append_if_set(parse_true_or_false(text), &VariantBuilder::append_boolean);
    default: builder_.append_string(text); return true;
  }
}

bool CsvVariantConverter::try_append_decimal(std::string_view text) {
  const std::optional<DecimalText> number = converter_.get_decimal_parser().parse(text, buffer_);
  const std::optional<DataType> type = number ? number->infer_type() : std::nullopt;
  const std::optional<int128> unscaled = type ? number->to_unscaled(type->precision(), type->scale()) : std::nullopt;
  if (unscaled) builder_.append_decimal({.value = *unscaled, .scale = type->scale()});
  return unscaled.has_value();
}

}  // namespace tenon
