#include "connectors/delta/write/file_statistics.hpp"

#include <algorithm>
#include <cmath>

#include "common/errors.hpp"
#include "common/json_text.hpp"
#include "common/strings.hpp"
#include "connectors/delta/log/table_features.hpp"
#include "connectors/delta/write/field_paths.hpp"
#include "connectors/delta/write/table_properties.hpp"
#include "vector/text/format.hpp"

namespace tenon::delta {
namespace {

constexpr std::int64_t kDefaultIndexedColumnCount = 32;
constexpr std::int64_t kDefaultStringPrefixLength = 32;

/// Builds a JSON object from members whose paths arrive in schema order.
class NestedJsonBuilder {
 public:
  void add(const FieldPath& path, std::string_view json) {
    const std::span parents = std::span(path).first(path.size() - 1);
    const auto shared_count =
        static_cast<std::size_t>(std::ranges::mismatch(open_path_, parents).in1 - open_path_.begin());
    text_.append(open_path_.size() - shared_count, '}');
    if (!text_.empty()) text_ += ',';
    for (const std::string& name : parents.subspan(shared_count)) text_ += to_json_string(name) + ":{";
    text_ += to_json_string(path.back()) + ":";
    text_ += json;
    open_path_.assign(parents.begin(), parents.end());
  }

  /// Returns a comma and the member `key`, or nothing if the object is empty.
  std::string format_member(std::string_view key) const {
    return text_.empty() ? "" : fmt::format(R"(,"{}":{{{}{}}})", key, text_, std::string(open_path_.size(), '}'));
  }

