#include "formats/csv/locale_detection.hpp"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "common/strings.hpp"

namespace tenon {
namespace {

using enum LocaleFormat;

constexpr std::size_t kIsoDateLength = 10;

/// `text` is a number with separators.
bool could_be_list_or_address(std::string_view text) {
  const std::vector<std::string_view> groups = absl::StrSplit(text, text.contains(',') ? ',' : '.');
  const auto has_three_digits = [](std::string_view group) {
    return group.size() == 3 && std::ranges::all_of(group, is_digit);
  };
  const auto is_octet = [](std::string_view group) {
    return std::ranges::all_of(group, is_digit) && (group.size() < 3 || group <= "255");
  };
  return std::ranges::all_of(groups, has_three_digits) ||
         (!text.contains(',') && groups.size() == 4 && std::ranges::all_of(groups, is_octet));
}

/// A column that matches both number formats, such as one of `201,202`, is ambiguous instead.
bool is_list_or_address(const LocaleCandidates& column) {
  return column.is_localized() && column.allows(DecimalComma) != column.allows(DecimalPoint) &&
         !column.has_unambiguous_number;
}

bool has_two_meanings(std::string_view text) {
  std::string first_meaning;
  std::string plain;
  bool has_short_year = false;
  for (const LocaleFormat locale_format : kLocaleFormats) {
    if (!normalize_value(text, locale_format, plain, has_short_year)) continue;
    if (first_meaning.empty()) first_meaning = plain;
    if (plain != first_meaning) return true;
  }
  return false;
}

/// Returns the one of `choices` on which all columns that match exactly one agree, or nullopt.
std::optional<LocaleFormat> find_consensus(std::span<const LocaleCandidates> columns,
                                           std::initializer_list<LocaleFormat> choices) {
  std::optional<LocaleFormat> consensus;
  for (const LocaleCandidates& column : columns) {
    const auto is_allowed = [&](LocaleFormat locale_format) { return column.allows(locale_format); };
    if (!column.is_localized() || column.has_words || is_list_or_address(column) ||
        std::ranges::count_if(choices, is_allowed) != 1)
      continue;
    const LocaleFormat column_format = *std::ranges::find_if(choices, is_allowed);
    if (consensus && consensus != column_format) return std::nullopt;
    consensus = column_format;
  }
  return consensus;
}

ColumnLocale make_ambiguous_locale(const std::string& example, std::string_view reason, std::string_view flags) {
  return {std::nullopt,
          fmt::format("has values such as '{}', {}. Pass {}", truncate_for_message(example), reason, flags)};
}

ColumnLocale choose_for_numbers(const LocaleCandidates& column, std::optional<LocaleFormat> requested_format,
                                std::optional<LocaleFormat> consensus, bool is_comma_delimited) {
  constexpr std::string_view kFlags = "--decimal comma, --decimal point, or to leave them as they are --decimal keep";
  if (requested_format)
    return {column.allows(*requested_format) && (column.is_localized() || !column.dotted_example.empty())
                ? requested_format
                : std::nullopt};
  if (!column.is_localized()) {
    const bool may_be_grouped =
        consensus == DecimalComma && column.allows(DecimalComma) && !column.dotted_example.empty();
    return may_be_grouped
               ? make_ambiguous_locale(column.dotted_example,
                                       "whose point may separate thousands, as the file has decimal commas", kFlags)
               : ColumnLocale{};
  }
  if (!column.allows(DecimalComma)) return {DecimalPoint};
  if (!column.has_comma && column.allows(DecimalPoint) && column.dotted_example.empty()) return {DecimalPoint};
  if (column.allows(DecimalPoint))
    return consensus && !is_comma_delimited
               ? ColumnLocale{consensus}
               : make_ambiguous_locale(column.example, "whose comma may be a decimal mark or may separate thousands",
                                       kFlags);
  return is_comma_delimited ? make_ambiguous_locale(column.example,
                                                    "which may be numbers with a decimal comma or may be lists", kFlags)
                            : ColumnLocale{DecimalComma};
}

ColumnLocale choose_for_dates(const LocaleCandidates& column, std::optional<LocaleFormat> requested_format,
                              std::optional<LocaleFormat> consensus) {
  constexpr std::string_view kFlags =
      "--dates dmy, --dates mdy, --dates ymd, or to leave them as they are --dates keep";
  if (!column.is_localized()) return {};
  if (requested_format && column.allows(*requested_format)) return {requested_format};
  if (column.has_short_year) return make_ambiguous_locale(column.example, "whose year has two digits", kFlags);
  if (column.allows(YearFirst)) return {YearFirst};
  if (!column.allows(DayFirst) || !column.allows(MonthFirst)) return {column.allows(DayFirst) ? DayFirst : MonthFirst};
  return consensus ? ColumnLocale{consensus}
                   : make_ambiguous_locale(column.example, "which may have the day or the month first", kFlags);
}

/// Returns nullopt if the option `name` is unset or is `keep`.
std::optional<LocaleFormat> parse_format_option(const Options& options, const char* name,
                                                const std::map<std::string, LocaleFormat>& choices,
                                                const char* expected) {
  const std::string value = to_ascii_lower(options.get_string(name).value_or("keep"));
  if (value != "keep" && !choices.contains(value)) options.throw_invalid_value(name, expected);
  return value == "keep" ? std::nullopt : std::optional(choices.at(value));
}

std::optional<LocaleFormat> get_decimal_option(const Options& options) {
  return parse_format_option(
      options, "decimal", {{"comma", DecimalComma}, {",", DecimalComma}, {"point", DecimalPoint}, {".", DecimalPoint}},
      "comma, point or keep");
}

std::optional<LocaleFormat> get_dates_option(const Options& options) {
  return parse_format_option(options, "dates", {{"dmy", DayFirst}, {"mdy", MonthFirst}, {"ymd", YearFirst}},
                             "dmy, mdy, ymd or keep");
}

}  // namespace

void LocaleCandidates::observe(const Vector& fields) {
  std::string plain;
  for (std::size_t row = 0; row < fields.size && !has_no_candidates(); ++row) {
    const std::string_view text = fields.get_string(row);
    if (fields.is_null(row) || text.empty()) continue;
    if (std::ranges::any_of(text, is_digit)) {
      observe_value(text, plain);
    } else {
      has_words = true;
    }
  }
}

void LocaleCandidates::observe_value(std::string_view text, std::string& plain) {
  bool is_plain = false;
  for (const LocaleFormat locale_format : kLocaleFormats) {
    if (!allows(locale_format)) continue;
    if (!normalize_value(text, locale_format, plain, has_short_year)) {
      allowed_ &= static_cast<LocaleFormatMask>(~to_mask(locale_format));
    } else if (is_number_format(locale_format)) {
      is_plain |= plain == text;
    } else if (text.starts_with(std::string_view(plain).substr(0, kIsoDateLength))) {
      // An ISO date reads the same in every order.
      is_plain = true;
      break;
    }
  }
  const bool has_point = text.contains('.');
  has_comma |= text.contains(',');
  if (has_point && dotted_example.empty()) dotted_example = text;
  if (is_plain && !has_point) return;
  if (!is_plain && example.empty()) example = text;
  has_ambiguous_values = has_ambiguous_values || has_two_meanings(text);
  has_unambiguous_number = has_unambiguous_number || !could_be_list_or_address(text);
}

void LocaleCandidates::merge(const LocaleCandidates& other) {
  allowed_ &= other.allowed_;
  has_short_year |= other.has_short_year;
  has_comma |= other.has_comma;
  has_words |= other.has_words;
  has_ambiguous_values |= other.has_ambiguous_values;
  has_unambiguous_number |= other.has_unambiguous_number;
  if (example.empty()) example = other.example;
  if (dotted_example.empty()) dotted_example = other.dotted_example;
}

std::vector<ColumnLocale> choose_column_locales(std::span<const LocaleCandidates> columns, bool is_comma_delimited,
                                                const Options& options) {
  const auto decimal_option = get_decimal_option(options);
  const auto dates_option = get_dates_option(options);
  const auto decimal_consensus = find_consensus(columns, {DecimalComma, DecimalPoint});
  const auto date_consensus = find_consensus(columns, {DayFirst, MonthFirst});
  const auto choose = [&](const LocaleCandidates& column) -> ColumnLocale {
    if (column.has_no_candidates()) return {};
    if (!column.allows(DecimalComma) && !column.allows(DecimalPoint))
      return !dates_option && options.get_string("dates") ? ColumnLocale{}
                                                          : choose_for_dates(column, dates_option, date_consensus);
    // In a file with commas between its fields, 1.200.300 is a version or an id as often as it is a number.
    const bool has_only_points = column.is_localized() && !column.has_comma &&
                                 column.example.find_first_not_of("-0123456789.") == std::string::npos;
    const bool is_text =
        options.get_string("decimal") || is_list_or_address(column) || (has_only_points && is_comma_delimited);
    return !decimal_option && is_text
               ? ColumnLocale{}
               : choose_for_numbers(column, decimal_option, decimal_consensus, is_comma_delimited);
  };
  std::vector<ColumnLocale> column_locales;
  for (const LocaleCandidates& column : columns) column_locales.emplace_back(choose(column)).candidates = column;
  return column_locales;
}

bool has_explicit_locale_format(const Options& options) {
  return get_decimal_option(options) || get_dates_option(options);
}

SourceFormat merge_column_locales(std::span<const ColumnLocale> files, const Options& options) {
  SourceFormat format;
  LocaleCandidates all_files;
  bool has_ambiguity = false;
  for (const ColumnLocale& file : files) {
    if (file.candidates.has_no_candidates()) return {};
    all_files.merge(file.candidates);
    has_ambiguity |= !file.ambiguity_message.empty();
    if (file.locale_format) format.locale_formats |= to_mask(*file.locale_format);
  }
  format.has_ambiguous_values = all_files.has_ambiguous_values;
  if (format.locale_formats == 0 && !has_ambiguity) {
    format.starts_with_integers = all_files.has_only_integers();
    return format;
  }
  format.has_words = all_files.has_words;
  if (format.locale_formats == 0) {
    format.is_ambiguous = true;
    format.locale_formats = all_files.get_allowed();
    return format;
  }
  const std::optional<LocaleFormat> locale_format = format.get_locale_format();
  const auto has_other_format = [&](const ColumnLocale& file) {
    const bool has_plain_fractions =
        !file.locale_format && file.ambiguity_message.empty() && !file.candidates.dotted_example.empty();
    return !file.candidates.allows(*locale_format) || (locale_format == DecimalComma && has_plain_fractions);
  };
  format.varies_by_file = !locale_format || std::ranges::any_of(files, has_other_format);
  const bool is_number = (format.locale_formats & (to_mask(DecimalComma) | to_mask(DecimalPoint))) != 0;
  format.is_explicit = (is_number ? get_decimal_option(options) : get_dates_option(options)).has_value();
  return format;
}

ColumnLocale resolve_column_locale(const ColumnLocale& file, const SourceFormat& format) {
  if (format.has_words || file.candidates.has_words || (format.locale_formats == 0 && !format.is_ambiguous)) return {};
  const std::optional<LocaleFormat> locale_format = format.get_locale_format();
  const bool is_resolved_by_other_files = !file.ambiguity_message.empty() && locale_format && !format.varies_by_file;
  return is_resolved_by_other_files ? ColumnLocale{locale_format} : file;
}

}  // namespace tenon
