#pragma once

#include "plan/plan.hpp"

namespace tenon {

/// The table computes one level at a time as it is read, so a LIMIT can end an infinite recursion.
TableProviderPtr make_recursive_table(Recursion recursion);

}  // namespace tenon
