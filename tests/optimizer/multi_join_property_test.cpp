#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/physical_plans.hpp"
#include "support/random_tables.hpp"

namespace tenon::test {
namespace {

constexpr const char* kJoinOrderSeed = "spark.tenon.optimizer.joinOrderSeed";
constexpr std::size_t kTableCount = 4;

/// Generates joins of three to seven relations. Each has the keys `a`, `b` and `c`, and the number `v`.
class JoinQueryGenerator {
 public:
  explicit JoinQueryGenerator(RandomGenerator& random) : random_(random) {}

  /// Keys have NULLs and duplicates, and a table may be empty.
  void create_tables(const SparkSession& spark) {
    const auto key_count = random_.choose<std::size_t>({35, 50});
    const auto* const encoding = random_.choose({"{}", "{} * 1000003000003L", "'key ' || {}"});
    for (std::size_t table = 0; table < kTableCount; ++table) {
      std::vector<Row> rows(random_.one_in(25) ? 0 : random_.choose<std::size_t>({5, 40, 100, 100}));
      const auto make_key = [&] {
        return random_.one_in(15) ? Value() : Value(static_cast<int>(random_.next_index(key_count)));
      };
      for (Row& row : rows) row = {make_key(), make_key(), make_key(), static_cast<int>(random_.next_index(10))};
      spark.createDataFrame(rows, "a int, b int, c int, v int")
          .selectExpr(random_.one_in(4) ? "bigint(a) AS a" : "a", "b",
                      fmt::format(fmt::runtime(encoding), "c") + " AS c", "v")
          .cache()
          .createTempView(fmt::format("t{}", table));
    }
  }

  std::string make_query() {
    std::vector<std::string> aliases;
    const std::string from = make_joins(3 + random_.next_index(5), aliases);
    std::vector<std::string> columns;
    for (const std::string& alias : aliases) columns.push_back(fmt::format("{0}.a, {0}.v", alias));
    const std::string where = make_where(aliases);
    if (random_.one_in(2)) return fmt::format("SELECT {} FROM {} WHERE {}", fmt::join(columns, ", "), from, where);
    return fmt::format("SELECT {}.b, count(*), sum({}.v), max({}.a) FROM {} WHERE {} GROUP BY 1", pick(aliases),
                       pick(aliases), pick(aliases), from, where);
  }

 private:
  std::string pick(const std::vector<std::string>& aliases) { return aliases[random_.next_index(aliases.size())]; }
  std::string pick_table() { return fmt::format("t{}", random_.next_index(kTableCount)); }

  std::string make_relation() {
    switch (random_.next_index(14)) {
      case 0:
        return fmt::format("(SELECT a, min(b) AS b, max(c) AS c, int(count(*)) AS v FROM {} GROUP BY a)", pick_table());
      case 1:
        return fmt::format("(SELECT * FROM {} UNION ALL SELECT b AS a, a AS b, c, v FROM {} WHERE v < 3)", pick_table(),
                           pick_table());
      case 2: return fmt::format("(SELECT a, b, c, int(count(*) OVER (PARTITION BY a)) AS v FROM {})", pick_table());
      case 3: return fmt::format("(SELECT * FROM {} ORDER BY v, a, b, c LIMIT 30)", pick_table());
      case 4:
        return fmt::format("(SELECT x.a, y.b, x.c, coalesce(y.v, 0) AS v FROM {} x {} JOIN {} y ON x.b = y.a)",
                           pick_table(), random_.choose({"INNER", "LEFT", "RIGHT", "FULL"}), pick_table());
      case 5:
      case 6:
      case 7:
      case 8: return fmt::format("(SELECT * FROM {} WHERE v < {})", pick_table(), 2 + random_.next_index(5));
      default: return pick_table();
    }
  }

  std::string make_equality(const std::string& first, const std::string& second) {
    if (random_.one_in(4)) return fmt::format("{}.c = {}.c", first, second);
    return fmt::format("{}.{} {} {}.{}", first, random_.choose({"a", "a", "b", "a + 1"}),
                       random_.one_in(12) ? "<=>" : "=", second, random_.choose({"a", "a", "b"}));
  }

  std::string make_residual(const std::string& first, const std::string& second) {
    const char* format = random_.choose({"{0}.v <= {1}.v", "{0}.v <> {1}.v", "({0}.v < 5 OR {1}.v IS NULL)",
                                         "{1}.v > 1", "{0}.a / ({0}.b + {1}.b + {0}.v + {1}.v - 5) < 3"});
    return fmt::format(fmt::runtime(format), first, second);
  }

