#pragma once

#include <string_view>

namespace tenon {

/// Spark's definition of an error condition.
struct ErrorClass {
  std::string_view name;
  std::string_view sql_state;
  /// The names of the parameters in Spark's message template, separated by spaces.
  std::string_view parameters;
};

/// Looks up `name`, and then its prefix before the dot. Returns null if Spark defines neither.
const ErrorClass* find_error_class(std::string_view name);

}  // namespace tenon
