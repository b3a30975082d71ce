#include <gtest/gtest.h>

#include <string_view>
#include <vector>

#include "functions/bind_info.hpp"
#include "functions/evaluate.hpp"
#include "functions/functions.hpp"
#include "support/support.hpp"
#include "types/user_defined_types.hpp"
#include "vector/binary_serializer.hpp"
#include "vector/text/format.hpp"

// TIME, collations and user-defined types in the C++ API, and on their way to a cluster.
namespace tenon::test {
namespace {

using AnnotatedTypes = SessionTest;

DataType make_point_type() {
  return make_user_defined_type(DataType::array(DoubleType, false), {.jvm_class = "shapes.PointUDT"});
}

TEST_F(AnnotatedTypes, SerializationKeepsThem) {
  const DataType type = DataType::structOf({{"point", make_point_type()},
                                            {"times", DataType::array(DataType::time(3))},
                                            {"name", DataType::collatedString("de_CI")}});
  BinarySerializer serializer;
  serializer(type);
  DataType copy;
  BinaryDeserializer deserializer(serializer.bytes);
  deserializer(copy);
  EXPECT_EQ(copy, type);
}

TEST_F(AnnotatedTypes, CollatedKernelsAreRebound) {
  const Settings settings;
  const auto collate = [&](std::string_view text) {
    return bind_call("collate", {make_string_literal(text), make_string_literal("de_CI")}, settings);
  };
  const auto rebind = [](const ExprPtr& expr) {
    if (!expr->kernel) return expr;
    const auto kernel = rebind_kernel(*expr, expr->kernel->bind_key, expr->kernel->bind_info.get());
    return make_call(expr->name, expr->type, expr->args, *kernel, expr->nullable);
  };
  const ExprPtr replaced =
      bind_call("replace", {collate("Öl"), make_string_literal("ö"), make_string_literal("A")}, settings);
  const ExprPtr distinct =
      bind_call("array_distinct", {bind_call("array", {replaced, collate("AL")}, settings)}, settings);
  EXPECT_EQ(format_value(evaluate_constant(rewrite_up(distinct, rebind)), 0), "[Al]");
}

TEST_F(AnnotatedTypes, TreeStringNamesTheClass) {
  EXPECT_EQ(StructType().add("p", make_point_type()).treeString(), "root\n |-- p: point (nullable = true)\n");
}

TEST_F(AnnotatedTypes, TimeValuesAreTruncatedToTheirColumn) {
  spark.conf().set("spark.sql.timeType.enabled", "true");
  const DataFrame times = spark.createDataFrame({Row{Time{3'723'456'789'123}}}, StructType::fromDDL("t TIME(3)"));
  EXPECT_EQ(times.select(col("t"), time_trunc(lit("minute"), "t")).collect(),
            std::vector{Row({Time{3'723'456'000'000}, Time{3'720'000'000'000}})});
  EXPECT_TRUE(contains_all(get_error_message([] { lit(Time{-1}); }), {"DATETIME_FIELD_OUT_OF_BOUNDS"}));
}

TEST_F(AnnotatedTypes, SpatialTypesAndFunctionsAreNamedErrors) {
  EXPECT_TRUE(contains_all(get_query_error("SELECT CAST(NULL AS GEOMETRY(4326))"), {"GEOMETRY", "no spatial types"}));
  EXPECT_TRUE(contains_all(get_query_error("SELECT st_srid(NULL)"), {"`st_srid`", "no GEOMETRY or GEOGRAPHY type"}));
}

}  // namespace
}  // namespace tenon::test
