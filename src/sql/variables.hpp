#pragma once

#include "common/settings.hpp"

namespace tenon::sql {

/// Replaces each `${name}` in `text` with the value that the setting `name` has been set to, or with nothing, unless
/// spark.sql.variable.substitute is false. Secrets are redacted. `${env:name}` and `${system:name}` are errors.
std::string substitute_variables(std::string_view text, const Settings& settings);

}  // namespace tenon::sql
