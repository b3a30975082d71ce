#include "vector/variant/variant_path.hpp"

#include <absl/strings/strip.h>
#include <fmt/format.h>

#include <algorithm>

#include "common/number_parsing.hpp"

namespace tenon {
namespace {

/// Consumes and returns the text before the first of `delimiters`.
std::string_view consume_until(std::string_view& text, std::string_view delimiters) {
  const std::string_view prefix = text.substr(0, text.find_first_of(delimiters));
  text.remove_prefix(prefix.size());
  return prefix;
}

std::optional<VariantPathStep> consume_step(std::string_view& text) {
  if (absl::ConsumePrefix(&text, ".")) {
    const std::string_view key = consume_until(text, ".[");
    return key.empty() ? std::nullopt : std::optional(VariantPathStep{.key = std::string(key)});
  }
  if (!absl::ConsumePrefix(&text, "[")) return std::nullopt;
  VariantPathStep step;
  if (const std::string_view quote = text.substr(0, 1); quote == "'" || quote == "\"") {
    text.remove_prefix(1);
    step.key = consume_until(text, quote);
    absl::ConsumePrefix(&text, quote);
  } else {
    const std::string_view digits = consume_until(text, "]");
    const std::optional<std::int64_t> index =
        std::ranges::all_of(digits, is_digit) ? parse_integer(digits) : std::nullopt;
    if (!index || *index > INT32_MAX) return std::nullopt;
    step.index = static_cast<std::size_t>(*index);
  }
  return absl::ConsumePrefix(&text, "]") ? std::optional(std::move(step)) : std::nullopt;
}

}  // namespace

std::optional<VariantPath> parse_variant_path(std::string_view text) {
  if (!absl::ConsumePrefix(&text, "$")) return std::nullopt;
  VariantPath path;
  while (!text.empty()) {
    std::optional<VariantPathStep> step = consume_step(text);
    if (!step) return std::nullopt;
    path.push_back(*std::move(step));
  }
  return path;
}

std::string format_variant_path(std::span<const VariantPathStep> path) {
  std::string text = "$";
  for (const VariantPathStep& step : path) {
    if (step.index) {
      text += fmt::format("[{}]", *step.index);
    } else if (!step.key.empty() && step.key.find_first_of(".[") == std::string::npos) {
      text += "." + step.key;
    } else {
      text += fmt::format("[{0}{1}{0}]", step.key.contains('\'') ? '"' : '\'', step.key);
    }
  }
  return text;
}

VariantView find_variant_path(const VariantView& root, std::span<const VariantPathStep> path) {
  VariantView value = root;
  for (const VariantPathStep& step : path) {
    if (!(step.index ? value.is_array() : value.is_object())) return {};
    const VariantContainer container(value);
    if (step.index && *step.index >= container.size()) return {};
    value = step.index ? container.get_child(*step.index) : container.find_field(step.key);
    if (!value.has_value()) break;
  }
  return value;
}

}  // namespace tenon
