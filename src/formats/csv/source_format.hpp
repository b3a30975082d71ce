#pragma once

#include "formats/csv/locale_format.hpp"

namespace tenon {

/// How the values of a CSV column are written in its files. It is encoded in the name of the column's source text
/// field (common/source_text.hpp), so that it reaches the analyzer and a cluster's tasks with the schema.
struct SourceFormat {
  friend bool operator==(const SourceFormat&, const SourceFormat&) = default;

  /// Returns the locale format, if the column has one and it is not ambiguous.
  std::optional<LocaleFormat> get_locale_format() const;

  /// Empty for plain values. It has one member unless `is_ambiguous`.
  LocaleFormatMask locale_formats = 0;
  /// Only the option `decimal` or `dates`, or the other side of a join, can choose among `locale_formats`.
  bool is_ambiguous = false;
  /// Some value, such as `1.234` or `01/02/2024`, has another meaning in another locale format.
  bool has_ambiguous_values = false;
  /// The files have different locale formats, so only the column's values can be compared.
  bool varies_by_file = false;
  /// Some values have no digit, such as `Total`. The column is then not converted, and only joins use `locale_formats`.
  bool has_words = false;
  /// The option `decimal` or `dates` asks for the conversion, so CSV output has the converted values.
  bool is_explicit = false;
  /// For a STRING column: its first values, words aside, are integers.
  bool starts_with_integers = false;
};

/// Returns the source text field of the column `column_name`.
StructField make_source_text_field(std::string_view column_name, const SourceFormat& format);

struct SourceTextField {
  std::string column_name;
  SourceFormat format;
};

/// Returns nullopt if `field_name` is not that of a source text field.
std::optional<SourceTextField> parse_source_text_field(std::string_view field_name);

}  // namespace tenon
