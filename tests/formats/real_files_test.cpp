#include <absl/strings/str_replace.h>
#include <gtest/gtest.h>

#include "support/command.hpp"

// Real-world variants of a file give the same result as the clean file, or an error that names the cause and the flag.
namespace tenon::test {
namespace {

constexpr std::string_view kClean =
    "id,name,price,day\n1,Ann,1234.50,2024-01-31\n2,\"Bo \"\"B\"\"\nJr\",0.25,2024-02-01\n";

class RealFiles : public Command {
 protected:
  RealFiles() { directory.write_file("other.csv", "id,zip\n2,007\n1,120\n"); }

  /// Returns the output of `join`, `union` and `sql` for a file with `content`.
  Lines get_outputs(std::string_view content, const Lines& flags = {}, const std::string& name = "in.csv") const {
    directory.write_file(name, content);
    Lines outputs;
    for (Lines args : {Lines{"join", name, "other.csv", "--on", "id"}, Lines{"union", name},
                       Lines{"sql", "SELECT *, typeof(price), typeof(day) FROM '" + name + "'"}}) {
      args.insert(args.end(), flags.begin(), flags.end());
      outputs.push_back(get_output(args));
    }
    return outputs;
  }

  std::string get_read_error(std::string_view content) const {
    directory.write_file("in.csv", content);
    return get_error({"union", "in.csv", "-o", "out.parquet"});
  }

