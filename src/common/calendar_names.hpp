#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tenon {

/// The texts of `count` repeats of the pattern letter G, M, L, E, Q, q or a, in the locale `language_tag`, such as
/// "de-DE". They are in the order of the field's values, and weekdays start with Monday.
std::vector<std::string> get_calendar_names(char letter, std::size_t count, std::string_view language_tag);

/// Whether `language_tag` has the names of Spark's default locale, en-US. A malformed tag does.
bool is_default_locale(std::string_view language_tag);

}  // namespace tenon
