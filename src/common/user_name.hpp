#pragma once

#include <string>

namespace tenon {

/// As in Spark, the variable SPARK_USER overrides the account that runs the process.
std::string get_user_name();

}  // namespace tenon
