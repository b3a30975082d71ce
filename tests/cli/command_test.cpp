#include <absl/strings/str_replace.h>

#include "support/command.hpp"

namespace tenon::test {
namespace {

TEST_F(Command, JoinsParquetWithCsvIntoOneFile) {
  spark.sql("SELECT * FROM VALUES (1L, 9.50), (3L, 2.00) AS t(id, amount)")
      .write()
      .file(directory.get_path("orders.parquet"));
  directory.write_file("customers.csv", "id,name,zip\n1,Ann,007\n2,Bo,120\n");
  EXPECT_EQ(get_output({"join", "orders.parquet", "customers.csv", "--on", "id", "--how", "left", "-o", "out.parquet"}),
            "");
  EXPECT_EQ(get_output({"sql", "SELECT * FROM 'out.parquet'"}), "id,amount,name,zip\n1,9.50,Ann,007\n3,2.00,,\n");
}

TEST_F(Command, JoinsOnDifferentKeyNamesAndRenamesDuplicateColumns) {
  directory.write_file("a.csv", "k,j,v\n1,x,1.10\n1,y,2\n");
  directory.write_file("b.csv", "\xEF\xBB\xBFk;other;v\r\n1;x;\"two\nlines\"\r\n");
  EXPECT_EQ(get_output({"join", "a.csv", "b.csv", "--on", "k,j=other", "--threads", "1"}),
            "k,j,v,v_right\n1,x,1.10,\"two\nlines\"\n");
}

TEST_F(Command, JoinOfDatesToSpreadsheetSerialsReportsCause) {
  directory.write_file("a.csv", "day,v\n2024-01-02,1\n");
  directory.write_file("b.csv", "day,w\n45293,2\n");
  EXPECT_TRUE(contains_all(directory.run_program("tenon", {"join", "a.csv", "b.csv", "--on", "day"}).err,
                           {"`day`", "date serials"}));
}

TEST_F(Command, UnionMatchesColumnsByName) {
  directory.write_file("a.csv", "id,name\n1,x\n");
  directory.write_file("b.jsonl", R"({"extra":true,"id":2})");
  EXPECT_EQ(get_output({"union", "a.csv", "b.jsonl"}), "id,name,extra\n1,x,\n2,,true\n");
}

TEST_F(Command, UnionOfParquetFilesReconcilesNamesAndTypes) {
  get_output({"sql", "SELECT 1 AS id, 'x' AS name", "-o", "a.parquet"});
  get_output({"sql", "SELECT 2.5D AS pay, 5000000000 AS ID", "-o", "b.parquet"});
  get_output({"sql", "SELECT '007' AS id", "-o", "text.parquet"});
  get_output({"sql", "SELECT 3 AS ` id`", "-o", "spaced.parquet"});
  EXPECT_EQ(get_output({"union", "b.parquet", "a.parquet", "b.parquet"}),
            "pay,ID,name\n2.5,5000000000,\n,1,x\n2.5,5000000000,\n");
  EXPECT_EQ(get_output({"union", "a.parquet", "text.parquet"}), "id,name\n1,x\n007,\n");
  EXPECT_EQ(get_output({"union", "a.parquet", "spaced.parquet"}), "id,name\n1,x\n3,\n");
  EXPECT_TRUE(
      contains_all(directory.run_program("tenon", {"union", "a.parquet", "b.parquet"}).err, {"a.parquet lacks `pay`"}));
}

TEST_F(Command, UnionReportsSchemaDifferences) {
  directory.write_file("a.csv", "id,First Name,city\n1,x,p\n");
  directory.write_file("b.csv", " ID,first_name\n2,y\n");
  const ProgramResult result = directory.run_program("tenon", {"union", "a.csv", "b.csv"});
  EXPECT_EQ(result.out, "id,First Name,city,first_name\n1,x,p,\n2,,,y\n");
  EXPECT_TRUE(contains_all(result.err, {"a.csv lacks `first_name`", "b.csv lacks `First Name`, `city`",
                                        "`id`, ` ID` differ", "are one column", "are separate columns"}));
  EXPECT_TRUE(
      contains_all(directory.run_program("tenon", {"union", "a.csv", "a.csv", "b.csv", "a.csv", "a.csv", "a.csv"}).err,
                   {"a.csv and 2 more lack `first_name`", "b.csv lacks"}));
}

TEST_F(Command, JoinPreservesLeftFileOrder) {
  get_output({"sql", "SELECT id AS n, hash(id) % 9000 AS k FROM range(10000)", "-o", "small.parquet"});
  get_output({"sql", "SELECT id - 100000 AS k, string(id) AS v FROM range(200000)", "-o", "large.parquet"});
  const std::string expected =
      get_output({"sql", "SELECT * FROM 'small.parquet' JOIN 'large.parquet' USING (k) ORDER BY n"});
  for (const char* limit : {"1g", "100k"})
    EXPECT_TRUE(get_output({"join", "small.parquet", "large.parquet", "--on", "k", "--memory-limit", limit}) ==
                expected);
  const std::string in_memory = get_output({"join", "large.parquet", "large.parquet", "--on", "k", "--how", "full"});
  EXPECT_TRUE(get_output({"join", "large.parquet", "large.parquet", "--on", "k", "--how", "full", "--memory-limit",
                          "1m"}) == in_memory);
}

TEST_F(Command, ReportsContractsAndIndicators) {
  directory.write_file("a.csv", "id,v\n1,a\n,b\n2,c\n");
  directory.write_file("b.csv", "id,w\n1,x\n1,y\n,z\n3,q\n");
  const ProgramResult result =
      directory.run_program("tenon", {"join", "a.csv", "b.csv", "--on", "id", "--how", "full", "--indicator",
                                      "--null-safe", "--report", "--report-json", "r.json"});
  EXPECT_EQ(result.out, "id,v,w,_merge\n1,a,x,both\n1,a,y,both\n,b,z,both\n2,c,,left_only\n3,,q,right_only\n");
  EXPECT_TRUE(contains_all(result.err, {"a.csv", "5 rows out", "1:m"}));
  EXPECT_TRUE(contains_all(read_file(directory.get_path("r.json")), {R"("rowsOut":5)"}));
  EXPECT_TRUE(contains_all(get_error({"join", "a.csv", "b.csv", "--on", "id", "--expect", "m:1"}),
                           {"a.csv", "'1' (2 matches)"}));
}

TEST_F(Command, AsOfJoinsReadTextAsTimesOrNumbers) {
  directory.write_file("trades.csv", "k,at,n\na,2024-01-01T10:00:05Z,10\na,2024-01-01T10:09:00Z,9.50\n");
  directory.write_file("quotes.csv", "k,at,m\na,2024-01-01 10:00:00,9\na,2024-01-01 10:10:00,9.9\n");
  EXPECT_EQ(get_output({"join", "trades.csv", "quotes.csv", "--on", "k", "--asof", "at", "--how", "left", "--tolerance",
                        "1m"}),
            "k,at,n,at_right,m\na,2024-01-01T10:00:05Z,10,2024-01-01 10:00:00,9\na,2024-01-01T10:09:00Z,9.50,,\n");
  EXPECT_TRUE(contains_all(get_output({"join", "trades.csv", "quotes.csv", "--asof", "n=m"}),
                           {",10,a,2024-01-01 10:10:00,", ",9.50,a,2024-01-01 10:00:00,"}));
  EXPECT_TRUE(contains_all(get_error({"join", "trades.csv", "quotes.csv", "--asof", "at", "--tolerance", "5"}),
                           {"such as 500ms"}));
}

TEST_F(Command, SqlIsReadFromFileAndPrintedInEachFormat) {
  directory.write_file("q.sql", "CREATE TEMP VIEW v AS SELECT 1 AS a; -- one row\nSELECT a, ';' AS b FROM v;");
  EXPECT_EQ(get_output({"sql", "-f", "q.sql", "--format", "json"}), "{\"a\":1,\"b\":\";\"}\n");
  EXPECT_EQ(get_output({"sql", "-f", "q.sql", "--format", "table"}),
            "+---+---+\n|  a|  b|\n+---+---+\n|  1|  ;|\n+---+---+\n");
}

TEST_F(Command, ScriptSubstitutesVariablesThatItSets) {
  get_output({"sql", "SET source=range(2); SELECT count(*) AS n FROM ${source}", "-o", "out.csv"});
  EXPECT_EQ(read_file(directory.get_path("out.csv")), "n\n2\n");
}

TEST_F(Command, ErrorsReportCauseAndLocation) {
  directory.write_file("a.csv", "id,v\n1,2\n");
  directory.write_file("ragged.csv", "id,w\n1,2\n3,4,5\n");
  directory.write_file("latin.csv", "id,w\n1,caf\xE9\n");
  EXPECT_TRUE(contains_all(get_error({"join", "a.csv", "a.csv", "--on", "ib"}), {"a.csv", "`ib`", "`id`"}));
  EXPECT_TRUE(contains_all(get_error({"join", "a.csv", "absent.csv", "--on", "id"}), {"absent.csv"}));
  EXPECT_TRUE(contains_all(get_error({"join", "a.csv", "ragged.csv", "--on", "id"}), {"ragged.csv", "Line 3"}));
  EXPECT_TRUE(contains_all(get_error({"union", "latin.csv"}), {"latin.csv", "--encoding"}));
  EXPECT_EQ(get_output({"union", "latin.csv", "--encoding", "windows-1252"}), "id,w\n1,café\n");
  EXPECT_TRUE(contains_all(get_error({"sql", "SELECT 1", "-o", "no/such/out.csv"}), {"no/such/out.csv"}));
}

TEST_F(Command, ReportOrProfileCannotOverwriteInputOrResult) {
  constexpr std::string_view kContent = "id\n1\n";
  directory.write_file("in/a.csv", kContent);
  directory.write_file("q.sql", "SELECT 1");
  run_shell("ln -s in/a.csv soft.csv; ln in/a.csv hard.csv; ln -s in link; ln -s out.csv dangling");
  for (const std::string flag : {"--report-json", "--profile"}) {
    for (const std::string command : {
             "join in/a.csv in/a.csv --on id FLAG ./in/../in/a.csv",
             "union in/a.csv FLAG soft.csv",
             "union soft.csv FLAG hard.csv",
             "union in FLAG hard.csv",
             "union in FLAG link/new.json",
             "union 'link/*.csv' FLAG in/new.csv",
             "union 'in/{a,b}.csv' FLAG in/a.csv",
             "union - FLAG in/a.csv < hard.csv",
             "sql -f q.sql FLAG q.sql",
             "sql \"SELECT 1; SELECT * FROM 'in'\" FLAG in/a.csv",
             "sql \"SELECT * FROM range(1), 'in'\" FLAG in/a.csv",
             "sql \"SELEC * FROM 'in/a.csv' WHERE '\" FLAG in/a.csv",
             "sql 'SELECT * FROM csv.`in/a.csv`' FLAG hard.csv",
             "union in -o out.csv FLAG dangling",
             "union in FLAG stdout.csv > stdout.csv",
         }) {
      const ProgramResult result = run_shell("\"$0\" " + absl::StrReplaceAll(command, {{"FLAG", flag}}));
      EXPECT_TRUE(contains_all(result.err, {"OUTPUT_PATH_CONFLICT", flag})) << command;
      EXPECT_EQ(read_file(directory.get_path("in/a.csv")), kContent) << command;
    }
  }
  EXPECT_TRUE(contains_all(get_error({"union", "in", "--report-json", "r", "--profile", "./r"}), {"same file"}));
  get_output({"sql", "SELECT split(string(id), '.') FROM 'in'", "--report-json", "r.json"});
}

TEST_F(Command, FailedWriteToStandardOutputIsAnError) {
  for (const std::string arguments : {"sql 'SELECT 1' --format table", "sql 'SELECT 1' --format csv",
                                      "sql 'SELECT 1' --format json", "sql 'EXPLAIN SELECT 1'", "--help"}) {
    const ProgramResult result = run_shell("\"$0\" " + arguments + " > /dev/full");
    EXPECT_NE(result.exit_code, 0) << arguments;
    EXPECT_TRUE(contains_all(result.err, {"No space left"})) << arguments;
  }
}

TEST_F(Command, ControlCharactersAreEscapedInTablesReportsAndMessages) {
  const std::string text = "\x1B[2J\x7F\u009B\u202E";
  const std::string escaped = R"(\x1b[2J\x7f\u009b\u202e)";
  directory.write_file("a.csv", "id,n" + text + "\n1," + text + "\n");
  directory.write_file("b.csv", "id\n1\n");
  EXPECT_TRUE(contains_all(get_output({"union", "a.csv", "--format", "table", "--no-truncate"}),
                           {"|n" + escaped + "|", "|" + escaped + " |"}));
  EXPECT_TRUE(contains_all(directory.run_program("tenon", {"union", "a.csv", "b.csv"}).err, {escaped}));
  EXPECT_TRUE(contains_all(get_error({"join", "a.csv", "b.csv", "--on", "n"}), {escaped}));
  EXPECT_TRUE(contains_all(
      directory.run_program("tenon", {"join", "a.csv", "a.csv", "--on", "n" + text, "--report"}).err, {escaped}));
  EXPECT_TRUE(contains_all(get_output({"union", "a.csv"}), {text}));
  EXPECT_TRUE(contains_all(spark.read().file(directory.get_path("a.csv")).showString(), {text}));
}

}  // namespace
}  // namespace tenon::test
