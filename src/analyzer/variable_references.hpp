#pragma once

#include "analyzer/resolver.hpp"

namespace tenon {

/// A value, and the number of leading parts of a dotted name that it matched. The other parts are struct fields.
struct VariableMatch {
  ResolvedExpr value;
  std::size_t matched_part_count = 0;
};

/// Tries the parameters of the enclosing SQL function, then the variables of a script, and then those of the session.
std::optional<VariableMatch> match_parameter_or_variable(const ast::Names& parts, const QueryScope& context);

}  // namespace tenon
