#include "formats/json/json_writer.hpp"

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <algorithm>

#include "common/string_search.hpp"
#include "common/strings.hpp"
#include "formats/json/json_options.hpp"
#include "vector/text/format.hpp"
#include "vector/variant/variant_json.hpp"

namespace tenon {

void escape_code_points(std::string& out, std::size_t start, char32_t first_escaped) {
  if (is_ascii(std::string_view(out).substr(start))) return;
  const std::u32string characters = to_code_points(std::string_view(out).substr(start));
  out.resize(start);
  for (const std::uint32_t c : characters) {
    if (c < first_escaped) {
      append_code_point(out, c);
    } else if (c < kFirstSupplementaryCodePoint) {
      out += fmt::format("\\u{:04X}", c);
    } else {
      out +=
          fmt::format("\\u{:04X}\\u{:04X}", 0xD800 + ((c - kFirstSupplementaryCodePoint) >> 10), 0xDC00 + (c & 0x3FF));
    }
  }
}

JsonWriter::JsonWriter(const Options& options, const TimeZone& zone, bool is_lossless, TimeParserPolicy policy)
    : is_lossless_(is_lossless),
      time_formats_(options, zone, is_lossless, policy),
      skips_null_fields_(options.get_bool("ignoreNullFields", !is_lossless)),
      is_pretty_(options.get_bool("pretty", false)),
      sorts_keys_(options.get_bool("sortKeys", false)),
      escapes_non_ascii_(options.get_bool("writeNonAsciiCharacterAsCodePoint", false)) {}

JsonWriter JsonWriter::from_options(Options options, const Settings& settings) {
  validate_json_options(options);
  const bool is_lossless = options.get_bool(kLosslessDefaultsOption, false);
  if (!options.get_string("ignoreNullFields") && !settings.get_bool("spark.sql.jsonGenerator.ignoreNullFields"))
    options.set("ignoreNullFields", "false");
  return {options, settings.time_zone, is_lossless, get_time_parser_policy(settings)};
}

void JsonWriter::append(std::string& out, const Vector& vector, std::size_t row) const {
  const std::size_t start = out.size();
  append_json_value(out, vector, row, 0);
  if (escapes_non_ascii_) escape_code_points(out, start, kFirstNonAsciiCodePoint);
}

void JsonWriter::append_json_value(std::string& out, const Vector& vector, std::size_t row, std::size_t depth) const {
  const DataType& type = vector.type;
  if (vector.is_null(row)) {
    out += "null";
  } else if (type == TypeId::Array) {
    append_array(out, vector, row, depth);
  } else if (is_nested(type)) {
    append_object(out, vector, row, depth);
  } else if (type == TypeId::String) {
    append_json_string(out, vector.get_string(row));
  } else if (type == TypeId::Binary) {
    append_json_string(out, absl::Base64Escape(vector.get_string(row)));
  } else if (type == TypeId::Variant) {
    append_variant_json(out, VariantView::from_stored(vector.get_string(row)), time_formats_.zone());
  } else if (is_datetime(type) || type == TypeId::Time) {
    thread_local std::string text;
    text.clear();
    time_formats_.append(text, vector, row);
    append_json_string(out, text);
  } else {
    const std::size_t start = out.size();
    append_value(out, vector, row, time_formats_.zone(), TextStyle::LegacyCast);
    if (is_interval(type) || (is_floating(type) && !is_digit(out.back()))) out.insert(start, 1, '"') += '"';
  }
}

void JsonWriter::append_array(std::string& out, const Vector& vector, std::size_t row, std::size_t depth) const {
  const IndexRange elements = vector.get_child_range(row);
  out += '[';
  for (std::size_t element = elements.offset; element < elements.end(); ++element) {
    if (element > elements.offset) out += ',';
    if (is_pretty_) out += ' ';
    append_json_value(out, vector.child(0), element, depth);
  }
  if (is_pretty_) out += ' ';
  out += ']';
}

void JsonWriter::append_object(std::string& out, const Vector& vector, std::size_t row, std::size_t depth) const {
  constexpr std::size_t kIndentWidth = 2;
  const IndexRange span = vector.get_child_range(row);
  const bool is_struct = vector.type == TypeId::Struct;
  const std::size_t member_count = is_struct ? vector.children->size() : span.size;
  const auto get_name = [&](std::size_t i) {
    return is_struct ? vector.type.fields()[i].name : format_map_key(vector.child(0), span.offset + i);
  };
  std::vector<std::pair<std::string, std::size_t>> sorted_members;
  for (std::size_t i = 0; sorts_keys_ && i < member_count; ++i) sorted_members.emplace_back(get_name(i), i);
  std::ranges::sort(sorted_members);

  out += '{';
  const std::size_t start = out.size();
  for (std::size_t position = 0; position < member_count; ++position) {
    const std::size_t i = sorts_keys_ ? sorted_members[position].second : position;
    const Vector& values = is_struct ? vector.child(i) : vector.child(1);
    const std::size_t value_row = span.offset + (is_struct ? 0 : i);
    if (is_struct && skips_null_fields_ && values.is_null(value_row)) continue;
    if (out.size() > start) out += ',';
    if (is_pretty_) out.append("\n").append(kIndentWidth * (depth + 1), ' ');
    if (is_struct) {
      append_json_string(out, vector.type.fields()[i].name);
    } else {
      append_json_string(out, get_name(i));
    }
    if (is_pretty_) out += ' ';
    out += ':';
    if (is_pretty_) out += ' ';
    append_json_value(out, values, value_row, depth + 1);
  }
  if (is_pretty_) out += out.size() == start ? " " : "\n" + std::string(kIndentWidth * depth, ' ');
  out += '}';
}

/// Spark writes a date, a timestamp or an interval key as the integer that stores it.
std::string JsonWriter::format_map_key(const Vector& keys, std::size_t row) const {
  if (!is_lossless_ && (is_datetime(keys.type) || keys.type == TypeId::Time || is_ansi_interval(keys.type)))
    return std::to_string(static_cast<std::int64_t>(keys.get_integer(row)));
  return format_value(keys, row, time_formats_.zone(), TextStyle::LegacyCast);
}

}  // namespace tenon
