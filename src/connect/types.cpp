#include "connect/types.hpp"
#include "common/errors.hpp"
#include "types/spatial_types.hpp"
#include "types/user_defined_types.hpp"
#include "vector/builder.hpp"
#include "vector/text/format.hpp"
#include "vector/text/parse.hpp"
#include "vector/values.hpp"

namespace tenon::connect {
namespace {

using Literal = proto::Expression::Literal;

constexpr std::pair<proto::DataType::KindCase, TypeId> kSimpleTypes[] = {
    {proto::DataType::kNull, TypeId::Null},
    {proto::DataType::kBoolean, TypeId::Boolean},
    {proto::DataType::kByte, TypeId::Byte},
    {proto::DataType::kShort, TypeId::Short},
    {proto::DataType::kInteger, TypeId::Integer},
    {proto::DataType::kLong, TypeId::Long},
    {proto::DataType::kFloat, TypeId::Float},
    {proto::DataType::kDouble, TypeId::Double},
    {proto::DataType::kBinary, TypeId::Binary},
    {proto::DataType::kVariant, TypeId::Variant},
    {proto::DataType::kDate, TypeId::Date},
    {proto::DataType::kTimestamp, TypeId::Timestamp},
    {proto::DataType::kTimestampNtz, TypeId::TimestampNtz},
    {proto::DataType::kCalendarInterval, TypeId::CalendarInterval},
};

/// The protocol numbers the fields of an interval from its largest: YEAR or DAY is 0.
template <class Message>
DataType interval_type_from_proto(const Message& interval, const DataType& full_range_type) {
  const auto get_field = [&](int field_number) {
    const int index = static_cast<int>(full_range_type.startField()) + field_number;
    if (field_number < 0 || index > static_cast<int>(full_range_type.endField()))
      throw_error("CONNECT_INVALID_PLAN", "An interval has no field number {}.", field_number);
    return static_cast<IntervalField>(index);
  };
  return DataType::interval(get_field(interval.start_field()),
                            interval.has_end_field() ? get_field(interval.end_field()) : full_range_type.endField());
}

template <class Message>
void interval_type_to_proto(const DataType& type, Message& out) {
  const int first_field = static_cast<int>(DataType(type.id()).startField());
  out.set_start_field(static_cast<int>(type.startField()) - first_field);
  out.set_end_field(static_cast<int>(type.endField()) - first_field);
}

void string_type_to_proto(const DataType& type, proto::DataType& out) {
  switch (type.stringConstraint()) {
    case StringConstraint::Char: return out.mutable_char_()->set_length(type.length());
    case StringConstraint::Varchar: return out.mutable_var_char()->set_length(type.length());
    case StringConstraint::None: return out.mutable_string()->set_collation(type.collation());
  }
}

DataType user_defined_type_from_proto(const proto::DataType::UDT& type) {
  if (!type.has_sql_type()) throw_unsupported("a user-defined type without its SQL type");
  return make_user_defined_type(from_proto(type.sql_type()),
                                {type.jvm_class(), type.python_class(), type.serialized_python_class()});
}

void user_defined_type_to_proto(const DataType& type, proto::DataType::UDT& out) {
  const UserClasses classes = get_user_classes(type);
  out.set_type("udt");
  if (!classes.jvm_class.empty()) out.set_jvm_class(classes.jvm_class);
  if (!classes.python_class.empty()) out.set_python_class(classes.python_class);
  if (!classes.serialized_python_class.empty()) out.set_serialized_python_class(classes.serialized_python_class);
  to_proto(get_sql_type(type), *out.mutable_sql_type());
}

template <class Message>
DataType time_type_from_proto(const Message& time) {
  return time.has_precision() ? DataType::time(time.precision()) : TimeType;
}

Value to_value(const Literal& literal);

template <class Range>
Array to_values(const Range& items) {
  Array values;
  for (const auto& item : items) {
    if constexpr (std::is_same_v<decltype(item), const Literal&>) {
      values.push_back(to_value(item));
    } else {
      values.emplace_back(item);
    }
  }
  return values;
}

Value to_value(const Literal& literal) {
  check_stack_depth();
  switch (literal.literal_type_case()) {
    case Literal::kNull: return nullptr;
    case Literal::kBinary: return Binary{literal.binary()};
    case Literal::kBoolean: return literal.boolean();
    case Literal::kByte: return static_cast<std::int8_t>(literal.byte());
    case Literal::kShort: return static_cast<std::int16_t>(literal.short_());
    case Literal::kInteger: return literal.integer();
    case Literal::kLong: return literal.long_();
    case Literal::kFloat: return literal.float_();
    case Literal::kDouble: return literal.double_();
    case Literal::kDecimal: return Decimal::parse(literal.decimal().value());
    case Literal::kString: return literal.string();
    case Literal::kDate: return Date{literal.date()};
    case Literal::kTimestamp: return Timestamp{literal.timestamp()};
    case Literal::kTimestampNtz: return TimestampNtz{literal.timestamp_ntz()};
    case Literal::kTime: return Time{literal.time().nano()};
    case Literal::kYearMonthInterval: return Interval{.months = literal.year_month_interval()};
    case Literal::kDayTimeInterval: return Interval{.micros = literal.day_time_interval()};
    case Literal::kCalendarInterval:
      return Interval{literal.calendar_interval().months(), literal.calendar_interval().days(),
                      literal.calendar_interval().microseconds()};
    case Literal::kArray: return to_values(literal.array().elements());
    case Literal::kStruct: return Row(to_values(literal.struct_().elements()));
    case Literal::kMap: {
      Map entries;
      for (int i = 0; i < std::min(literal.map().keys_size(), literal.map().values_size()); ++i)
        entries.emplace_back(to_value(literal.map().keys(i)), to_value(literal.map().values(i)));
      return entries;
    }
    default: throw_unsupported(literal, "literal_type");
  }
}

// Clients before 4.1 put a nested literal's type in fields that have since been deprecated.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
std::optional<DataType> get_declared_type(const Literal& literal) {
  if (literal.has_data_type()) return from_proto(literal.data_type());
  if (literal.has_null()) return from_proto(literal.null());
  if (literal.has_time()) return time_type_from_proto(literal.time());
  if (literal.has_year_month_interval()) return TypeId::YearMonthInterval;
  if (literal.has_day_time_interval()) return TypeId::DayTimeInterval;
  if (literal.has_calendar_interval()) return TypeId::CalendarInterval;
  if (literal.array().has_element_type()) return DataType::array(from_proto(literal.array().element_type()));
  if (literal.map().has_key_type())
    return DataType::map(from_proto(literal.map().key_type()), from_proto(literal.map().value_type()));
  return literal.struct_().has_struct_type() ? std::optional(from_proto(literal.struct_().struct_type()))
                                             : std::nullopt;
}
#pragma GCC diagnostic pop

}  // namespace

DataType from_proto(const proto::DataType& type) {
  check_stack_depth();
  for (const auto& [kind, id] : kSimpleTypes) {
    if (kind == type.kind_case()) return id;
  }
  switch (type.kind_case()) {
    case proto::DataType::kString: return DataType::collatedString(type.string().collation());
    case proto::DataType::kChar: return DataType::constrainedString(StringConstraint::Char, type.char_().length());
    case proto::DataType::kVarChar:
      return DataType::constrainedString(StringConstraint::Varchar, type.var_char().length());
    case proto::DataType::kDecimal:
      return DataType::decimal(type.decimal().has_precision() ? type.decimal().precision() : 10,
                               type.decimal().scale());
    case proto::DataType::kTime: return time_type_from_proto(type.time());
    case proto::DataType::kYearMonthInterval:
      return interval_type_from_proto(type.year_month_interval(), TypeId::YearMonthInterval);
    case proto::DataType::kDayTimeInterval:
      return interval_type_from_proto(type.day_time_interval(), TypeId::DayTimeInterval);
    case proto::DataType::kArray:
      return DataType::array(from_proto(type.array().element_type()), type.array().contains_null());
    case proto::DataType::kMap:
      return DataType::map(from_proto(type.map().key_type()), from_proto(type.map().value_type()),
                           type.map().value_contains_null());
    case proto::DataType::kUdt: return user_defined_type_from_proto(type.udt());
    case proto::DataType::kGeometry: throw_spatial_unsupported("The type GEOMETRY");
    case proto::DataType::kGeography: throw_spatial_unsupported("The type GEOGRAPHY");
    case proto::DataType::kUnparsed: return DataType::parse(type.unparsed().data_type_string());
    case proto::DataType::kStruct: {
      std::vector<StructField> fields;
      for (const auto& field : type.struct_().fields())
        fields.push_back({field.name(), from_proto(field.data_type()), field.nullable(), field.metadata()});
      return DataType::structOf(std::move(fields));
    }
    default: throw_unsupported(type, "kind");
  }
}

void to_proto(const DataType& type, proto::DataType& out) {
  if (is_user_defined(type)) return user_defined_type_to_proto(type, *out.mutable_udt());
  for (const auto& [kind, id] : kSimpleTypes) {
    if (type == id) {
      out.GetReflection()->MutableMessage(&out, out.GetDescriptor()->FindFieldByNumber(kind));
      return;
    }
  }
  switch (type.id()) {
    case TypeId::String: return string_type_to_proto(type, out);
    case TypeId::Decimal:
      out.mutable_decimal()->set_precision(type.precision());
      return out.mutable_decimal()->set_scale(type.scale());
    case TypeId::Time: return out.mutable_time()->set_precision(type.precision());
    case TypeId::YearMonthInterval: return interval_type_to_proto(type, *out.mutable_year_month_interval());
    case TypeId::DayTimeInterval: return interval_type_to_proto(type, *out.mutable_day_time_interval());
    case TypeId::Array:
      out.mutable_array()->set_contains_null(type.fields()[0].nullable);
      return to_proto(type.child(0), *out.mutable_array()->mutable_element_type());
    case TypeId::Map:
      out.mutable_map()->set_value_contains_null(type.fields()[1].nullable);
      to_proto(type.child(0), *out.mutable_map()->mutable_key_type());
      return to_proto(type.child(1), *out.mutable_map()->mutable_value_type());
    default: return to_proto(StructType(type.fields()), out);
  }
}

void to_proto(const StructType& schema, proto::DataType& out) {
  proto::DataType::Struct& fields = *out.mutable_struct_();
  for (const StructField& field : schema.fields) {
    proto::DataType::StructField& field_message = *fields.add_fields();
    field_message.set_name(field.name);
    field_message.set_nullable(field.nullable);
    if (!field.metadata.empty()) field_message.set_metadata(field.metadata);
    to_proto(field.dataType, *field_message.mutable_data_type());
  }
}

Vector from_proto(const Literal& literal) {
  const Value value = to_value(literal);
  VectorBuilder builder(get_declared_type(literal).value_or(infer_value_type(value)));
  append_boxed_value(builder, value, true, "a literal");
  return builder.finish().repeat_row(0, 1);
}

void to_proto(const Vector& values, std::size_t row, Literal& out) {
  if (values.is_null(row)) return to_proto(values.type, *out.mutable_null());
  const auto get_int32 = [&] { return static_cast<std::int32_t>(values.get_integer(row)); };
  switch (values.type.id()) {
    case TypeId::Boolean: return out.set_boolean(values.at<bool>(row));
    case TypeId::Byte: return out.set_byte(get_int32());
    case TypeId::Short: return out.set_short_(get_int32());
    case TypeId::Integer: return out.set_integer(get_int32());
    case TypeId::Long: return out.set_long_(values.at<std::int64_t>(row));
    case TypeId::Float: return out.set_float_(values.at<float>(row));
    case TypeId::Double: return out.set_double_(values.at<double>(row));
    case TypeId::Decimal: return out.mutable_decimal()->set_value(format_value(values, row));
    case TypeId::String: return out.set_string(values.get_string(row));
    case TypeId::Binary: return out.set_binary(values.get_string(row));
    case TypeId::Date: return out.set_date(get_int32());
    case TypeId::Timestamp: return out.set_timestamp(values.at<std::int64_t>(row));
    case TypeId::TimestampNtz: return out.set_timestamp_ntz(values.at<std::int64_t>(row));
    case TypeId::Time:
      out.mutable_time()->set_precision(values.type.precision());
      return out.mutable_time()->set_nano(values.at<std::int64_t>(row));
    case TypeId::DayTimeInterval: return out.set_day_time_interval(values.at<std::int64_t>(row));
    default: throw_unsupported("an observed metric of the type " + values.type.sql());
  }
}

}  // namespace tenon::connect
