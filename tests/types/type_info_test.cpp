#include "types/type_info.hpp"

#include <gtest/gtest.h>

#include "types/types.hpp"

namespace tenon::test {
namespace {

TEST(TypeInfo, FlagsImplyTheirCategories) {
  for (const TypeInfo& info : kTypeInfos) {
    SCOPED_TRACE(info.simple_name);
    const DataType type(info.id);
    EXPECT_EQ(is_numeric(type), is_integral(type) || is_floating(type) || type == TypeId::Decimal);
    EXPECT_EQ(info.numeric_precedence > 0, is_integral(type) || is_floating(type));
    EXPECT_EQ(info.decimal_precision > 0, is_integral(type));
    EXPECT_TRUE(!is_timestamp(type) || is_datetime(type));
    EXPECT_TRUE(!is_ansi_interval(type) || is_interval(type));
    EXPECT_EQ(is_nested(type), info.physical_type == PhysicalType::List || info.physical_type == PhysicalType::Struct);
  }
}

TEST(TypeInfo, ScalarNamesParseAndWidthsMatchTheVisitedType) {
  for (const TypeInfo& info : kTypeInfos) {
    const DataType type(info.id);
    if (is_nested(type)) continue;
    EXPECT_EQ(DataType::fromDDL(type.simpleString()), type) << type.simpleString();
    EXPECT_EQ(visit_scalar(type, []<class T>(T) { return sizeof(T); }), get_byte_width(type)) << type.simpleString();
  }
  EXPECT_EQ(get_byte_width(DataType::decimal(18, 0)), 8);
  EXPECT_EQ(get_byte_width(DataType::decimal(19, 0)), 16);
}

TEST(TypeInfo, ATypeIsOrderableOnlyIfItsChildrenAre) {
  EXPECT_TRUE(is_orderable(DataType::fromDDL("array<struct<a:int,b:string>>")));
  EXPECT_FALSE(is_orderable(DataType::fromDDL("array<struct<a:int,b:map<int,int>>>")));
  EXPECT_FALSE(is_orderable(DataType::array(TypeId::CalendarInterval)));
}

}  // namespace
}  // namespace tenon::test
