#pragma once

#include "plan/user_table_function.hpp"
#include "udf/python_function.hpp"

namespace tenon {

/// `code` is the class, and `evaluation_type` a value of PySpark's PythonEvalType. Without a `schema`, each call gets
/// one from the class's `analyze` method.
std::shared_ptr<const UserTableFunction> make_python_table_function(std::string name, PythonCode code,
                                                                    int evaluation_type,
                                                                    std::optional<StructType> schema);

}  // namespace tenon
