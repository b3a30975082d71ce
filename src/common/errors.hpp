#pragma once

#include <fmt/format.h>

#include <span>
#include <string>
#include <string_view>

#include "tenon/error.hpp"

namespace tenon {

[[noreturn]] void throw_formatted_error(std::string_view condition, fmt::string_view format, fmt::format_args args);

/// Throws an Error with Spark's message `parameters`, which `message` refers to by name, as in "{relationName}".
[[noreturn]] void throw_parameterized_error(std::string_view condition, std::string_view message,
                                            Error::Parameters parameters);

/// Throws an Error. `condition` is Spark's name for it, where Spark has one.
template <class... Args>
[[noreturn]] void throw_error(std::string_view condition, fmt::format_string<Args...> format, Args&&... args) {
  throw_formatted_error(condition, format.get(), fmt::make_format_args(args...));
}

/// Returns the `candidates` with the lowest edit distance to `name`, closest first, formatted as "[`a`, `b`]".
std::string format_suggestions(std::string_view name, std::span<const std::string> candidates);

/// Throws if the thread's stack is nearly exhausted. Every pass that recurses over user input calls it.
void check_stack_depth();

}  // namespace tenon
