#pragma once

#include "functions/registry.hpp"

// Kernels compare bytes. These functions bind a call with a collated operand so that it has Spark's result, or throw.
namespace tenon {

bool has_collated_value(const Exprs& values);

/// Returns the bound call, or null after adjusting `site.args` if the function's binder is to handle them.
ExprPtr bind_collated_call(CallSite& site);
/// Spark names a call after it has given its literals a collation, as in `(a = 'x' collate UNICODE)`. Updates the
/// `labels` of the literals in `args` so, and appends those of the default arguments.
void relabel_collated_literals(const std::string& function, Exprs args, std::vector<std::string>& labels,
                               const Settings& settings);
/// Rewrites the name and arguments of an aggregate call, which the aggregate's binder then handles.
void rewrite_collated_aggregate(CallSite& site);
/// Returns the aggregate that computes `function(DISTINCT args)` when values can be equal without having equal bytes.
std::string get_distinct_aggregate_name(const std::string& function, const Exprs& args);

[[noreturn]] void throw_unsupported_collation(std::string_view function, std::string_view collation);

}  // namespace tenon
