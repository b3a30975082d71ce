#pragma once

#include "plan/user_source.hpp"

namespace tenon {

struct TranslatedCondition {
  /// Every row that satisfies the condition satisfies these.
  std::vector<SourceFilter> filters{};
  /// There is one filter, which selects the same rows as the condition.
  bool is_equivalent = false;
};

/// Translates a `condition` whose constants are folded into filters on the columns of `scan`.
TranslatedCondition translate_condition(const plan::Scan& scan, const ExprPtr& condition, const Settings& settings);

}  // namespace tenon
