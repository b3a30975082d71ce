#include "formats/csv/source_format.hpp"

#include <absl/strings/strip.h>
#include <fmt/format.h>

#include "common/source_text.hpp"

namespace tenon {
namespace {

constexpr bool SourceFormat::* kFlags[] = {&SourceFormat::is_ambiguous,   &SourceFormat::has_ambiguous_values,
                                           &SourceFormat::varies_by_file, &SourceFormat::has_words,
                                           &SourceFormat::is_explicit,    &SourceFormat::starts_with_integers};
/// The name has a binary digit for each locale format and each flag.
constexpr std::size_t kDigitCount = std::size(kLocaleFormats) + std::size(kFlags);

}  // namespace

std::optional<LocaleFormat> SourceFormat::get_locale_format() const {
  const auto* found = std::ranges::find(kLocaleFormats, locale_formats, to_mask);
  return is_ambiguous || found == std::end(kLocaleFormats) ? std::nullopt : std::optional(*found);
}

StructField make_source_text_field(std::string_view column_name, const SourceFormat& format) {
  std::string digits;
  for (const LocaleFormat locale_format : kLocaleFormats)
    digits += (format.locale_formats & to_mask(locale_format)) != 0 ? '1' : '0';
  for (const auto flag : kFlags) digits += format.*flag ? '1' : '0';
  return {fmt::format("{}{}{}", kSourceTextPrefix, digits, column_name), StringType};
}

std::optional<SourceTextField> parse_source_text_field(std::string_view field_name) {
  if (!absl::ConsumePrefix(&field_name, kSourceTextPrefix) || field_name.size() < kDigitCount) return std::nullopt;
  SourceTextField field{.column_name = std::string(field_name.substr(kDigitCount)), .format = {}};
  const char* digit = field_name.data();
  for (const LocaleFormat locale_format : kLocaleFormats) {
    if (*digit++ == '1') field.format.locale_formats |= to_mask(locale_format);
  }
  for (const auto flag : kFlags) field.format.*flag = *digit++ == '1';
  return field;
}

}  // namespace tenon
