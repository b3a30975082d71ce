#pragma once

#include "vector/vector.hpp"

// Numbers and dates in a locale's format, such as 1.234,5 and 31/12/2024, and their plain forms 1234.5 and 2024-12-31.
namespace tenon {

enum class LocaleFormat : std::uint8_t { DecimalComma, DecimalPoint, DayFirst, MonthFirst, YearFirst };

inline constexpr LocaleFormat kLocaleFormats[] = {LocaleFormat::DecimalComma, LocaleFormat::DecimalPoint,
                                                  LocaleFormat::DayFirst, LocaleFormat::MonthFirst,
                                                  LocaleFormat::YearFirst};

/// A set of locale formats, with one bit for each.
using LocaleFormatMask = std::uint8_t;

constexpr LocaleFormatMask to_mask(LocaleFormat locale_format) {
  return static_cast<LocaleFormatMask>(1 << static_cast<int>(locale_format));
}
constexpr bool is_number_format(LocaleFormat locale_format) { return locale_format <= LocaleFormat::DecimalPoint; }

/// Stores the plain form of `text` in `out`, or returns false if `text` does not match `locale_format`. Sets
/// `has_short_year` for a date whose year has two digits.
bool normalize_value(std::string_view text, LocaleFormat locale_format, std::string& out, bool& has_short_year);
/// Converts the values of `fields` that match `locale_format`, and copies the others.
Vector normalize_values(const Vector& fields, LocaleFormat locale_format);

}  // namespace tenon
