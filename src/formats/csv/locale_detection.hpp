#pragma once

#include "common/options.hpp"
#include "formats/csv/source_format.hpp"

// Detects the locale format of a CSV column. A column has a locale format only if all of its values match it.
namespace tenon {

/// The locale formats that match all observed values of a column. A value with no digit only sets `has_words`.
class LocaleCandidates {
 public:
  void observe(const Vector& fields);
  void merge(const LocaleCandidates& other);

  LocaleFormatMask get_allowed() const { return allowed_; }
  bool allows(LocaleFormat locale_format) const { return (allowed_ & to_mask(locale_format)) != 0; }
  bool is_empty() const { return allowed_ == kAllFormats; }
  bool has_no_candidates() const { return allowed_ == 0; }
  /// Some value is neither a plain number nor an ISO date. `example` is the first.
  bool is_localized() const { return !has_no_candidates() && !example.empty(); }
  bool has_only_integers() const {
    return !is_empty() && allows(LocaleFormat::DecimalPoint) && example.empty() && dotted_example.empty();
  }

  std::string example;
  /// The first number with a point that might separate thousands.
  std::string dotted_example;
  bool has_comma = false;
  bool has_short_year = false;
  bool has_words = false;
  /// Some value has different meanings in two locale formats.
  bool has_ambiguous_values = false;
  /// Some value with separators looks like neither a list (`101,102,103`) nor an IP address.
  bool has_unambiguous_number = false;

 private:
  static constexpr LocaleFormatMask kAllFormats = (1 << std::size(kLocaleFormats)) - 1;

  void observe_value(std::string_view text, std::string& plain);

  LocaleFormatMask allowed_ = kAllFormats;
};

struct ColumnLocale {
  /// Nullopt for plain values, for text, and if `ambiguity_message` is set.
  std::optional<LocaleFormat> locale_format{};
  /// If the values can be read in two ways: the error message for a query that needs them.
  std::string ambiguity_message{};
  LocaleCandidates candidates{};
};

/// The options `decimal` and `dates` resolve an ambiguity that the file's other columns do not.
std::vector<ColumnLocale> choose_column_locales(std::span<const LocaleCandidates> columns, bool is_comma_delimited,
                                                const Options& options);
/// Returns true if the option `decimal` or `dates` names a locale format.
bool has_explicit_locale_format(const Options& options);

/// Returns the format of a column of a table, given its locale format in each file that has the column.
SourceFormat merge_column_locales(std::span<const ColumnLocale> files, const Options& options);
/// Returns the locale format from which to convert one file's values, for a table column of `format`. Its
/// `ambiguity_message` is set if they cannot be converted.
ColumnLocale resolve_column_locale(const ColumnLocale& file, const SourceFormat& format);

}  // namespace tenon
