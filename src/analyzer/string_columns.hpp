#pragma once

#include "analyzer/resolver.hpp"

// What the analyzer adds for columns that are declared CHAR(n) or have a collation.
namespace tenon {

/// Gives the columns of a scan the collations in their metadata, and pads those that are declared CHAR(n) in files.
AnalyzedRelation apply_string_metadata(AnalyzedRelation scan, const TableProvider& table, const Settings& settings);

/// If `function` compares a CHAR(n) column with constant strings or other CHAR columns, pads the operands to the
/// greatest of their lengths. `metadata` has that of each operand that is a plain column, and is empty for the others.
Exprs pad_compared_chars(std::string_view function, Exprs operands, const std::vector<std::string>& metadata,
                         const Settings& settings);

/// An Aggregate node over `input`. A collated key column is grouped by its collation key, and gets a group's first
/// value.
PlanPtr make_aggregate_plan(PlanPtr input, plan::Aggregate aggregate, const Settings& settings);

}  // namespace tenon
