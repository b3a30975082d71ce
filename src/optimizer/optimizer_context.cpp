#include "optimizer/optimizer_context.hpp"

#include <absl/strings/str_split.h>

#include "common/strings.hpp"

namespace tenon {

OptimizerContext::OptimizerContext(const Settings& query_settings)
    : settings(query_settings), estimator(query_settings) {
  // As in Spark, a name that is unknown or that belongs to a required rule has no effect.
  const std::string names = settings.get("spark.sql.optimizer.excludedRules").value_or("");
  for (const std::string_view name : absl::StrSplit(names, ',')) excluded_rules_.emplace(trim_whitespace(name));
}

bool OptimizerContext::is_enabled(std::string_view rule_name) const {
  return settings.optimize && !excluded_rules_.contains(rule_name);
}

}  // namespace tenon
