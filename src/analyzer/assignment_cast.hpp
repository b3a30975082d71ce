#pragma once

#include "analyzer/store_assignment.hpp"

// How the analyzer resolves the result of make_store_assignment.
namespace tenon {

struct StoreAssignment {
  ast::ExprPtr value;
  StructField target;
  AssignmentRules rules;
};

/// Returns nullopt unless `call` and `args` are from make_store_assignment.
std::optional<StoreAssignment> match_store_assignment(const ast::Call& call, const ast::Exprs& args);
/// Returns `value` with the type of `target`. A field stays nullable if the rules do not check it for NULL.
ExprPtr bind_store_assignment(const ExprPtr& value, const StructField& target, const AssignmentRules& rules,
                              const Settings& settings);

/// Returns, for each of `target_fields`, the index of its name in `source_names`. Throws if the name is there twice.
std::vector<std::optional<std::size_t>> match_field_names(const std::vector<std::string>& source_names,
                                                          const std::vector<StructField>& target_fields,
                                                          const AssignmentRules& rules, const Settings& settings);
/// Returns the quoted `source_names` whose indices are not in `matches`, separated by commas.
std::string list_unmatched_names(const std::vector<std::string>& source_names,
                                 const std::vector<std::optional<std::size_t>>& matches);
/// `reason` completes the sentence "Cannot write incompatible data for the table ...: ".
[[noreturn]] void throw_incompatible_data(std::string_view subcondition, const AssignmentRules& rules,
                                          std::string_view reason);

}  // namespace tenon
