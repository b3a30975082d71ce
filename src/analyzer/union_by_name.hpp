#pragma once

#include "analyzer/scope.hpp"

namespace tenon {

/// Two sides' values in one order of columns: the left side's names, then those only on the right.
struct AlignedSides {
  std::vector<std::string> names;
  Exprs left;
  Exprs right;
};

/// Struct fields, also within arrays, are aligned by name too.
AlignedSides align_by_name(const NameList& left, const NameList& right, bool allow_missing, const Settings& settings);

}  // namespace tenon
