#include <fmt/format.h>

#include "common/strings.hpp"
#include "sql/parser.hpp"
#include "types/collation.hpp"
#include "types/field_metadata.hpp"
#include "types/spatial_types.hpp"
#include "types/timestamp_type.hpp"

namespace tenon {
namespace sql {

DataType Parser::get_timestamp_type() const {
  return context_.settings ? get_default_timestamp_type(*context_.settings) : ScopedTimestampType::get_current();
}

DataType Parser::parse_data_type() {
  static constexpr std::pair<std::string_view, TypeId> kSimpleTypes[] = {
      {"VOID", TypeId::Null},
      {"BOOLEAN", TypeId::Boolean},
      {"TINYINT", TypeId::Byte},
      {"BYTE", TypeId::Byte},
      {"SMALLINT", TypeId::Short},
      {"SHORT", TypeId::Short},
      {"INT", TypeId::Integer},
      {"INTEGER", TypeId::Integer},
      {"BIGINT", TypeId::Long},
      {"LONG", TypeId::Long},
      {"FLOAT", TypeId::Float},
      {"REAL", TypeId::Float},
      {"DOUBLE", TypeId::Double},
      {"STRING", TypeId::String},
      {"BINARY", TypeId::Binary},
      {"VARIANT", TypeId::Variant},
      {"DATE", TypeId::Date},
      {"TIMESTAMP_LTZ", TypeId::Timestamp},
      {"TIMESTAMP_NTZ", TypeId::TimestampNtz},
  };
  check_stack_depth();
  const auto parse_collated_string = [&] {
    return DataType::collatedString(parse_qualified_collation(join_strings(parse_qualified_name(), ".")).get_name());
  };
  if (accept_all({"STRING", "COLLATE"})) return parse_collated_string();
  if (accept("TIMESTAMP")) return get_timestamp_type();
  for (const auto& [keyword, id] : kSimpleTypes) {
    if (accept(keyword)) return id;
  }
  if (is_at_any({"VARCHAR", "CHAR", "CHARACTER"})) {
    const StringConstraint constraint =
        advance().value == "VARCHAR" ? StringConstraint::Varchar : StringConstraint::Char;
    if (!is_at("("))
      throw_parse_error(peek(), "DATATYPE_MISSING_SIZE", "CHAR and VARCHAR need a length, as in VARCHAR(10).");
    const int length = parse_parenthesized(&Parser::parse_int32);
    return accept("COLLATE") ? parse_collated_string() : DataType::constrainedString(constraint, length);
  }
  if (accept("TIME")) {
    const DataType type = is_at("(") ? DataType::time(parse_parenthesized(&Parser::parse_int32)) : TimeType;
    accept_all({"WITHOUT", "TIME", "ZONE"});
    return type;
  }
  if (is_at_any({"GEOMETRY", "GEOGRAPHY"})) throw_spatial_unsupported("The type " + peek().value);
  if (accept_any({"DECIMAL", "DEC", "NUMERIC"})) {
    if (!accept("(")) return TypeId::Decimal;
    const int precision = parse_int32();
    const int scale = accept(",") ? parse_int32() : 0;
    expect(")");
    return DataType::decimal(precision, scale);
  }
  if (accept("INTERVAL")) {
    const auto start_field = parse_interval_field();
    if (!start_field) return TypeId::CalendarInterval;
    const auto end_field = accept("TO") ? parse_interval_field() : start_field;
    if (!end_field) throw_syntax_error("an interval's unit");
    return DataType::interval(*start_field, *end_field);
  }
  if (accept_all({"STRUCT", "<>"})) return DataType::structOf({});
  DataType type;
  if (accept_all({"ARRAY", "<"})) {
    type = DataType::array(parse_data_type());
  } else if (accept_all({"MAP", "<"})) {
    DataType key = parse_data_type();
    expect(",");
    type = DataType::map(std::move(key), parse_data_type());
  } else if (accept_all({"STRUCT", "<"})) {
    type = DataType::structOf(is_at(">") ? std::vector<StructField>{} : parse_field_list());
  } else {
    if (!is_at_name()) throw_syntax_error("a data type");
    throw_parse_error(peek(), "UNSUPPORTED_DATATYPE",
                      fmt::format("Unsupported data type \"{}\".", truncate_for_message(peek().value)));
  }
  expect(">");
  return type;
}

DataType Parser::parse_type_or_fields() {
  const bool starts_with_field_name =
      is_at(":", 1) || (is_at_name(1) && !is_at_any({"COLLATE", "WITHOUT"}, 1) &&
                        !(is_at("INTERVAL") && is_at_any({"YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"}, 1)));
  return starts_with_field_name ? DataType::structOf(parse_field_list()) : parse_data_type();
}

std::vector<StructField> Parser::parse_field_list() {
  if (is_at("STRUCT") && is_at("<", 1)) return parse_data_type().fields();
  return parse_comma_separated([](Parser* parser) {
    StructField field{parser->parse_name(), {}};
    parser->accept(":");
    field.dataType = parser->parse_data_type();
    field.nullable = !parser->accept_all({"NOT", "NULL"});
    if (parser->accept("COMMENT"))
      field.metadata = set_metadata_string("", kCommentKey, parser->parse_string_literal());
    return field;
  });
}

}  // namespace sql

DataType DataType::fromDDL(std::string_view ddl) {
  sql::Parser parser(ddl);
  DataType type = parser.parse_data_type();
  parser.expect_end();
  return type;
}

StructType StructType::fromDDL(std::string_view ddl) {
  sql::Parser parser(ddl);
  StructType schema(parser.parse_field_list());
  parser.expect_end();
  return schema;
}

}  // namespace tenon
