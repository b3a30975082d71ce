#pragma once

#include <string_view>

namespace tenon {

/// Throws if `name` is a built-in function of Spark that Tenon leaves out.
void check_not_omitted(std::string_view name);

}  // namespace tenon
