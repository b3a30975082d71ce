#include "types/user_defined_types.hpp"

#include <absl/strings/strip.h>
#include <fmt/format.h>

#include <utility>

#include "common/errors.hpp"
#include "common/strings.hpp"
#include "types/field_metadata.hpp"

namespace tenon {
namespace {

constexpr std::string_view kExamplePointClass = "org.apache.spark.sql.test.ExamplePointUDT";

/// The members of Spark's JSON for the type.
constexpr std::pair<std::string_view, std::string UserClasses::*> kJsonMembers[] = {
    {"class", &UserClasses::jvm_class},
    {"pyClass", &UserClasses::python_class},
    {"serializedClass", &UserClasses::serialized_python_class},
};

std::string get_class_name(const DataType& type) {
  const UserClasses classes = get_user_classes(type);
  return classes.jvm_class.empty() ? classes.python_class : classes.jvm_class;
}

}  // namespace

DataType make_user_defined_type(const DataType& sql_type, const UserClasses& classes) {
  if (classes.jvm_class.empty() && classes.python_class.empty())
    throw_error("INVALID_JSON_DATA_TYPE", "A user-defined type must have a JVM class or a Python class.");
  std::string json = set_metadata_string("", "type", "udt");
  for (const auto& [key, member] : kJsonMembers) {
    if (!(classes.*member).empty()) json = set_metadata_string(json, key, classes.*member);
  }
  // Spark takes the Python class from the JVM class. Of the classes that it ships, PySpark names this one otherwise.
  if (classes.jvm_class == kExamplePointClass)
    json = set_metadata_string(json, "pyClass", "pyspark.testing.objects.ExamplePointUDT");
  return DataType::userDefined(sql_type, json);
}

UserClasses get_user_classes(const DataType& type) {
  const std::string json(type.userDefinedJson());
  UserClasses classes;
  for (const auto& [key, member] : kJsonMembers) classes.*member = find_metadata_string(json, key).value_or("");
  return classes;
}

DataType get_sql_type(const DataType& type) { return is_user_defined(type) ? DataType::userDefined(type, "") : type; }

bool have_same_user_class(const DataType& left, const DataType& right) {
  if (left.userDefinedJson() == right.userDefinedJson()) return true;
  // Two pickles of one class can differ.
  return is_user_defined(left) && is_user_defined(right) && get_class_name(left) == get_class_name(right) &&
         has_same_structure(get_sql_type(left), get_sql_type(right));
}

std::string get_user_type_name(const DataType& type) {
  const std::string jvm_class = get_user_classes(type).jvm_class;
  if (jvm_class.empty()) return "pythonuserdefined";
  const std::string_view simple_name = std::string_view(jvm_class).substr(jvm_class.find_last_of(".$") + 1);
  return to_ascii_lower(absl::StripSuffix(absl::StripSuffix(simple_name, "Type"), "UDT"));
}

std::string quote_type(const DataType& type) {
  return is_user_defined(type) ? fmt::format("UDT(\"{}\")", type.sql()) : fmt::format("\"{}\"", type.sql());
}

}  // namespace tenon