  static std::string make_variant(std::initializer_list<std::pair<std::string_view, std::string_view>> replacements) {
    return absl::StrReplaceAll(kClean, replacements);
  }
};

TEST_F(RealFiles, EachVariantMatchesCleanFile) {
  const Lines expected = get_outputs(kClean);
  EXPECT_TRUE(contains_all(expected[2], {"1234.50", "decimal(6,2)", "date"}));
  const std::string plain(kClean);
  for (const std::string& content :
       {make_variant({{",", ";"}}), make_variant({{",", "\t"}}), make_variant({{",", "|"}}), "\xEF\xBB\xBF" + plain,
        plain.substr(0, plain.size() - 1), make_variant({{"day\n", "day\r\n"}, {"31\n", "31\r\n"}, {"01\n", "01\r\n"}}),
        "\n" + make_variant({{"31\n", "31\n\n,,,\n"}}) + ",,,\n", "Sales\n" + plain, "Sales report,,,\n,,,\n" + plain,
        "Sales, first quarter\nExported,2024-03-01\n\n" + plain, "sep=;\n" + make_variant({{",", ";"}}),
        make_variant({{"id,name,price", " id , name,price\xC2\xA0"}}),
        make_variant({{"day\n", "day,,\n"}, {"31\n", "31,,\n"}, {"01\n", "01,,\n"}}), make_variant({{",", ", "}})}) {
    EXPECT_EQ(get_outputs(content), expected) << content;
  }
}

TEST_F(RealFiles, EachLocaleFormatGivesTheCleanValues) {
  const auto convert = [&](std::string_view content) {
    directory.write_file("in.csv", content);
    get_output({"union", "in.csv", "-o", "out.parquet"});
    return get_output({"sql", "SELECT *, typeof(price), typeof(day) FROM 'out.parquet'"});
  };
  const std::string expected = convert(kClean);
  for (const std::string& content :
       {make_variant({{",", ";"}, {".", ","}}), make_variant({{",", ";"}, {"1234.50", "1.234,50"}, {"0.25", "0,25"}}),
        make_variant({{"1234.50", "\"1,234.50\""}}),
        make_variant({{"2024-01-31", "31/01/2024"}, {"2024-02-01", "01/02/2024"}}),
        make_variant({{"2024-01-31", "1/31/2024"}, {"2024-02-01", "2/1/2024"}}),
        make_variant({{"2024-01-31", "31.01.2024"}, {"2024-02-01", "1.2.2024"}}),
        make_variant({{"2024-01-31", "31 Jan 2024"}, {"2024-02-01", "\"February 1, 2024\""}}),
        make_variant({{"-", "/"}})}) {
    EXPECT_EQ(convert(content), expected) << content;
  }
}

TEST_F(RealFiles, CompressedFilesAndStandardInput) {
  const std::string expected = get_outputs(kClean)[0];
  for (const char* name : {"packed.csv.gz", "packed.csv.zst", "packed.parquet"}) {
    get_output({"union", "in.csv", "-o", name});
    EXPECT_EQ(get_output({"join", name, "other.csv", "--on", "id"}), expected);
    EXPECT_EQ(run_shell(std::string("cat ") + name + " | \"$0\" join - other.csv --on id").out, expected);
  }
  EXPECT_EQ(run_shell("\"$0\" join <(cat in.csv) other.csv --on id").out, expected);
}

TEST_F(RealFiles, AmbiguityErrorNamesResolvingFlag) {
  const Lines expected = get_outputs(kClean);
  const std::string quoted_commas = make_variant({{"1234.50", "\"1234,50\""}, {"0.25", "\"0,25\""}});
  EXPECT_TRUE(contains_all(get_read_error(quoted_commas), {"in.csv", "`price`", "--decimal"}));
  EXPECT_EQ(get_outputs(quoted_commas, {"--decimal", "comma"}), expected);
  EXPECT_TRUE(contains_all(get_read_error("a;b\n1;1,234\n"), {"1,234", "--decimal"}));
  EXPECT_TRUE(contains_all(get_read_error("a;b\n1.234;1,5\n"), {"1.234", "--decimal"}));

  EXPECT_TRUE(contains_all(get_read_error("day\n01/02/2024\n03/04/2024\n"), {"01/02/2024", "--dates"}));
  EXPECT_EQ(get_output({"union", "in.csv", "--dates", "mdy"}), "day\n2024-01-02\n2024-03-04\n");
  EXPECT_EQ(get_output({"union", "in.csv", "--dates", "keep"}), "day\n01/02/2024\n03/04/2024\n");

  EXPECT_TRUE(contains_all(get_read_error("name\nSmith,John\nDoe,Jane\n"), {"Line 2", "--skip-lines 1"}));
  EXPECT_EQ(get_output({"union", "in.csv", "--skip-lines", "1"}), "Smith,John\nDoe,Jane\n");
  EXPECT_TRUE(contains_all(get_read_error(std::string("a\0,\0b\0\n\0", 8)), {"--encoding"}));
}

TEST_F(RealFiles, RaggedRowIsAnErrorWithLineNumber) {
  EXPECT_TRUE(contains_all(get_read_error("a,b\n1,2\n\n3\n4,5\n"), {"in.csv", "Line 4"}));
  EXPECT_TRUE(contains_all(get_read_error("a\n1,2\n3,4\n"), {"in.csv", "Line 2"}));
  std::string content = "a,b,\n";
  for (int row = 0; row < 100; ++row) content += "1,2,\n";
  EXPECT_TRUE(contains_all(get_read_error(content + "1,2,3\n"), {"Line 102"}));
}

TEST_F(RealFiles, ValuesRoundTripUnchanged) {
  std::string content = "id,code,version,big,address,late\n";
  for (int row = 0; row < 20'000; ++row)
    content += std::to_string(row) + ",007,1.10,1234567890123456789012345,10.100.200.250,5\n";
  content += "20000,8,1.2,1,1.2.3.4,n/a\n";
  directory.write_file("in.csv", content);
  get_output({"union", "in.csv", "-o", "out.parquet"});
  EXPECT_EQ(get_output({"union", "out.parquet"}), content);
  EXPECT_EQ(get_output({"sql", "SELECT * FROM 'in.csv'"}), content);
}

TEST_F(RealFiles, WrittenAllNullRowIsNotSkippedAsEmpty) {
  get_output({"sql", "SELECT * FROM VALUES (1, 'a'), (NULL, NULL)", "-o", "out.csv"});
  EXPECT_EQ(get_output({"sql", "SELECT count(*) AS n, count(col1) AS m FROM 'out.csv'"}), "n,m\n2,1\n");
}

TEST_F(RealFiles, StringAndIntegerKeysAreComparedAsStrings) {
  directory.write_file("in.csv", "id,v\n007,a\n7,b\nN/A,c\n");
  get_output({"sql", "SELECT 7 AS id", "-o", "in.parquet"});
  EXPECT_EQ(get_output({"join", "in.csv", "in.parquet", "--on", "id"}), "id,v\n7,b\n");
  for (const std::string join :
       {"JOIN 'in.parquet' USING (id)", "a JOIN 'in.parquet' b ON a.id = b.id", "a, 'in.parquet' b WHERE b.id = a.id"})
    EXPECT_EQ(get_output({"sql", "SELECT v FROM 'in.csv' " + join}), "v\nb\n");
  EXPECT_EQ(get_output({"sql", "SELECT id FROM 'in.csv' FULL JOIN 'in.parquet' USING (id)"}), "id\n007\n7\nN/A\n");
}

TEST_F(RealFiles, KeyNamesMatchAfterNormalization) {
  directory.write_file("in.csv", "Customer ID,v\n1,x\n");
  EXPECT_EQ(get_output({"join", "in.csv", "other.csv", "--on", "customer_id=ID"}), "Customer ID,v,zip\n1,x,120\n");
}

TEST_F(RealFiles, FileOfBlankCellsHasNoTitleLine) {
  directory.write_file("in.csv", "\" \"\n\" \"\n");
  EXPECT_EQ(get_output({"sql", "SELECT count(*) AS n FROM 'in.csv'"}), "n\n1\n");
}

}  // namespace
}  // namespace tenon::test
