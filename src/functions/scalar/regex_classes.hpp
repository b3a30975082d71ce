#pragma once

#include <unicode/uniset.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Java's character classes and \p properties.
namespace tenon {

enum class CaseFolding : std::uint8_t { None, Ascii, Unicode };

/// A set of code points. ICU computes properties, case folding and set operations, and PCRE2 sees only plain classes:
/// its case folding differs from Java's, and version 10.47 cannot compile an extended class beside a look-behind.
class CharacterClass {
 public:
  CharacterClass() = default;
  /// `items` is what ICU's UnicodeSet accepts between brackets.
  explicit CharacterClass(std::string_view items);

  static CharacterClass from_character(char32_t character, CaseFolding folding);
  static CharacterClass from_range(char32_t first, char32_t last, CaseFolding folding);
  /// The class of \p{name}, or nullopt if Java has no such property. `unicode_classes` is the flag (?U).
  static std::optional<CharacterClass> find_property(std::string_view name, bool ignores_case, bool unicode_classes);
  /// The class of \d, \s, \w, \h, \v or their upper-case complements, or nullopt for another `letter`.
  static std::optional<CharacterClass> find_predefined(char32_t letter, bool unicode_classes);

  void add(const CharacterClass& other) { members_.addAll(other.members_); }
  void intersect(const CharacterClass& other) { members_.retainAll(other.members_); }
  void negate() { members_.complement(); }

  /// A PCRE2 pattern that matches one member.
  std::string to_pattern() const;

 private:
  icu::UnicodeSet members_;
};

}  // namespace tenon
