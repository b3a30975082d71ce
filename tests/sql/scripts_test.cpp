#include "runtime/query_context.hpp"
#include "sql/sql.hpp"
#include "support/support.hpp"

namespace tenon::test {
namespace {

TEST(SplitStatements, KeepsEachScriptWhole) {
  for (const std::string script : {
           "BEGIN END",
           "BEGIN NOT ATOMIC BEGIN SELECT 1; END; SELECT 2; END",
           "BEGIN a: BEGIN IF true THEN BEGIN END; ELSE SELECT 1; END IF; END a; END",
           "BEGIN DECLARE EXIT HANDLER FOR NOT FOUND BEGIN SELECT 1; END; REPEAT SELECT 1; UNTIL true END REPEAT; END",
           "BEGIN SELECT CASE WHEN a THEN begin ELSE end END, begin FROM t; ${statement}; END",
           "SELECT begin, CASE WHEN a THEN begin END FROM t",
       }) {
    EXPECT_EQ(sql::split_statements(script + ";SELECT 3"), (Lines{script, "SELECT 3"}));
    EXPECT_TRUE(sql::ends_with_complete_statement(script + ";")) << script;
  }
}

TEST(SplitStatements, SemicolonInOpenBlockOrQuoteEndsNothing) {
  for (const char* text : {"BEGIN SELECT 1;", "BEGIN BEGIN END;", "SELECT ';", "SELECT 1"})
    EXPECT_FALSE(sql::ends_with_complete_statement(text)) << text;
}

TEST(Script, WithoutQueryHasNoColumns) {
  const DataFrame result = make_session().sql("BEGIN DECLARE x = 1; END");
  EXPECT_TRUE(result.columns().empty());
  EXPECT_EQ(result.count(), 0);
}

TEST(Script, CancellationEndsLoopDespiteHandler) {
  const SparkSession spark = make_session();
  QueryContext query;
  ScopedTaskContext task;
  task->query = &query;
  query.cancel();
  const auto run_loop = [&] {
    spark.sql("BEGIN DECLARE EXIT HANDLER FOR SQLEXCEPTION SELECT 1; a: LOOP ITERATE a; END LOOP; END");
  };
  EXPECT_TRUE(contains_all(get_error_message(run_loop), {"OPERATION_CANCELED"}));
}

}  // namespace
}  // namespace tenon::test
