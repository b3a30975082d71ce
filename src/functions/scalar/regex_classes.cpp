#include "functions/scalar/regex_classes.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/format.h>
#include <unicode/uchar.h>
#include <unicode/uscript.h>

#include <algorithm>
#include <span>
#include <vector>

#include "common/errors.hpp"
#include "common/strings.hpp"

namespace tenon {
namespace {

using std::string_view;

struct Property {
  /// Separated by spaces.
  string_view names;
  string_view items;
  /// What the property matches under (?i), if that differs.
  string_view caseless_items = {};
};

constexpr string_view kCasedLetters = R"(\p{Lu}\p{Ll}\p{Lt})";
constexpr string_view kCasedCharacters = R"(\p{Lowercase}\p{Uppercase}\p{Lt})";
constexpr string_view kAsciiSpace = R"(\t-\r\x{20})";
constexpr string_view kUnicodeSpace = R"(\p{Z}\t-\r\x{85})";
constexpr string_view kUnicodeWord = R"(\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\x{200C}\x{200D})";
constexpr string_view kUnicodeHexDigit = R"(\p{Nd}\p{Hex_Digit})";

/// The names are case-sensitive.
constexpr Property kPlainProperties[] = {
    {"Lu", R"(\p{Lu})", kCasedLetters},
    {"Ll", R"(\p{Ll})", kCasedLetters},
    {"Lt", R"(\p{Lt})", kCasedLetters},
    {"LC", kCasedLetters},
    {"LD javaLetterOrDigit", R"(\p{L}\p{Nd})"},
    {"L1", R"(\x{0}-\x{FF})"},
    {"all", R"(\x{0}-\x{10FFFF})"},
    {"ASCII", R"(\x{0}-\x{7F})"},
    {"Alnum", "0-9A-Za-z"},
    {"Alpha", "A-Za-z"},
    {"Blank", R"(\t\x{20})"},
    {"Cntrl", R"(\x{0}-\x{1F}\x{7F})"},
    {"Digit", "0-9"},
    {"Graph", R"(\x{21}-\x{7E})"},
    {"Lower", "a-z", "A-Za-z"},
    {"Upper", "A-Z", "A-Za-z"},
    {"Print", R"(\x{20}-\x{7E})"},
    {"Punct", R"(\x{21}-\x{2F}\x{3A}-\x{40}\x{5B}-\x{60}\x{7B}-\x{7E})"},
    {"Space", kAsciiSpace},
    {"XDigit", "0-9A-Fa-f"},
    {"javaLowerCase", R"(\p{Lowercase})", kCasedCharacters},
    {"javaUpperCase", R"(\p{Uppercase})", kCasedCharacters},
    {"javaTitleCase", R"(\p{Lt})", kCasedCharacters},
    {"javaAlphabetic", R"(\p{Alphabetic})"},
    {"javaIdeographic", R"(\p{Ideographic})"},
    {"javaDigit", R"(\p{Nd})"},
    {"javaDefined", R"(\P{Cn})"},
    {"javaLetter", R"(\p{L})"},
    {"javaJavaIdentifierStart", R"(\p{L}\p{Nl}\p{Sc}\p{Pc})"},
    {"javaJavaIdentifierPart",
     R"(\p{L}\p{Nl}\p{Sc}\p{Pc}\p{Nd}\p{Mc}\p{Mn}\p{Cf}\x{0}-\x{8}\x{E}-\x{1B}\x{7F}-\x{9F})"},
    {"javaUnicodeIdentifierStart", R"(\p{ID_Start}\x{2E2F})"},
    {"javaUnicodeIdentifierPart", R"(\p{ID_Continue}\x{2E2F}\p{Cf}\x{0}-\x{8}\x{E}-\x{1B}\x{7F}-\x{9F})"},
    {"javaIdentifierIgnorable", R"(\p{Cf}\x{0}-\x{8}\x{E}-\x{1B}\x{7F}-\x{9F})"},
    {"javaSpaceChar", R"(\p{Z})"},
    {"javaWhitespace",
     R"(\t-\r\x{1C}-\x{20}\x{1680}\x{2000}-\x{2006}\x{2008}-\x{200A}\x{2028}\x{2029}\x{205F}\x{3000})"},
    {"javaISOControl", R"(\p{Cc})"},
    {"javaMirrored", R"(\p{Bidi_Mirrored})"},
};

constexpr string_view kGeneralCategories =
    "C Cc Cf Cn Co Cs L Lm Lo M Mc Me Mn N Nd Nl No P Pc Pd Pe Pf Pi Po Ps S Sc Sk Sm So Z Zl Zp Zs";

/// The POSIX classes after "Is", or under (?U). The names are in upper case and match in any case.
constexpr Property kUnicodePosixProperties[] = {
    {"ALPHA", R"(\p{Alphabetic})"},
    {"LOWER", R"(\p{Lowercase})", kCasedCharacters},
    {"UPPER", R"(\p{Uppercase})", kCasedCharacters},
    {"SPACE", kUnicodeSpace},
    {"PUNCT", R"(\p{P})"},
    {"XDIGIT", kUnicodeHexDigit},
    {"ALNUM", R"(\p{Alphabetic}\p{Nd})"},
    {"CNTRL", R"(\p{Cc})"},
    {"DIGIT", R"(\p{Nd})"},
    {"BLANK", R"(\p{Zs}\t)"},
    {"GRAPH", R"(\p{L}\p{M}\p{N}\p{P}\p{S}\p{Cf}\p{Co})"},
    {"PRINT", R"(\p{L}\p{M}\p{N}\p{P}\p{S}\p{Cf}\p{Co}\p{Zs})"},
};

/// The binary properties after "Is". The names are in upper case and match in any case.
constexpr Property kBinaryProperties[] = {
    {"ALPHABETIC", R"(\p{Alphabetic})"},
    {"ASSIGNED", R"(\P{Cn})"},
    {"CONTROL", R"(\p{Cc})"},
    {"EMOJI", R"(\p{Emoji})"},
    {"EMOJI_PRESENTATION", R"(\p{Emoji_Presentation})"},
    {"EMOJI_MODIFIER", R"(\p{Emoji_Modifier})"},
    {"EMOJI_MODIFIER_BASE", R"(\p{Emoji_Modifier_Base})"},
    {"EMOJI_COMPONENT", R"(\p{Emoji_Component})"},
    {"EXTENDED_PICTOGRAPHIC", R"(\p{Extended_Pictographic})"},
    {"HEXDIGIT HEX_DIGIT", kUnicodeHexDigit},
    {"IDEOGRAPHIC", R"(\p{Ideographic})"},
    {"JOINCONTROL JOIN_CONTROL", R"(\x{200C}\x{200D})"},
    {"LETTER", R"(\p{L})"},
    {"LOWERCASE", R"(\p{Lowercase})", kCasedCharacters},
    {"UPPERCASE", R"(\p{Uppercase})", kCasedCharacters},
    {"TITLECASE", R"(\p{Lt})", kCasedCharacters},
    {"NONCHARACTERCODEPOINT NONCHARACTER_CODE_POINT", R"(\p{Noncharacter_Code_Point})"},
    {"PUNCTUATION", R"(\p{P})"},
    {"WHITESPACE WHITE_SPACE", kUnicodeSpace},
    {"WORD", kUnicodeWord},
};

bool contains_word(string_view words, string_view word) {
  const std::vector<string_view> list = absl::StrSplit(words, ' ');
  return std::ranges::contains(list, word);
}

std::optional<CharacterClass> find_in_table(std::span<const Property> table, string_view name, bool ignores_case) {
  for (const Property& property : table) {
    if (!contains_word(property.names, name)) continue;
    const bool uses_caseless_items = ignores_case && !property.caseless_items.empty();
    return CharacterClass(uses_caseless_items ? property.caseless_items : property.items);
  }
  return std::nullopt;
}

std::optional<CharacterClass> find_plain_property(string_view name, bool ignores_case) {
  if (contains_word(kGeneralCategories, name)) return CharacterClass(fmt::format(R"(\p{{{}}})", name));
  return find_in_table(kPlainProperties, name, ignores_case);
}

std::optional<CharacterClass> find_script(string_view name) {
  const auto script = static_cast<UScriptCode>(u_getPropertyValueEnum(UCHAR_SCRIPT, std::string(name).c_str()));
  if (script == USCRIPT_INVALID_CODE) return std::nullopt;
  // ICU also accepts names with other separators, which Java rejects.
  const string_view long_name = uscript_getName(script);
  if (!equals_ignoring_case(name, long_name) && !equals_ignoring_case(name, uscript_getShortName(script))) {
    return std::nullopt;
  }
  return CharacterClass(fmt::format(R"(\p{{sc={}}})", long_name));
}

std::optional<CharacterClass> find_block(string_view name) {
  const std::int32_t block = u_getPropertyValueEnum(UCHAR_BLOCK, std::string(name).c_str());
  if (block <= UBLOCK_NO_BLOCK) return std::nullopt;
  return CharacterClass(
      fmt::format(R"(\p{{blk={}}})", u_getPropertyValueName(UCHAR_BLOCK, block, U_LONG_PROPERTY_NAME)));
}

struct CaseMapping {
  char32_t character;
  char32_t upper;
  /// The lower case of `upper`.
  char32_t folded;
};

CaseMapping get_case_mapping(char32_t character) {
  const UChar32 upper = u_toupper(static_cast<UChar32>(character));
  return {
      .character = character, .upper = static_cast<char32_t>(upper), .folded = static_cast<char32_t>(u_tolower(upper))};
}

/// Every character that a simple case mapping changes.
const std::vector<CaseMapping>& get_cased_characters() {
  static const std::vector<CaseMapping> kMappings = [] {
    constexpr char32_t kEndOfCasedPlanes = 0x20000;
    std::vector<CaseMapping> mappings;
    for (char32_t character = 0; character < kEndOfCasedPlanes; ++character) {
      const CaseMapping mapping = get_case_mapping(character);
      if (mapping.upper != character || mapping.folded != character) mappings.push_back(mapping);
    }
    return mappings;
  }();
  return kMappings;
}

/// Removes from `members` the large properties that it contains, and returns their escapes. A property takes 3 bytes
/// of PCRE2's 64 KiB of code, and its ranges can take thousands.
std::string extract_properties(icu::UnicodeSet& members) {
  static const auto kProperties = [] {
    std::vector<std::pair<std::string, icu::UnicodeSet>> properties;
    for (const string_view name :
         absl::StrSplit("Alphabetic Lowercase Uppercase L Lu Ll Lo Lm M Mn Mc N Nd No P Po S So Cn", ' ')) {
      const std::string escape = fmt::format(R"(\p{{{}}})", name);
      UErrorCode status = U_ZERO_ERROR;
      properties.emplace_back(escape, icu::UnicodeSet(icu::UnicodeString::fromUTF8(escape), status));
    }
    return properties;
  }();
  const icu::UnicodeSet all_members = members;
  std::string escapes;
  for (const auto& [escape, property] : kProperties) {
    if (!all_members.containsAll(property) || members.containsNone(property)) continue;
    members.removeAll(property);
    escapes += escape;
  }
  return escapes;
}

/// The text between the brackets of a PCRE2 class. Nullopt if a range would include U+0100, since PCRE2 10.47 can lose
/// the upper part of such a range.
std::optional<std::string> format_items(icu::UnicodeSet members) {
  constexpr std::int32_t kMaxPlainRangeCount = 48;
  constexpr UChar32 kFirstWideCharacter = 0x100;
  constexpr UChar32 kFirstSurrogate = 0xD800;
  constexpr UChar32 kLastSurrogate = 0xDFFF;
  std::string items = members.getRangeCount() > kMaxPlainRangeCount ? extract_properties(members) : "";
  if (members.contains(kFirstWideCharacter)) return std::nullopt;
  // UTF-8 text has no surrogates, and PCRE2 rejects them.
  members.remove(kFirstSurrogate, kLastSurrogate);
  for (std::int32_t i = 0; i < members.getRangeCount(); ++i) {
    items += fmt::format(R"(\x{{{:X}}})", members.getRangeStart(i));
    if (members.getRangeEnd(i) > members.getRangeStart(i))
      items += fmt::format(R"(-\x{{{:X}}})", members.getRangeEnd(i));
  }
  return items;
}

}  // namespace

CharacterClass::CharacterClass(string_view items) {
  UErrorCode status = U_ZERO_ERROR;
  members_.applyPattern(icu::UnicodeString::fromUTF8(fmt::format("[{}]", items)), status);
  if (U_FAILURE(status)) throw_error("INTERNAL_ERROR", "ICU rejects the character class [{}].", items);
}

CharacterClass CharacterClass::from_character(char32_t character, CaseFolding folding) {
  if (folding != CaseFolding::Unicode) return from_range(character, character, folding);
  const CaseMapping mapping = get_case_mapping(character);
  if (mapping.upper == mapping.folded) return from_range(character, character, CaseFolding::None);
  return from_range(mapping.folded, mapping.folded, folding);
}

CharacterClass CharacterClass::from_range(char32_t first, char32_t last, CaseFolding folding) {
  CharacterClass result;
  result.members_.add(static_cast<UChar32>(first), static_cast<UChar32>(last));
  const auto is_in_range = [&](char32_t character) { return character >= first && character <= last; };
  if (folding == CaseFolding::Ascii) {
    for (char32_t upper = 'A'; upper <= 'Z'; ++upper) {
      const char32_t lower = upper - 'A' + 'a';
      if (is_in_range(upper) || is_in_range(lower))
        result.members_.add(static_cast<UChar32>(upper)).add(static_cast<UChar32>(lower));
    }
  } else if (folding == CaseFolding::Unicode) {
    for (const auto& [character, upper, folded] : get_cased_characters()) {
      if (is_in_range(upper) || is_in_range(folded)) result.members_.add(static_cast<UChar32>(character));
    }
  }
  return result;
}

std::optional<CharacterClass> CharacterClass::find_property(string_view name, bool ignores_case, bool unicode_classes) {
  if (const std::size_t equals = name.find('='); equals != string_view::npos) {
    const std::string key = to_ascii_lower(name.substr(0, equals));
    const string_view value = name.substr(equals + 1);
    if (key == "sc" || key == "script") return find_script(value);
    if (key == "blk" || key == "block") return find_block(value);
    if (key == "gc" || key == "general_category") return find_plain_property(value, ignores_case);
    return std::nullopt;
  }
  if (absl::ConsumePrefix(&name, "In")) return find_block(name);
  const bool has_is_prefix = absl::ConsumePrefix(&name, "Is");
  std::optional<CharacterClass> result;
  if (has_is_prefix) result = find_in_table(kBinaryProperties, to_ascii_upper(name), ignores_case);
  if (!result && (has_is_prefix || unicode_classes)) {
    result = find_in_table(kUnicodePosixProperties, to_ascii_upper(name), ignores_case);
  }
  if (!result) result = find_plain_property(name, ignores_case);
  if (!result && has_is_prefix) result = find_script(name);
  return result;
}

std::optional<CharacterClass> CharacterClass::find_predefined(char32_t letter, bool unicode_classes) {
  if (!std::u32string_view(U"dDsSwWhHvV").contains(letter)) return std::nullopt;
  const auto ascii_letter = static_cast<char>(letter);
  const char lower = absl::ascii_tolower(ascii_letter);
  string_view items;
  switch (lower) {
    case 'd': items = unicode_classes ? R"(\p{Nd})" : "0-9"; break;
    case 's': items = unicode_classes ? kUnicodeSpace : kAsciiSpace; break;
    case 'w': items = unicode_classes ? kUnicodeWord : "0-9A-Z_a-z"; break;
    case 'h': items = R"(\t\x{20}\x{A0}\x{1680}\x{180E}\x{2000}-\x{200A}\x{202F}\x{205F}\x{3000})"; break;
    default: items = R"(\n-\r\x{85}\x{2028}\x{2029})";
  }
  CharacterClass result(items);
  if (lower != ascii_letter) result.negate();
  return result;
}

std::string CharacterClass::to_pattern() const {
  icu::UnicodeSet complement = members_;
  complement.complement();
  const auto items = format_items(members_);
  const auto negated_items = format_items(complement);
  if (items && (!negated_items || items->size() <= negated_items->size())) {
    return items->empty() ? R"(\P{Any})" : fmt::format("[{}]", *items);
  }
  // One of the two sets lacks U+0100, so it has items.
  const std::string excluded = negated_items.value_or("");
  return excluded.empty() ? R"(\p{Any})" : fmt::format("[^{}]", excluded);
}

}  // namespace tenon
