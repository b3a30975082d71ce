#pragma once

#include "common/options.hpp"
#include "vector/text/parse.hpp"

namespace tenon {

/// Parses decimals in CSV and JSON as Spark does under the option `locale`: `1,234.5` by default, `1.234,5` in de-DE.
class LocaleDecimalParser {
 public:
  explicit LocaleDecimalParser(const Options& options);

  /// Returns true for en-US, in which Spark's schema inference accepts no grouping separators.
  bool is_default_locale() const { return is_default_locale_; }
  /// Returns nullopt unless all of `text` is a number. The result points into `text` or `buffer`.
  std::optional<DecimalText> parse(std::string_view text, std::string& buffer) const;

 private:
  bool is_default_locale_;
  std::string decimal_separator_;
  std::string grouping_separator_;
  std::string minus_sign_;
  std::string exponent_separator_;
};

}  // namespace tenon
