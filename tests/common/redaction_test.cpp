#include "common/redaction.hpp"

#include <absl/strings/str_replace.h>

#include "support/support.hpp"

namespace tenon::test {
namespace {

/// Shortens kRedactedText to `#`.
std::string shorten_redactions(const std::string& text) { return absl::StrReplaceAll(text, {{kRedactedText, "#"}}); }

TEST(Redactor, ReplacesSecretValuesInSql) {
  const std::pair<std::string, std::string> cases[] = {
      {"SET db.password=a b", "SET db.password=#"},
      {"/* it's */ set `My.Token` = 'a;b'; SELECT 'c'", "/* it's */ set `My.Token` = #; SELECT 'c'"},
      {"SET db.password=a'b", "SET db.password=#"},
      {"SET db.password abc", "SET db.password #"},
      {"SET fs.s3a.encryption.key=abc", "SET fs.s3a.encryption.key=#"},
      {"SET db.address=jdbc:x?password=abc", "SET db.address=#"},
      {"SET db.password", "SET db.password"},
      {"SET db.user=ann", "SET db.user=ann"},
      {"USING csv OPTIONS (path 'a', password 'b''c', 'url' = \"d\", token 12, sep ',')",
       "USING csv OPTIONS (path 'a', password #, 'url' = #, token #, sep ',')"},
      {"OPTIONS (password 'unterminated", "OPTIONS (password #"},
      {"SELECT f(secret => 'a'), map('token', 'b'), token, 'c' WHERE url = 'd'",
       "SELECT f(secret => #), map('token', #), token, 'c' WHERE url = 'd'"},
      {"SELECT * FROM 's3a://id:key@bucket/a:b@c'", "SELECT * FROM 's3a://id:#@bucket/a:b@c'"},
      {"/*", "/*"},
      {"", ""},
  };
  for (const auto& [sql, expected] : cases) {
    EXPECT_EQ(shorten_redactions(Redactor().redact_sql(sql)), expected);
    EXPECT_EQ(Redactor().mask_sql(sql).size(), sql.size());
  }
}

TEST(Redactor, FollowsThePatternsAndSecretValuesOfTheSettings) {
  Settings settings;
  settings.set("spark.redaction.regex", "pin");
  settings.set("spark.redaction.string.regex", R"(\d{4}-\d{4})");
  settings.set("card.pin", "long-enough");
  EXPECT_EQ(shorten_redactions(Redactor(settings).redact_sql("SET pin=1; SET password=2")),
            "SET pin=#; SET password=2");
  EXPECT_EQ(shorten_redactions(Redactor(settings).redact_text("1234-5678 \xff long-enough")), "# \xff #");
  settings.set("spark.sql.redaction.string.regex", "x*");
  EXPECT_EQ(shorten_redactions(Redactor(settings).redact_text("1234-5678 xx")), "1234-5678 #");
}

using Redaction = SessionTest;

TEST_F(Redaction, SetOutputMatchesSpark) {
  for (const char* setting : {"x.a=my secret", "x.access_key=1", "x.accesskey=1", "x.credential=1", "x.url=u"})
    spark.sql(std::string("SET ") + setting);
  Lines actual;
  for (const std::string& line : run_query("SET")) {
    if (line.starts_with("x.")) actual.push_back(shorten_redactions(line));
  }
  EXPECT_EQ(actual, (Lines{"x.a,#", "x.access_key,1", "x.accesskey,#", "x.credential,#", "x.url,#"}));
}

TEST_F(Redaction, ExplainAppliesTheStringPattern) {
  spark.conf().set("spark.sql.redaction.string.regex", "ab+c");
  const std::string plan = run_query("EXPLAIN SELECT * FROM range(3) WHERE string(id) || 'x' = 'abbc'").at(0);
  EXPECT_FALSE(plan.contains("abbc")) << plan;
  EXPECT_TRUE(contains_all(get_query_error("SET spark.sql.redaction.string.regex=("), {"INVALID_CONF_VALUE"}));
}

TEST_F(Redaction, ParseErrorsDoNotRepeatSecrets) {
  for (const char* sql : {"CREATE TEMP VIEW v USING csv OPTIONS (password 'hunter2') oops", "SET db.password=hunter2'",
                          "CREATE TEMP VIEW v USING csv OPTIONS (password 'a' 1 'hunter2')",
                          "SELECT 1 AS a password 'hunter2'", "SELECT 1 AS password 'hunter2'"}) {
    const std::string error = get_query_error(sql);
    EXPECT_FALSE(error.contains("hunter2")) << error;
  }
}

}  // namespace
}  // namespace tenon::test
