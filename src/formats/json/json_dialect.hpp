#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/options.hpp"

namespace tenon {

/// What Spark accepts beyond standard JSON.
struct JsonDialect {
  /// The dialect of get_json_object and the other functions that take no options.
  static JsonDialect for_path_functions();
  static JsonDialect from_options(const Options& options);

  bool allows_single_quotes = true;
  bool allows_non_numeric_numbers = false;
  bool allows_comments = false;
  bool allows_unquoted_names = false;
  bool allows_leading_zeros = false;
  bool allows_any_escape = false;
  bool allows_control_characters = false;
  /// Text after the first value is ignored, and an unpaired surrogate becomes `?`.
  bool allows_data_loss = true;
  /// An unpaired surrogate is malformed, even with `allows_data_loss`.
  bool rejects_unpaired_surrogates = false;
};

/// A text in some dialect, rewritten as standard JSON.
struct StandardJson {
  /// Returns the offset in the source of the token boundary at `offset` in `text`.
  std::size_t get_source_offset(std::size_t offset) const;

  /// NaN and the infinities have a `0` in front, by which simdjson takes them for numbers.
  std::string text;
  /// For each token, its offset in `text` and its offset in the source.
  std::vector<std::pair<std::size_t, std::size_t>> token_offsets;
};

/// Returns nullopt for some malformed texts. It does not check the grammar.
std::optional<StandardJson> standardize_json(std::string_view source, const JsonDialect& dialect);

}  // namespace tenon
