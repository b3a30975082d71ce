#include <string>

#include "support/support.hpp"

// The errors for which Spark has no condition, and the functions that describe a file.
namespace tenon::test {
namespace {

class FunctionErrors : public SessionTest {};

TEST_F(FunctionErrors, OmittedFunctionIsNotATypo) {
  EXPECT_TRUE(contains_all(get_query_error("SELECT java_method('java.util.UUID', 'randomUUID')"),
                           {"UNSUPPORTED_FEATURE", "`java_method`", "no JVM"}));
  EXPECT_TRUE(
      contains_all(get_query_error("SELECT xpath_strin('<a/>', 'a')"), {"UNRESOLVED_ROUTINE", "`xpath_string`"}));
}

TEST_F(FunctionErrors, XPathErrorsNameTheirPosition) {
  EXPECT_TRUE(contains_all(get_query_error("SELECT xpath_int('<a>\n<b></a>', 'a')"), {"MALFORMED_XML", "line 2"}));
  EXPECT_TRUE(contains_all(get_query_error("SELECT xpath_int('<a/>', 'a[')"), {"INVALID_XPATH", "offset 2"}));
  EXPECT_TRUE(contains_all(get_query_error("SELECT xpath('<a/>', '1')"), {"INVALID_XPATH", "selects nodes"}));
}

TEST_F(FunctionErrors, XPathReadsNoExternalEntity) {
  const std::string path = directory.write_file("entity.txt", "file content");
  const std::string xml = "<!DOCTYPE a [<!ENTITY e SYSTEM \"" + path + "\">]><a>[&e;]</a>";
  EXPECT_EQ(run_query("SELECT xpath_string('" + xml + "', 'a')"), Lines{"[]"});
}

TEST_F(FunctionErrors, InputFileIsOneBlock) {
  const DataFrame lines = spark.read().text(directory.write_file("lines.txt", "a\nbc\n"));
  const std::string block = "concat_ws(':', input_file_block_start(), input_file_block_length())";
  EXPECT_EQ(collect_lines(lines.select(expr(block))), (Lines{"0:5", "0:5"}));
  EXPECT_EQ(run_query("SELECT " + block), Lines{"-1:-1"});
}

}  // namespace
}  // namespace tenon::test
