#pragma once

#include <initializer_list>

#include "functions/registry.hpp"

// The arguments and results of sketch functions, most of which take no implicit casts.
namespace tenon {

/// Throws unless the argument at `index` has one of `types`. A NULL is cast to the first of them.
void require_any_type(CallSite& site, std::size_t index, std::initializer_list<TypeId> types);

/// Returns the value of the INT argument at `index`, or 0 for NULL. Throws `condition` if it is not a constant.
std::int32_t get_size_parameter(CallSite& site, std::size_t index, std::string_view condition);

/// Throws `condition` unless `value` is from `min_value` to `max_value`.
void check_size_parameter(std::string_view function, std::string_view parameter, std::int32_t value,
                          std::int32_t min_value, std::int32_t max_value, std::string_view condition);

/// Runs `check`, and reports its error as a mismatch of the call's arguments.
void run_as_type_check(const CallSite& site, absl::FunctionRef<void()> check);

/// Returns a call of a scalar function that is NULL only where an argument is.
ExprPtr make_sketch_expr(CallSite& site, const DataType& type, RowBuilder body);

/// Appends what `sketch.serialize(bytes, options...)` writes.
template <class Sketch, class... Options>
void append_sketch(VectorBuilder& out, const Sketch& sketch, const Options&... options) {
  std::string& bytes = get_scratch_string();
  sketch.serialize(bytes, options...);
  out.append_string(bytes);
}

/// As Java's Math.round.
std::int64_t round_estimate(double estimate);

}  // namespace tenon
