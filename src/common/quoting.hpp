#pragma once

#include <span>
#include <string>
#include <string_view>

// Writes names and strings as SQL.
namespace tenon {

/// Returns `name`, in backquotes unless it is a plain identifier.
std::string quote_if_needed(std::string_view name);
/// Returns `parts`, each as quote_if_needed writes it, separated by dots.
std::string format_qualified_name(std::span<const std::string> parts);
std::string quote_string_literal(std::string_view text);

}  // namespace tenon
