#pragma once

#include <compare>
#include <span>
#include <string>
#include <vector>

namespace tenon {

/// The qualifiers of a table name, outermost first. Empty for the current namespace.
using Namespace = std::vector<std::string>;

/// The namespace of the views that all sessions of a server share.
inline constexpr const char* kGlobalViewNamespace = "global_temp";
/// The namespace of a path-based table is its format, as in parquet.`path`. With this one, written as 'path' in SQL,
/// the format is detected from the files.
inline constexpr const char* kDetectedFormatNamespace = "";

/// A table or view name as the user wrote it. A catalog decides whether letter case matters.
struct TableIdentifier {
  /// `parts` must not be empty.
  static TableIdentifier from_parts(std::vector<std::string> parts);
  static TableIdentifier for_temporary_view(std::string name, bool is_global);

  std::vector<std::string> to_parts() const;
  /// Returns the parts in backquotes, separated by dots.
  std::string to_string() const;

  auto operator<=>(const TableIdentifier&) const = default;

  Namespace namespace_parts{};
  std::string name{};
};

/// Returns `parts` in backquotes, separated by dots.
std::string quote_qualified_name(std::span<const std::string> parts);
/// Returns true for `session` and `system.session`, which qualify the name of a session's temporary view.
bool is_session_namespace(const Namespace& namespace_parts);

}  // namespace tenon