  std::string make_joins(std::size_t relation_count, std::vector<std::string>& aliases) {
    std::string text = make_relation() + " r0";
    aliases = {"r0"};
    for (std::size_t i = 1; i < relation_count; ++i) {
      const std::string alias = fmt::format("r{}", i);
      const std::string type =
          random_.one_in(2) ? "INNER" : random_.choose({"INNER", "LEFT", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"});
      std::string condition = make_equality(pick(aliases), alias);
      if (random_.one_in(10)) condition += " AND " + make_equality(pick(aliases), alias);
      if (random_.one_in(4)) condition += " AND " + make_residual(pick(aliases), alias);
      text += fmt::format(" {} JOIN {} {} ON {}", type, make_relation(), alias, condition);
      if (type != "SEMI" && type != "ANTI") aliases.push_back(alias);
    }
    return text;
  }

  std::string make_where(const std::vector<std::string>& aliases) {
    const std::string alias = pick(aliases);
    const std::string table = pick_table();
    switch (random_.next_index(9)) {
      case 0: return make_residual(alias, pick(aliases));
      case 1: return fmt::format("{0}.v < 4 OR EXISTS (SELECT 1 FROM {1} s WHERE s.a = {0}.b)", alias, table);
      case 2: return fmt::format("{}.b NOT IN (SELECT a FROM {} WHERE v = 0)", alias, table);
      case 3: return fmt::format("{0}.v <= (SELECT avg(v) FROM {1} s WHERE s.a = {0}.a)", alias, table);
      default: return "true";
    }
  }

  RandomGenerator& random_;
};

/// Returns nullopt if the query raises an error.
std::optional<Lines> try_run_query(const SparkSession& spark, const std::string& sql) {
  try {
    return sort_lines(collect_lines(spark.sql(sql)));
  } catch (const Error& error) {
    if (error.condition() != "DIVIDE_BY_ZERO") throw;
    return std::nullopt;
  }
}

/// Spark also simplifies and pushes down conditions, which decides the rows on which a condition can fail.
std::string list_rules_that_spark_lacks() {
  std::vector<std::string_view> rules = list_optional_rules();
  std::erase_if(rules, [](std::string_view rule) { return rule == "SimplifyExpressions" || rule == "PushFilters"; });
  return fmt::format("{}", fmt::join(rules, ","));
}

TEST(MultiJoinProperty, NoRuleOrJoinOrderChangesAResultOrAddsAnError) {
  constexpr std::uint64_t kSeedCount = 150;
  const std::vector<std::string_view> rules = list_optional_rules();
  std::size_t transfer_count = 0;
  std::size_t nonempty_count = 0;
  for (std::uint64_t seed = 1; seed <= kSeedCount; ++seed) {
    RandomGenerator random(seed);
    const SparkSession spark = make_session(random.choose({1, 3, 16}), random.choose({1, 2, 3}));
    JoinQueryGenerator generator(random);
    generator.create_tables(spark);
    const std::string sql = generator.make_query();
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, sql));
    spark.conf().set(kExcludedRules, list_rules_that_spark_lacks());
    const std::optional<Lines> expected = try_run_query(spark, sql);
    if (!expected) continue;
    nonempty_count += expected->empty() ? 0 : 1;

    spark.conf().set(kExcludedRules, "");
    transfer_count += plan_dataframe(spark.sql(sql)).filter_transfers.size();
    ASSERT_EQ(try_run_query(spark, sql), expected);
    const std::string_view excluded_rule = rules[seed % rules.size()];
    spark.conf().set(kExcludedRules, std::string(excluded_rule));
    // Without one of Spark's rules, a condition may fail on more rows.
    ASSERT_EQ(try_run_query(spark, sql).value_or(*expected), *expected) << "without " << excluded_rule;
    spark.conf().set(kExcludedRules, "");
    spark.conf().set(kJoinOrderSeed, std::to_string(seed));
    if (random.one_in(4)) spark.conf().set("spark.tenon.memoryLimit", "40k");
    ASSERT_EQ(try_run_query(spark, sql), expected) << "in a random order";
  }
  EXPECT_GT(nonempty_count, kSeedCount / 3);
  EXPECT_GT(transfer_count, kSeedCount / 10);
}

}  // namespace
}  // namespace tenon::test
