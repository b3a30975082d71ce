#pragma once

#include "analyzer/analyzer.hpp"

namespace tenon {

/// Returns `context` with the tables of `with`.
QueryScope add_common_tables(const ast::With& with, const QueryScope& context);

}  // namespace tenon
