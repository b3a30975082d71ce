#pragma once

#include "connectors/delta/log/actions.hpp"
#include "connectors/query_runner.hpp"

// The expressions that a table stores: CHECK constraints, invariants, and those of generated columns.
namespace tenon::delta {

/// Returns the SQL text of each CHECK constraint, by name.
StringMap get_check_constraints(const Metadata& metadata);
std::string get_constraint_property(std::string_view name);
/// Returns the SQL text of the `delta.invariants` of `field`.
std::optional<std::string> find_invariant(const StructField& field);
/// Returns whether a field outside arrays and maps is NOT NULL or has an invariant.
bool has_invariants(const StructType& schema);

/// Returns `condition IS NOT TRUE`.
ast::ExprPtr make_not_true(const ast::ExprPtr& condition);
/// Returns a relation with `schema` and no rows, over which expressions can be resolved.
ast::RelationPtr make_empty_relation(const StructType& schema);
/// Throws unless the expression of each CHECK constraint and generated column is valid for `schema`.
void validate_stored_expressions(const Metadata& metadata, const StructType& schema, const QueryRunner& runner);

enum class SchemaChangeCause : std::uint8_t { AlterTable, Write };
/// Throws if a stored expression refers to a field of `old_schema` that `new_schema` lacks, or gives another type.
void check_dependent_expressions(const Metadata& metadata, const StructType& old_schema, const StructType& new_schema,
                                 SchemaChangeCause cause, const Settings& settings);

}  // namespace tenon::delta
