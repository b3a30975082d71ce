#include "formats/parquet/spark_schema.hpp"

#include <fmt/format.h>

#include "formats/json/json_writer.hpp"
#include "types/string_types.hpp"
#include "types/user_defined_types.hpp"

namespace tenon {

std::string to_spark_schema_json(const DataType& type) {
  if (is_user_defined(type)) {
    const std::string_view class_members = type.userDefinedJson().substr(0, type.userDefinedJson().rfind('}'));
    return fmt::format(R"({},"sqlType":{}}})", class_members, to_spark_schema_json(get_sql_type(type)));
  }
  switch (type.id()) {
    case TypeId::Byte: return R"("byte")";
    case TypeId::Short: return R"("short")";
    case TypeId::Integer: return R"("integer")";
    case TypeId::Long: return R"("long")";
    case TypeId::Array:
      return fmt::format(R"({{"type":"array","elementType":{},"containsNull":{}}})",
                         to_spark_schema_json(type.child(0)), type.fields()[0].nullable);
    case TypeId::Map:
      return fmt::format(R"({{"type":"map","keyType":{},"valueType":{},"valueContainsNull":{}}})",
                         to_spark_schema_json(type.child(0)), to_spark_schema_json(type.child(1)),
                         type.fields()[1].nullable);
    case TypeId::Struct: break;
    default: return '"' + type.simpleString() + '"';
  }
  std::string json = R"({"type":"struct","fields":[)";
  for (const StructField& typed_field : type.fields()) {
    const StructField field = move_collations_to_metadata(typed_field);
    append_json_string(json += json.back() == '[' ? R"({"name":)" : R"(,{"name":)", field.name);
    json += fmt::format(R"(,"type":{},"nullable":{},"metadata":{}}})", to_spark_schema_json(field.dataType),
                        field.nullable, field.metadata.empty() ? "{}" : field.metadata);
  }
  return json + "]}";
}

}  // namespace tenon
