#include "connectors/directory/partition_values.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "casts/cast.hpp"
#include "casts/coercion.hpp"
#include "common/errors.hpp"
#include "types/timestamp_type.hpp"
#include "vector/builder.hpp"
#include "vector/text/format.hpp"
#include "vector/text/legacy_datetime_pattern.hpp"
#include "vector/text/parse.hpp"
#include "vector/text/time_of_day.hpp"

namespace tenon {
namespace {

constexpr std::string_view kNullPartition = "__HIVE_DEFAULT_PARTITION__";

/// In `shape`, 9 stands for any digit.
bool has_shape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text, shape,
                            [](char c, char expected) { return expected == '9' ? is_digit(c) : c == expected; });
}

/// Java's Double.parseDouble accepts only these spellings of the special values, unlike CAST.
bool is_java_double(std::string_view text) {
  const std::optional<double> value = parse_floating<double>(trim_whitespace(text));
  return value && (std::ranges::any_of(text, is_digit) || text.ends_with("NaN") || text.ends_with("Infinity"));
}

/// As in Spark, a TIME has no fraction, or one of up to six digits.
bool is_time_value(const std::string& raw_value) {
  constexpr std::string_view kShape = "99:99:99.999999";
  constexpr std::size_t kMinSize = kShape.find('.');
  const std::string text = unescape_path_name(raw_value);
  return text.size() >= kMinSize && has_shape(text, kShape.substr(0, text.size())) && !text.ends_with('.') &&
         parse_time_of_day(text);
}

bool has_date_shape(std::string_view text, const Settings& settings) {
  if (has_shape(text, "9999-99-99")) return true;
  static const LegacyDateTimePattern kLegacyPattern("yyyy-MM-dd", LegacyDateTimePattern::Dialect::Fast);
  return kLegacyPattern.parse(text, {}) && get_time_parser_policy(settings) == TimeParserPolicy::Legacy;
}

DataType infer_value_type(const std::string& raw_value, const Settings& settings) {
  if (raw_value == kNullPartition) return NullType;
  if (const auto number = parse_integer(raw_value))
    return std::in_range<std::int32_t>(*number) ? IntegerType : LongType;
  if (const auto number = DecimalText::parse(raw_value);
      number && number->infer_type() && number->infer_type()->scale() == 0)
    return *number->infer_type();
  if (is_java_double(raw_value)) return DoubleType;
  if (has_date_shape(raw_value, settings) && parse_date(raw_value)) return DateType;
  const std::string text = unescape_path_name(raw_value);
  const bool has_timestamp_shape = has_shape(text, "9999-99-99 99:99:99") || has_shape(text, "9999-99-99 99:99:99.9");
  return has_timestamp_shape && parse_timestamp(text) ? get_default_timestamp_type(settings) : StringType;
}

DataType widen_partition_type(const DataType& left, const DataType& right, const Settings& settings) {
  const auto is_inexact_in_double = [](const DataType& type) { return type == LongType || type == TypeId::Decimal; };
  if ((left == DoubleType && is_inexact_in_double(right)) || (right == DoubleType && is_inexact_in_double(left)))
    return StringType;
  return find_wider_type_without_string_promotion(left, right, settings).value_or(StringType);
}

Vector make_strings(std::span<const std::string> raw_values) {
  VectorBuilder strings(StringType);
  for (const std::string& raw_value : raw_values) {
    if (raw_value == kNullPartition) {
      strings.append_null();
    } else {
      strings.append_string(unescape_path_name(raw_value));
    }
  }
  return strings.finish();
}

}  // namespace

std::string escape_path_name(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool is_special = static_cast<unsigned char>(c) < ' ' || std::string_view("\"#%'*/:=?\\\x7F{[]^").contains(c);
    escaped += is_special ? fmt::format("%{:02X}", int{c}) : std::string(1, c);
  }
  return escaped;
}

std::string unescape_path_name(std::string_view name) {
  const std::string bytes = decode_percent_escapes(name);
  return is_valid_utf8(bytes) ? bytes : convert_charset(bytes, "ISO-8859-1", "UTF-8").value_or("");
}

DataType infer_partition_type(std::span<const std::string> raw_values, const Settings& settings) {
  const bool infers_types = settings.get_bool("spark.sql.sources.partitionColumnTypeInference.enabled");
  const bool infers_times = infers_types && settings.get_bool(kTimeTypeSetting);
  DataType type;
  for (const std::string& raw_value : raw_values) {
    const bool is_string = !infers_types && raw_value != kNullPartition;
    DataType value_type = is_string ? StringType : infer_value_type(raw_value, settings);
    if (infers_times && value_type == TypeId::String && is_time_value(raw_value)) value_type = TimeType;
    type = widen_partition_type(type, value_type, settings);
  }
  return type;
}

DataType infer_lossless_partition_type(std::span<const std::string> raw_values, const Settings& settings) {
  DataType type = infer_partition_type(raw_values, settings);
  if (type == NullType) return StringType;
  const Vector strings = make_strings(raw_values);
  const Vector values = cast_vector(strings, type, settings, true);
  for (std::size_t row = 0; row < strings.size; ++row) {
    if (strings.is_null(row)) continue;
    if (values.is_null(row) ||
        format_value(values, row, settings.time_zone, TextStyle::Cast) != strings.get_string(row))
      return StringType;
  }
  return type;
}

Vector parse_partition_values(std::span<const std::string> raw_values, const StructField& column,
                              const Settings& settings) {
  if (column.dataType == NullType) return Vector::make_null(NullType, raw_values.size());
  const Vector strings = make_strings(raw_values);
  Vector values = cast_vector(strings, column.dataType, settings, true);
  for (std::size_t row = 0; row < strings.size; ++row) {
    if (!values.is_null(row) || strings.is_null(row)) continue;
    throw_error("INVALID_PARTITION_VALUE", "The value '{}' of the partition column {} cannot be cast to {}.",
                truncate_for_message(raw_values[row]), quote_identifier(column.name), column.dataType.sql());
  }
  return values;
}

std::string format_partition_directory(const std::string& column, const Vector& values, std::size_t row,
                                       const TimeZone& zone) {
  const std::string text = values.is_null(row) ? "" : format_value(values, row, zone, TextStyle::Cast);
  return escape_path_name(column) + "=" + (text.empty() ? std::string(kNullPartition) : escape_path_name(text));
}

std::string format_exact_partition_directory(const std::string& column, const Vector& values, std::size_t row) {
  std::string directory = format_partition_directory(column, values, row, TimeZone());
  if (!is_valid_utf8(directory)) {
    throw_error("INVALID_PARTITION_VALUE", "A value of the partition column {} is not valid UTF-8.",
                quote_identifier(column));
  }
  if (is_string_or_binary(values.type) && !values.is_null(row) && values.get_string(row) == kNullPartition)
    directory.replace(directory.size() - 1, 1, "%5F");
  return directory;
}

}  // namespace tenon
