#pragma once

#include "analyzer/analyzer.hpp"

// Join analysis functions that are defined in other files.
namespace tenon {

// joins.cpp
/// Returns a relation without a plan that has the names of both sides, for resolving a join's expressions.
AnalyzedRelation make_join_scope(const AnalyzedRelationPtr& left, const AnalyzedRelationPtr& right);

// as_of.cpp
/// Sets `join.as_of`. If `syntax` has no times, they are extracted from `join.conditions`.
void resolve_as_of(plan::Join& join, const ast::AsOf& syntax, const AnalyzedRelationPtr& left,
                   const AnalyzedRelationPtr& right, const QueryScope& context);

// match_condition.cpp
/// `conditions` are those of ON or USING.
plan::AsOf resolve_match_condition(const ast::AsOf& syntax, const Exprs& conditions, const AnalyzedRelationPtr& left,
                                   const AnalyzedRelationPtr& right, const QueryScope& context);

// nearest.cpp
/// Sets `join.nearest`, and may add to `join.conditions`.
void resolve_nearest(plan::Join& join, const ast::Nearest& syntax, Resolver& resolver, const Settings& settings);

// text_keys.cpp
/// Returns the two `keys`, with one cast to STRING if the other is a STRING column of a file that is read with lossless
/// defaults.
Exprs coerce_text_keys(Exprs keys, const std::vector<PlanPtr>& inputs, const QueryScope& context);

// contracts.cpp
/// Returns `operand` without its pending `expect` hints, which are appended to `contracts`.
AnalyzedRelationPtr extract_contracts(const AnalyzedRelationPtr& operand, std::vector<std::string>& contracts);

}  // namespace tenon