 private:
  std::string text_;
  FieldPath open_path_;
};

/// Returns a string of at most `length` characters that is not below `text`, if there is one.
std::optional<std::string> truncate_upper_bound(std::string_view text, std::size_t length) {
  constexpr char32_t kMaxCodePoint = 0x10FFFF;
  constexpr char32_t kBeforeSurrogates = 0xD7FF;
  const std::size_t end = get_character_offset(text, length);
  if (end == text.size()) return std::string(text);
  std::u32string prefix = to_code_points(text.substr(0, end));
  while (!prefix.empty() && (prefix.back() == kMaxCodePoint || prefix.back() == kBeforeSurrogates)) prefix.pop_back();
  if (prefix.empty()) return std::nullopt;
  ++prefix.back();
  return to_utf8(prefix);
}

/// Other readers cannot parse a year that has a sign or more than four digits.
std::optional<std::string> format_bound_date(std::int64_t days) {
  constexpr std::int64_t kMaxYear = 9999;
  const CivilDate date = to_civil_date(days);
  if (date.year < 1 || date.year > kMaxYear) return std::nullopt;
  return fmt::format("{:04}-{:02}-{:02}", date.year, date.month, date.day);
}

/// Statistics have milliseconds. The maximum is rounded up, so it is a bound even for a reader that does not add one.
std::optional<std::string> format_bound_timestamp(std::int64_t micros, bool is_max, bool is_instant) {
  constexpr std::int64_t kMillisPerDay = kMicrosPerDay / 1000;
  const std::int64_t millis = floor_div(micros, 1000) + (is_max && micros % 1000 != 0 ? 1 : 0);
  const std::int64_t time = floor_mod(millis, kMillisPerDay);
  return format_bound_date(floor_div(millis, kMillisPerDay)).transform([&](const std::string& date) {
    return fmt::format("{}T{:02}:{:02}:{:02}.{:03}{}", date, time / 3'600'000, time / 60'000 % 60, time / 1000 % 60,
                       time % 1000, is_instant ? "Z" : "");
  });
}

double get_floating_value(const Vector& values, std::size_t row) {
  return values.type == TypeId::Float ? double{values.at<float>(row)} : values.at<double>(row);
}

/// Returns the JSON of row 0 or 1 of `min_max`, or nullopt if the bound is omitted.
std::optional<std::string> format_bound(const Vector& min_max, std::size_t row, std::size_t string_prefix_length) {
  const bool is_max = row == 1;
  const DataType& type = min_max.type;
  if (type == TypeId::String) {
    const std::string_view text = min_max.get_string(row);
    if (!is_valid_utf8(text)) return std::nullopt;
    if (is_max) return truncate_upper_bound(text, string_prefix_length).transform(to_json_string);
    return to_json_string(text.substr(0, get_character_offset(text, string_prefix_length)));
  }
  if (type == TypeId::Date) return format_bound_date(min_max.at<std::int32_t>(row)).transform(to_json_string);
  if (is_timestamp(type)) {
    return format_bound_timestamp(min_max.at<std::int64_t>(row), is_max, type == TypeId::Timestamp)
        .transform(to_json_string);
  }
  // JSON has no NaN or infinity. Readers also disagree on where NaN sorts, so it removes both bounds.
  if (is_floating(type) && (std::isnan(get_floating_value(min_max, 1)) || std::isinf(get_floating_value(min_max, row))))
    return std::nullopt;
  return format_value(min_max, row, TimeZone(), TextStyle::Cast);
}

void check_statistics_column(const FieldPath& path, const StructType& schema, const Metadata& metadata) {
  const StructField* field = find_nested_field(schema, path);
  const std::string name = format_qualified_name(path);
  if (!field)
    throw_error("DELTA_COLUMN_NOT_FOUND_IN_SCHEMA", "{} names the missing column {}.", kStatsColumnsProperty, name);
  if (path.size() > 1) return;
  if (std::ranges::contains(metadata.partition_columns, field->name)) {
    throw_error("DELTA_COLUMN_DATA_SKIPPING_NOT_SUPPORTED_PARTITIONED_COLUMN",
                "Data skipping is not supported for the partition column {}.", name);
  }
  if (field->dataType != TypeId::Struct && field->dataType != TypeId::Variant &&
      !has_statistics_bounds(field->dataType)) {
    throw_error("DELTA_COLUMN_DATA_SKIPPING_NOT_SUPPORTED_TYPE",
                "Data skipping is not supported for the column {} of the type {}.", name, field->dataType.sql());
  }
}

}  // namespace

StatisticsFormatter::StatisticsFormatter(const Metadata& metadata, const Protocol& protocol,
                                         const Settings& /*settings*/)
    : string_prefix_length_(static_cast<std::size_t>(std::max<std::int64_t>(
          get_integer_property(metadata, "delta.dataSkippingStringPrefixLength", kDefaultStringPrefixLength), 0))),
      has_tight_bounds_(supports_feature(protocol, "deletionVectors")) {
  const StructType schema = parse_schema(metadata.schema_string);
  const ColumnMappingMode mode = get_column_mapping_mode(protocol, metadata);
  for (const FieldPath& path : get_indexed_fields(schema, metadata))
    indexed_paths_.push_back(find_physical_path(schema, path, mode).value());
  std::ranges::sort(indexed_paths_);
}

std::string StatisticsFormatter::format(std::size_t row_count, std::span<const FileColumnStatistics> columns) const {
  NestedJsonBuilder minimums;
  NestedJsonBuilder maximums;
  NestedJsonBuilder null_counts;
  for (const FileColumnStatistics& column : columns) {
    if (!std::ranges::binary_search(indexed_paths_, column.path)) continue;
    null_counts.add(column.path, std::to_string(column.null_count));
    if (!column.min_max || !has_statistics_bounds(column.min_max->type)) continue;
    if (const auto min = format_bound(*column.min_max, 0, string_prefix_length_)) minimums.add(column.path, *min);
    if (const auto max = format_bound(*column.min_max, 1, string_prefix_length_)) maximums.add(column.path, *max);
  }
  return fmt::format(R"({{"numRecords":{}{}{}{}{}}})", row_count, minimums.format_member("minValues"),
                     maximums.format_member("maxValues"), null_counts.format_member("nullCount"),
                     has_tight_bounds_ ? R"(,"tightBounds":true)" : "");
}

std::vector<FieldPath> get_indexed_fields(const StructType& schema, const Metadata& metadata) {
  const auto listed_paths = metadata.find_property(kStatsColumnsProperty).transform(parse_field_paths);
  const auto max_count = static_cast<std::size_t>(
      get_integer_property(metadata, "delta.dataSkippingNumIndexedCols", kDefaultIndexedColumnCount));
  std::vector<FieldPath> paths;
  visit_fields(schema, /*enters_collections=*/false, [&](const FieldPath& path, const StructField& field) {
    if (field.dataType == TypeId::Struct || std::ranges::contains(metadata.partition_columns, path[0])) return;
    const auto is_ancestor = [&](const FieldPath& listed_path) { return has_path_prefix(path, listed_path); };
    if (listed_paths ? std::ranges::any_of(*listed_paths, is_ancestor) : paths.size() < max_count)
      paths.push_back(path);
  });
  return paths;
}

void validate_statistics_columns(const StructType& schema, const Metadata& metadata) {
  const std::vector<FieldPath> paths = parse_field_paths(metadata.find_property(kStatsColumnsProperty).value_or(""));
  for (const FieldPath& path : paths) {
    check_statistics_column(path, schema, metadata);
    if (std::ranges::count_if(paths, [&](const FieldPath& other) { return has_path_prefix(path, other); }) > 1) {
      throw_error("DELTA_DUPLICATE_DATA_SKIPPING_COLUMNS", "{} names the column {} more than once.",
                  kStatsColumnsProperty, format_qualified_name(path));
    }
  }
}

bool has_statistics_bounds(const DataType& type) {
  return is_numeric(type) || is_timestamp(type) || type == TypeId::Date ||
         (type == TypeId::String && type.collation().empty());
}

}  // namespace tenon::delta
