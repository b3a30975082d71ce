#include "connectors/delta/log/partition_values.hpp"

#include <fmt/format.h>

#include "casts/cast.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "vector/builder.hpp"
#include "vector/gather.hpp"
#include "vector/text/format.hpp"

namespace tenon::delta {
namespace {

/// A timestamp with no zone would be read in the reader's.
std::string format_utc_timestamp(const Vector& values, std::size_t row) {
  std::string text = format_value(values, row, TimeZone(), TextStyle::Cast);
  text[text.find(' ')] = 'T';
  return fmt::format("{}.{:06}Z", text.substr(0, text.find('.')),
                     floor_mod(values.at<std::int64_t>(row), kMicrosPerSecond));
}

}  // namespace

std::optional<std::string> format_partition_value(const Vector& values, std::size_t row) {
  if (values.is_null(row)) return std::nullopt;
  if (values.type == TypeId::Timestamp) return format_utc_timestamp(values, row);
  if (!is_string_or_binary(values.type)) return format_value(values, row, TimeZone(), TextStyle::Cast);
  const std::string_view text = values.get_string(row);
  if (!is_valid_utf8(text)) {
    throw_error("INVALID_PARTITION_VALUE", "The partition value {} is not valid UTF-8, so a Delta log cannot hold it.",
                truncate_for_message(format_value(values.reinterpret_type(BinaryType), row)));
  }
  return text.empty() ? std::nullopt : std::optional<std::string>(text);
}

Vector parse_partition_values(std::span<const std::string_view> texts, const StructField& column,
                              const Settings& settings) {
  if (column.dataType == TypeId::Null) return Vector::make_null(NullType, texts.size());
  VectorBuilder builder(StringType, texts.size());
  for (const std::string_view text : texts) {
    const bool is_null =
        text.empty() || (text == "__HIVE_DEFAULT_PARTITION__" && !is_string_or_binary(column.dataType));
    is_null ? builder.append_null() : builder.append_string(text);
  }
  const Vector strings = builder.finish();
  Vector values = flatten(cast_vector(strings, column.dataType, settings, /*is_try=*/true));
  for (std::size_t row = 0; row < strings.size; ++row) {
    if (!values.is_null(row) || strings.is_null(row)) continue;
    throw_error("DELTA_PARTITION_COLUMN_CAST_FAILED", "The value '{}' of the partition column {} cannot be cast to {}.",
                truncate_for_message(texts[row]), quote_identifier(column.name), column.dataType.sql());
  }
  return values;
}

}  // namespace tenon::delta
