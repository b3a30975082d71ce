#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tenon {

enum class TypeId : std::uint8_t {
  Null,
  Boolean,
  Byte,
  Short,
  Integer,
  Long,
  Float,
  Double,
  Decimal,
  String,
  Binary,
  Date,
  Timestamp,
  TimestampNtz,
  YearMonthInterval,
  DayTimeInterval,
  CalendarInterval,
  Array,
  Struct,
  Map,
  Time,
  Variant,
};

enum class IntervalField : std::uint8_t { Year, Month, Day, Hour, Minute, Second };

/// What CHAR(n) and VARCHAR(n) add to STRING.
enum class StringConstraint : std::uint8_t { None, Char, Varchar };

struct StructField;

/// A Spark SQL type. Cheap to copy.
class DataType {
 public:
  static constexpr int kMaxPrecision = 38;
  static constexpr int kDefaultTimePrecision = 6;

  DataType() = default;
  /// Types with parameters get Spark's defaults: decimal(10,0), time(6), interval year to month, interval day to
  /// second.
  constexpr DataType(TypeId id) noexcept : id_(id) {
    if (id == TypeId::Decimal) first_parameter_ = 10;
    if (id == TypeId::Time) first_parameter_ = kDefaultTimePrecision;
    if (id == TypeId::YearMonthInterval) second_parameter_ = static_cast<std::uint8_t>(IntervalField::Month);
    if (id == TypeId::DayTimeInterval) {
      first_parameter_ = static_cast<std::uint8_t>(IntervalField::Day);
      second_parameter_ = static_cast<std::uint8_t>(IntervalField::Second);
    }
  }

  static DataType decimal(int precision, int scale);
  /// TIME(precision), where `precision` counts the digits of the fraction of a second.
  static DataType time(int precision);
  static DataType interval(IntervalField start, IntervalField end);
  /// CHAR(length) or VARCHAR(length). As in Spark, a column that is declared with one has the type STRING.
  static DataType constrainedString(StringConstraint constraint, int length);
  /// STRING COLLATE `collation`. For UTF8_BINARY that is STRING.
  static DataType collatedString(std::string_view collation);
  /// A user-defined type that is stored as `sqlType`, and has its id(). `json` is Spark's description of the class.
  static DataType userDefined(DataType sqlType, std::string_view json);
  static DataType array(DataType element, bool containsNull = true);
  static DataType map(DataType key, DataType value, bool valueContainsNull = true);
  static DataType structOf(std::vector<StructField> fields);
  /// Parses text such as "array<decimal(10,2)>".
  static DataType fromDDL(std::string_view ddl);
  /// Accepts a DDL type, a list of fields such as "id int, name string", or Spark's JSON for a type.
  static DataType parse(std::string_view text);

  constexpr TypeId id() const { return id_; }
  constexpr int precision() const { return first_parameter_; }
  int scale() const { return second_parameter_; }
  IntervalField startField() const { return static_cast<IntervalField>(first_parameter_); }
  IntervalField endField() const { return static_cast<IntervalField>(second_parameter_); }
  StringConstraint stringConstraint() const { return constraint_; }
  /// The n of CHAR(n) or VARCHAR(n).
  int length() const { return length_; }
  /// The name of a string's collation. Empty for UTF8_BINARY, and for other types.
  std::string_view collation() const { return annotations_ ? annotations_->collation : std::string_view(); }
  /// The `json` of a user-defined type. Empty for other types.
  std::string_view userDefinedJson() const {
    return annotations_ ? annotations_->user_defined_json : std::string_view();
  }
  /// A struct's fields, an array's "element", or a map's "key" and "value". Empty for other types.
  const std::vector<StructField>& fields() const;
  const DataType& child(std::size_t index) const;
  /// The same kind of nested type over other fields.
  DataType withFields(std::vector<StructField> fields) const;

  /// For example "struct<id:bigint>".
  std::string simpleString() const;
  /// For example "STRUCT<id: BIGINT>".
  std::string sql() const;

  /// Compares field names and nullability too.
  friend bool operator==(const DataType& left, const DataType& right);
  friend bool operator==(const DataType& type, TypeId id) { return type.id_ == id; }

 private:
  struct Annotations {
    friend auto operator<=>(const Annotations&, const Annotations&) = default;

    std::string collation{};
    std::string user_defined_json{};
  };

  /// Returns null if every annotation is empty.
  static const Annotations* intern_annotations(Annotations annotations);

  TypeId id_ = TypeId::Null;
  std::uint8_t first_parameter_ = 0;
  std::uint8_t second_parameter_ = 0;
  StringConstraint constraint_ = StringConstraint::None;
  std::int32_t length_ = 0;
  /// Interned, so equal annotations have equal pointers.
  const Annotations* annotations_ = nullptr;
  std::shared_ptr<const std::vector<StructField>> fields_;
};

struct StructField {
  std::string name;
  DataType dataType;
  bool nullable = true;
  /// A JSON object, or empty. It is propagated, and never compared.
  std::string metadata{};

  friend bool operator==(const StructField& left, const StructField& right) {
    return left.name == right.name && left.dataType == right.dataType && left.nullable == right.nullable;
  }
};

/// The schema of a DataFrame.
struct StructType {
  StructType() = default;
  explicit StructType(std::vector<StructField> columns) : fields(std::move(columns)) {}
  /// Parses text such as "id int not null, name string".
  static StructType fromDDL(std::string_view ddl);

  StructType& add(std::string name, DataType type, bool nullable = true);
  std::vector<std::string> fieldNames() const;
  std::string simpleString() const;
  /// The inverse of fromDDL.
  std::string toDDL() const;
  /// Returns the text that printSchema() prints, to `maxDepth` levels of nesting, or all levels for 0.
  std::string treeString(int maxDepth = 0) const;

  friend bool operator==(const StructType&, const StructType&) = default;

  std::vector<StructField> fields;
};

inline const DataType NullType{TypeId::Null};
inline const DataType BooleanType{TypeId::Boolean};
inline const DataType ByteType{TypeId::Byte};
inline const DataType ShortType{TypeId::Short};
inline const DataType IntegerType{TypeId::Integer};
inline const DataType LongType{TypeId::Long};
inline const DataType FloatType{TypeId::Float};
inline const DataType DoubleType{TypeId::Double};
inline const DataType StringType{TypeId::String};
inline const DataType BinaryType{TypeId::Binary};
inline const DataType DateType{TypeId::Date};
inline const DataType TimestampType{TypeId::Timestamp};
inline const DataType TimestampNTZType{TypeId::TimestampNtz};
inline const DataType TimeType{TypeId::Time};
inline const DataType VariantType{TypeId::Variant};

}  // namespace tenon
