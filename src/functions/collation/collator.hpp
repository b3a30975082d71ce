#pragma once

#include <unicode/uversion.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "types/collation.hpp"
#include "vector/vector.hpp"

U_NAMESPACE_BEGIN
class RuleBasedCollator;
U_NAMESPACE_END

namespace tenon {

/// A range of bytes in a string.
struct TextRange {
  std::size_t begin;
  std::size_t end;
};

/// Compares and searches strings under one collation. It is thread-safe.
class Collator {
 public:
  enum class Overlap : std::uint8_t { Allowed, Forbidden };

  /// The result lives until the process ends. Throws if `name` is kIndeterminateCollation.
  static const Collator& get(std::string_view name);

  explicit Collator(Collation collation);
  ~Collator();

  const Collation& collation() const { return collation_; }
  /// Returns ICU's id of the locale whose rules the collation has, which may be a parent of the one in its name.
  const std::string& get_rules_locale() const { return rules_locale_; }

  /// Returns strings whose binary order and equality are those of the flat `strings` under the collation.
  Vector compute_keys(const Vector& strings) const;
  bool equals(std::string_view left, std::string_view right) const;

  /// Drops the trailing spaces if the collation ignores them.
  std::string_view trim_ignored_spaces(std::string_view text) const;
  /// Returns the non-empty occurrences of `pattern` in `text`, from left to right. Trailing spaces are significant. The
  /// result is valid until the thread's next call.
  const std::vector<TextRange>& find_matches(std::string_view text, std::string_view pattern, Overlap overlap,
                                             std::size_t max_count = SIZE_MAX) const;

 private:
  Collation collation_;
  std::string rules_locale_;
  /// Null unless the collation is ICU's.
  std::unique_ptr<icu::RuleBasedCollator> icu_collator_;
};

}  // namespace tenon
