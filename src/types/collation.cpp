#include "types/collation.hpp"

#include <absl/strings/match.h>
#include <fmt/format.h>
#include <unicode/coll.h>

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <ranges>
#include <span>

#include "common/errors.hpp"
#include "common/strings.hpp"

namespace tenon {
namespace {

constexpr std::string_view kTrimSuffix = "_RTRIM";

/// Returns the ICU collations without specifiers, by uppercase name.
const std::map<std::string, Collation, std::less<>>& get_icu_collations() {
  static const auto kCollations = [] {
    std::map<std::string, Collation, std::less<>> collations{{"UNICODE", {Collation::Kind::Icu, "UNICODE"}}};
    std::int32_t count = 0;
    const icu::Locale* locales = icu::Collator::getAvailableLocales(count);
    for (const icu::Locale& locale : std::span(locales, static_cast<std::size_t>(count))) {
      if (*locale.getVariant() != '\0') continue;
      std::string name = locale.getLanguage();
      for (const std::string_view subtag : {locale.getScript(), locale.getISO3Country()}) {
        if (!subtag.empty()) (name += '_') += subtag;
      }
      collations[to_ascii_upper(name)] = {Collation::Kind::Icu, name, locale.getName()};
    }
    return collations;
  }();
  return kCollations;
}

std::optional<Collation> find_utf8_collation(std::string_view name) {
  const bool trims = name.ends_with(kTrimSuffix);
  if (trims) name.remove_suffix(kTrimSuffix.size());
  const bool is_lowercase = name == "UTF8_LCASE";
  if (!is_lowercase && name != "UTF8_BINARY") return std::nullopt;
  return Collation{.kind = is_lowercase ? Collation::Kind::Lowercase : Collation::Kind::Binary,
                   .base_name = std::string(name),
                   .ignores_case = is_lowercase,
                   .ignores_trailing_spaces = trims};
}

/// The specifiers that follow the locale may be in any order, but each kind occurs at most once.
std::optional<Collation> find_icu_collation(std::string_view name) {
  std::vector<std::string_view> specifiers;
  while (!get_icu_collations().contains(name)) {
    const std::size_t separator = name.rfind('_');
    if (separator == std::string_view::npos) return std::nullopt;
    specifiers.push_back(name.substr(separator + 1));
    name = name.substr(0, separator);
  }
  const auto count = [&](std::string_view specifier) { return std::ranges::count(specifiers, specifier); };
  std::ptrdiff_t valid_count = 0;
  for (const auto kind_count : {count("CI") + count("CS"), count("AI") + count("AS"), count("RTRIM")})
    valid_count += kind_count == 1;
  if (valid_count != std::ssize(specifiers)) return std::nullopt;
  Collation collation = get_icu_collations().find(name)->second;
  collation.ignores_case = count("CI") > 0;
  collation.ignores_accents = count("AI") > 0;
  collation.ignores_trailing_spaces = count("RTRIM") > 0;
  return collation;
}

}  // namespace

std::string Collation::get_name() const {
  return fmt::format("{}{}{}{}", base_name, kind == Kind::Icu && ignores_case ? "_CI" : "",
                     ignores_accents ? "_AI" : "", ignores_trailing_spaces ? kTrimSuffix : "");
}

Collation parse_collation(std::string_view name) {
  const std::string upper_name = name.empty() ? "UTF8_BINARY" : to_ascii_upper(name);
  if (auto collation = find_utf8_collation(upper_name).or_else([&] { return find_icu_collation(upper_name); }))
    return *std::move(collation);
  std::vector<std::string> names;
  for (const Collation& collation : list_collations()) names.push_back(collation.get_name());
  throw_error("COLLATION_INVALID_NAME", "There is no collation {}. Did you mean one of the following? {}.",
              quote_identifier(truncate_for_message(name)), format_suggestions(name, names));
}

Collation parse_qualified_collation(std::string_view name) {
  const std::string prefix = fmt::format("{}.{}.", kCollationCatalog, kCollationSchema);
  if (absl::StartsWithIgnoreCase(name, prefix)) name.remove_prefix(prefix.size());
  if (name.empty()) throw_error("COLLATION_INVALID_NAME", "The name of a collation cannot be empty.");
  return parse_collation(name);
}

std::vector<Collation> list_collations() {
  std::vector<Collation> collations;
  for (const char* name : {"UTF8_BINARY", "UTF8_LCASE", "UTF8_BINARY_RTRIM", "UTF8_LCASE_RTRIM"})
    collations.push_back(parse_collation(name));
  const auto utf8_count = std::ssize(collations);
  for (const std::string& locale_name : std::views::keys(get_icu_collations())) {
    for (const char* specifiers : {"", "_AI", "_CI", "_CI_AI"}) {
      for (const std::string_view suffix : {std::string_view(), kTrimSuffix})
        collations.push_back(parse_collation(fmt::format("{}{}{}", locale_name, specifiers, suffix)));
    }
  }
  std::ranges::sort(collations.begin() + utf8_count, collations.end(), {}, &Collation::get_name);
  return collations;
}

}  // namespace tenon
