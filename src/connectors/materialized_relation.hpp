#pragma once

#include "connectors/query_runner.hpp"

namespace tenon {

/// Evaluates `rows` once, and returns a relation over the result, which spills under the memory limit.
ast::RelationPtr materialize_relation(const ast::RelationPtr& rows, const QueryRunner& runner);

}  // namespace tenon
