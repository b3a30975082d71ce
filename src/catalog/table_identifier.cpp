#include "catalog/table_identifier.hpp"

#include <algorithm>

#include "common/strings.hpp"

namespace tenon {

TableIdentifier TableIdentifier::from_parts(std::vector<std::string> parts) {
  std::string name = std::move(parts.back());
  parts.pop_back();
  return {.namespace_parts = std::move(parts), .name = std::move(name)};
}

TableIdentifier TableIdentifier::for_temporary_view(std::string name, bool is_global) {
  return {.namespace_parts = is_global ? Namespace{kGlobalViewNamespace} : Namespace{}, .name = std::move(name)};
}

std::vector<std::string> TableIdentifier::to_parts() const {
  std::vector<std::string> parts = namespace_parts;
  parts.push_back(name);
  return parts;
}

std::string TableIdentifier::to_string() const { return quote_qualified_name(to_parts()); }

std::string quote_qualified_name(std::span<const std::string> parts) {
  std::vector<std::string> quoted_parts;
  std::ranges::transform(parts, std::back_inserter(quoted_parts), quote_identifier);
  return join_strings(quoted_parts, ".");
}

bool is_session_namespace(const Namespace& namespace_parts) {
  return std::ranges::equal(namespace_parts, Namespace{"session"}, equals_ignoring_case) ||
         std::ranges::equal(namespace_parts, Namespace{"system", "session"}, equals_ignoring_case);
}

}  // namespace tenon
