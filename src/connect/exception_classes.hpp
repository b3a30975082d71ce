#pragma once

#include <string>
#include <vector>

#include "tenon/error.hpp"

namespace tenon::connect {

/// Returns the Java class of the exception that Spark raises for `error`, and then the superclasses that clients know.
std::vector<std::string> get_exception_classes(const Error& error);
/// Returns whether Spark reports where the expression that caused `error` was written.
bool has_query_context(const Error& error);

}  // namespace tenon::connect
