#pragma once

#include <string>

#include "vector/vector.hpp"

namespace tenon {

/// Appends what toString returns for a value of one of the JVM user-defined types that Spark ships, such as VectorUDT.
/// Returns false for any other type, and for a value that the class would reject.
bool try_append_user_value(std::string& out, const Vector& values, std::size_t row);

}  // namespace tenon
