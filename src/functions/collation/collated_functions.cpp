#include "functions/collation/collated_functions.hpp"

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <unicode/locid.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <cstdlib>
#include <ranges>
#include <tuple>

#include "casts/cast_kernel.hpp"
#include "common/string_search.hpp"
#include "common/strings.hpp"
#include "functions/collation/collator.hpp"
#include "functions/registry.hpp"

namespace tenon {
namespace {

using std::int32_t;
using std::size_t;
using std::string_view;
using enum Collator::Overlap;

bool contains(const Collator& collator, string_view text, string_view part) {
  part = collator.trim_ignored_spaces(part);
  return part.empty() || !collator.find_matches(collator.trim_ignored_spaces(text), part, Forbidden, 1).empty();
}

bool starts_with(const Collator& collator, string_view text, string_view prefix) {
  prefix = collator.trim_ignored_spaces(prefix);
  const auto& matches = collator.find_matches(collator.trim_ignored_spaces(text), prefix, Forbidden, 1);
  return prefix.empty() || (!matches.empty() && matches[0].begin == 0);
}

bool ends_with(const Collator& collator, string_view text, string_view suffix) {
  text = collator.trim_ignored_spaces(text);
  suffix = collator.trim_ignored_spaces(suffix);
  const auto& matches = collator.find_matches(text, suffix, Allowed);
  return suffix.empty() || (!matches.empty() && matches.back().end == text.size());
}

/// Counts the occurrences from the character `start` on. A negative `start` counts from the end, and searches backward.
int32_t find_position(const Collator& collator, string_view text, string_view part, int32_t start, int32_t occurrence) {
  if (occurrence < 1)
    throw_error("INVALID_PARAMETER_VALUE.OCCURRENCE", "The parameter `occurrence` must be positive, but is {}.",
                occurrence);
  part = collator.trim_ignored_spaces(part);
  if (part.empty()) return 1;
  const std::int64_t start_index = start > 0 ? start - 1 : static_cast<std::int64_t>(count_characters(text)) + start;
  if (start == 0 || start_index < 0) return 0;
  const size_t start_offset = get_character_offset(text, static_cast<size_t>(start_index));
  const auto& matches = collator.find_matches(text, part, Allowed);
  const std::int64_t index =
      start > 0
          ? std::ranges::lower_bound(matches, start_offset, {}, &TextRange::begin) - matches.begin() + occurrence - 1
          : std::ranges::upper_bound(matches, start_offset, {}, &TextRange::begin) - matches.begin() - occurrence;
  if (index < 0 || index >= std::ssize(matches)) return 0;
  return static_cast<int32_t>(count_characters(text.substr(0, matches[static_cast<size_t>(index)].begin)) + 1);
}

int32_t locate(const Collator& collator, string_view part, string_view text, int32_t start) {
  return start < 1 ? 0 : find_position(collator, text, part, start, 1);
}

int32_t find_in_set(const Collator& collator, string_view item, string_view list) {
  if (item.contains(',')) return 0;
  int32_t position = 0;
  for (const string_view candidate : absl::StrSplit(list, ',')) {
    ++position;
    if (collator.equals(candidate, item)) return position;
  }
  return 0;
}

string_view replace(const Collator& collator, string_view text, string_view search, string_view replacement) {
  std::string& result = get_scratch_string();
  size_t position = 0;
  for (const TextRange& match : collator.find_matches(text, search, Forbidden)) {
    result.append(text.substr(position, match.begin - position)).append(replacement);
    check_string_size(result.size());
    position = match.end;
  }
  return result.append(text.substr(position));
}

string_view substring_index(const Collator& collator, string_view text, string_view delimiter, int32_t count) {
  delimiter = collator.trim_ignored_spaces(delimiter);
  if (delimiter.empty() || count == 0) return "";
  const auto& matches = collator.find_matches(text, delimiter, Allowed);
  const auto match_count = static_cast<size_t>(std::abs(std::int64_t{count}));
  if (match_count > matches.size()) return text;
  return count > 0 ? text.substr(0, matches[match_count - 1].begin)
                   : text.substr(matches[matches.size() - match_count].end);
}

/// Returns the text between the delimiters `index` - 1 and `index`.
string_view get_part(string_view text, const std::vector<TextRange>& delimiters, size_t index) {
  const size_t begin = index == 0 ? 0 : delimiters[index - 1].end;
  return text.substr(begin, (index == delimiters.size() ? text.size() : delimiters[index].begin) - begin);
}

string_view split_part(const Collator& collator, string_view text, string_view delimiter, int32_t part_number) {
  if (part_number == 0) throw_error("INVALID_INDEX_OF_ZERO", "The index 0 is invalid. The first part has the index 1.");
  const auto& delimiters = collator.find_matches(text, collator.trim_ignored_spaces(delimiter), Forbidden);
  const std::int64_t index = part_number > 0 ? part_number - 1 : std::ssize(delimiters) + 1 + part_number;
  return index < 0 || index > std::ssize(delimiters) ? "" : get_part(text, delimiters, static_cast<size_t>(index));
}

/// Where a character of a set matches a text.
struct CharacterMatch {
  TextRange range;
  size_t character_index;
};

string_view get_character(string_view text, size_t index) {
  text.remove_prefix(get_character_offset(text, index));
  return text.substr(0, get_character_offset(text, 1));
}

/// Returns the matches by position, then longest first, then by character. It is valid until the thread's next call.
const std::vector<CharacterMatch>& find_characters(const Collator& collator, string_view text, string_view characters) {
  thread_local std::vector<CharacterMatch> matches;
  matches.clear();
  for (size_t index = 0; !characters.empty(); ++index) {
    const string_view character = get_character(characters, 0);
    for (const TextRange& range : collator.find_matches(text, character, Allowed)) matches.push_back({range, index});
    characters.remove_prefix(character.size());
  }
  std::ranges::sort(matches, {}, [](const CharacterMatch& match) {
    return std::tuple(match.range.begin, ~match.range.end, match.character_index);
  });
  return matches;
}

string_view translate(const Collator& collator, string_view text, string_view from, string_view to) {
  std::string& result = get_scratch_string();
  size_t position = 0;
  for (const auto& [range, character_index] : find_characters(collator, text, from)) {
    if (range.begin < position) continue;
    result.append(text.substr(position, range.begin - position)).append(get_character(to, character_index));
    position = range.end;
  }
  return result.append(text.substr(position));
}

string_view trim_left(const Collator& collator, string_view characters, string_view text) {
  size_t begin = 0;
  for (const CharacterMatch& match : find_characters(collator, text, characters)) {
    if (match.range.begin == begin) begin = match.range.end;
  }
  return text.substr(begin);
}

/// Trailing spaces that the collation ignores stay, and do not stop the trimming.
string_view trim_right(const Collator& collator, string_view characters, string_view text) {
  const string_view significant = characters.contains(' ') ? text : collator.trim_ignored_spaces(text);
  size_t end = significant.size();
  for (const CharacterMatch& match : std::views::reverse(find_characters(collator, significant, characters))) {
    if (match.range.end == end) end = match.range.begin;
  }
  return get_scratch_string().append(text.substr(0, end)).append(text.substr(significant.size()));
}

string_view trim_both(const Collator& collator, string_view characters, string_view text) {
  return trim_right(collator, characters, trim_left(collator, characters, text));
}

enum class LetterCase : std::uint8_t { Upper, Lower, Title };

template <LetterCase Case>
string_view map_case(const Collator& collator, string_view text) {
  std::string& result = get_scratch_string();
  // As in Spark, the locale does not apply to ASCII text, so a Turkish "i" alone becomes "I".
  if (Case != LetterCase::Title && is_ascii(text))
    return result = Case == LetterCase::Upper ? to_ascii_upper(text) : to_ascii_lower(text);
  const icu::Locale locale(collator.get_rules_locale().c_str());
  icu::UnicodeString utf16 = icu::UnicodeString::fromUTF8(text);
  switch (Case) {
    case LetterCase::Upper: utf16.toUpper(locale); break;
    case LetterCase::Lower: utf16.toLower(locale); break;
    case LetterCase::Title: utf16.toTitle(nullptr, locale); break;
  }
  return utf16.toUTF8String(result);
}

/// Removes the first argument, which is the name of the collation.
const Collator& take_collator(CallSite& site) {
  const Vector name = site.get_constant(0, StringType);
  site.args.erase(site.args.begin());
  return Collator::get(name.get_string(0));
}

template <class Result, class... In>
Function& add_kernel(FunctionRegistry& registry, string_view names, Result (*body)(const Collator&, In...)) {
  return registry.add(names, 1 + sizeof...(In), [body](CallSite& site) {
    const Collator* collator = &take_collator(site);
    size_t index = 0;
    (site.coerce(index++, kTypeOf<In>), ...);
    Kernel kernel = make_row_kernel<In...>(kTypeOf<Result>, [=](In... values) { return body(*collator, values...); });
    kernel.bind_key = collator->collation().get_name();
    return site.make_expr(kTypeOf<Result>, std::move(kernel));
  });
}

/// Splits at a delimiter that is not a regular expression, into a positive number of parts at most.
ExprPtr bind_split(CallSite& site) {
  const Collator* collator = &take_collator(site);
  const DataType type = DataType::array(StringType, false);
  Kernel kernel = make_builder_kernel(type, [collator](Vectors args, size_t row, VectorBuilder& out) {
    const string_view text = args[0].get_string(row);
    const auto max_count = static_cast<size_t>(args[2].at<int32_t>(row) - 1);
    const auto& delimiters = collator->find_matches(text, args[1].get_string(row), Forbidden, max_count);
    for (size_t i = 0; i <= delimiters.size(); ++i) out.child(0).append_string(get_part(text, delimiters, i));
    out.finish_nested_value();
  });
  kernel.bind_key = collator->collation().get_name();
  return site.make_expr(type, std::move(kernel));
}

/// The call stays in the plan even if it changes no type, since it makes the collation explicit.
ExprPtr bind_collate(CallSite& site) {
  if (site.type(1) != TypeId::String)
    throw_error("UNEXPECTED_INPUT_TYPE", "The parameter `collationName` of `collate` must be a STRING.");
  if (!is_constant(site.args[1]))
    throw_error("NON_FOLDABLE_ARGUMENT", "The parameter `collationName` of `collate` must be a constant.");
  const Vector name = site.get_constant(1, StringType);
  const DataType type = DataType::collatedString(parse_qualified_collation(name.get_string(0)).get_name());
  site.require_type(0, TypeId::String);
  site.args.pop_back();
  return site.make_expr(type, make_cast_kernel(site.type(0), type, get_cast_mode(site.settings, false)));
}

ExprPtr bind_collation_name(CallSite& site) {
  const string_view name = site.require_type(0, TypeId::String).collation();
  if (name == kIndeterminateCollation) return make_string_literal(name);
  return make_string_literal(
      fmt::format("{}.{}.{}", kCollationCatalog, kCollationSchema, parse_collation(name).get_name()));
}

std::string format_collate_label(const std::vector<std::string>& args) {
  return fmt::format("collate({}, {})", args[0], args[1].substr(args[1].rfind('.') + 1));
}

}  // namespace

void register_collated_functions(FunctionRegistry& registry) {
  registry.add("collate", 2, bind_collate).set_label_formatter(format_collate_label);
  registry.add("collation", 1, bind_collation_name);
  const ExprPtr one = make_int_literal(1);
  add_kernel(registry, "(collated_contains)", contains);
  add_kernel(registry, "(collated_startswith)", starts_with);
  add_kernel(registry, "(collated_endswith)", ends_with);
  add_kernel(registry, "(collated_instr)", find_position).set_default_args({one, one});
  add_kernel(registry, "(collated_locate) (collated_position)", locate).set_default_args({one});
  add_kernel(registry, "(collated_find_in_set)", find_in_set);
  add_kernel(registry, "(collated_replace)", replace).set_default_args({make_string_literal("")});
  add_kernel(registry, "(collated_substring_index)", substring_index);
  add_kernel(registry, "(collated_split_part)", split_part);
  add_kernel(registry, "(collated_translate)", translate);
  add_kernel(registry, "(collated_ltrim)", trim_left);
  add_kernel(registry, "(collated_rtrim)", trim_right);
  add_kernel(registry, "(collated_trim) (collated_btrim)", trim_both);
  add_kernel(registry, "(collated_upper) (collated_ucase)", map_case<LetterCase::Upper>);
  add_kernel(registry, "(collated_lower) (collated_lcase)", map_case<LetterCase::Lower>);
  add_kernel(registry, "(collated_initcap)", map_case<LetterCase::Title>);
  registry.add("(collated_split)", 4, bind_split);
}

}  // namespace tenon
