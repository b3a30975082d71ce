#pragma once

#include <string>

#include "types/types.hpp"

// A user-defined type is an annotation on the SQL type that stores it. Kernels ignore the annotation, and the analyzer
// treats the values as opaque.
namespace tenon {

/// The classes that convert a user-defined type. An absent one is empty.
struct UserClasses {
  std::string jvm_class{};
  std::string python_class{};
  /// The pickled Python class, in Base64.
  std::string serialized_python_class{};
};

inline bool is_user_defined(const DataType& type) { return !type.userDefinedJson().empty(); }

/// Throws if `classes` has neither a JVM class nor a Python class.
DataType make_user_defined_type(const DataType& sql_type, const UserClasses& classes);
/// Requires a user-defined `type`.
UserClasses get_user_classes(const DataType& type);
/// Returns the type that stores a user-defined `type`, and any other `type` unchanged.
DataType get_sql_type(const DataType& type);

/// Returns true if neither type is user-defined, or both have the same class.
bool have_same_user_class(const DataType& left, const DataType& right);
/// Returns Spark's typeName of a user-defined `type`, such as "vector".
std::string get_user_type_name(const DataType& type);
/// Returns the quoted SQL of `type` for an error message, as in "INT" or UDT("ARRAY<DOUBLE>").
std::string quote_type(const DataType& type);

}  // namespace tenon
