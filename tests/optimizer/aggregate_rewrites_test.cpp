#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <regex>

#include "support/physical_plans.hpp"
#include "support/random_tables.hpp"

// The rules that move, merge and remove aggregates and joins.
namespace tenon::test {
namespace {

constexpr int kRewriteTableCount = 4;
constexpr const char* kUniqueRelation =
    "(SELECT k, max(j) j, min(s) s, max(i) i, count(*) l, sum(d) d, min(w) w, sum(f) f FROM {0} GROUP BY k)";

using Choices = std::vector<std::string>;

/// Generates queries over the tables t0, t1, .... Each has the keys k, j and s, and the values i, l, d, w and f.
class QueryGenerator {
 public:
  explicit QueryGenerator(RandomGenerator& random) : random_(random) {}

  void create_tables(const SparkSession& spark) {
    for (int table = 0; table < kRewriteTableCount; ++table) {
      const auto make_value = [&](int distinct_count) {
        return fmt::format("if(pmod(hash(id, {}), {}) = 0, NULL, pmod(hash(id, {}), {}))", random_.next_index(1000),
                           random_.choose({4, 10, 1000}), random_.next_index(1000), distinct_count);
      };
      const DataFrame rows = spark.sql(fmt::format(
          "SELECT {} AS k, bigint({}) AS j, concat('s', {}) AS s, {} - 2 AS i, {} * 1000000000000 AS l, "
          "cast({} / 4 AS DECIMAL(7, 2)) AS d, cast({} AS DECIMAL(30, 3)) AS w, {} / 2 AS f FROM range({})",
          make_value(random_.choose({2, 3, 5})), make_value(3), make_value(2), make_value(7), make_value(9),
          make_value(50), make_value(50), make_value(9), random_.one_in(10) ? 0 : random_.choose({3, 24, 40})));
      spark.createDataFrame(rows.collect(), rows.schema()).createOrReplaceTempView(fmt::format("t{}", table));
    }
  }

  std::string make_aggregate_query() {
    has_unique_keys_ = random_.one_in(8);
    const std::string source = make_joins();
    const std::string keys = has_unique_keys_ ? column("k") : make_keys();
    const std::string calls = make_calls();
    if (keys.empty()) return fmt::format("SELECT {} FROM {}", calls, source);
    if (random_.one_in(8)) return fmt::format("SELECT DISTINCT {} FROM {}", keys, source);
    if (random_.one_in(8))
      return fmt::format("SELECT * FROM t0 WHERE {}i IN (SELECT {} FROM {})", choose({"", "NOT "}), column("i"),
                         source);
    const std::string grouping = random_.one_in(6) ? "ROLLUP (" + keys + ")" : keys;
    return fmt::format("SELECT {}, {} FROM {} GROUP BY {}", keys, calls, source, grouping);
  }

  /// Returns a query with several aggregates over the same joins.
  std::string make_repeated_query() {
    relation_count_ = 1 + random_.next_index(2);
    const std::string source = relation_count_ == 1 ? "t0 r0" : "t0 r0 JOIN t1 r1 ON r0.k = r1.k";
    const std::string key = column(choose({"j", "s"}));
    const bool is_grouped = random_.one_in(2);
    Choices selects;
    for (int member = 0; member < 3; ++member) {
      const std::string condition =
          random_.one_in(2) ? make_condition() : fmt::format("{} {}", key, choose({"IS NULL", "IS NOT NULL"}));
      const std::string call = random_.one_in(2) ? "sum(r0.d)" : make_call();
      selects.push_back(is_grouped ? fmt::format("SELECT {}, {}, string({}) FROM {} WHERE {} GROUP BY 2", member, key,
                                                 call, source, condition)
                                   : fmt::format("(SELECT {} FROM {} WHERE {})", call, source, condition));
    }
    return is_grouped ? fmt::format("{}", fmt::join(selects, " UNION ALL "))
                      : fmt::format("SELECT {}", fmt::join(selects, ", "));
  }

  std::string make_exists_query() {
    if (random_.one_in(4)) {
      return fmt::format("SELECT * FROM t0 a LEFT JOIN t1 r ON r.k {} a.k AND r.i > a.j WHERE r.{} IS NULL",
                         choose({"=", "<=>"}), choose({"k", "i", "s"}));
    }
    const std::string exists =
        fmt::format("{0}EXISTS (SELECT 1 FROM t1 r WHERE r.k {1} a.k AND r.{2} {3} a.{2})", choose({"", "NOT "}),
                    choose({"=", "<=>"}), choose({"i", "s", "f"}), choose({"<>", "<", ">="}));
    return random_.one_in(3) ? "SELECT *, " + exists + " FROM t0 a" : "SELECT * FROM t0 a WHERE " + exists;
  }

 private:
  std::string choose(const Choices& choices) { return choices[random_.next_index(choices.size())]; }
  std::string column(std::string_view name) { return fmt::format("r{}.{}", random_.next_index(relation_count_), name); }
  std::string make_table_name() { return fmt::format("t{}", random_.next_index(kRewriteTableCount)); }

  std::string make_relation() {
    if (has_unique_keys_) return fmt::format(kUniqueRelation, make_table_name());
    if (!random_.one_in(3)) return make_table_name();
    const std::string pattern = choose({
        "(SELECT * FROM {0} UNION ALL SELECT a.* FROM {1} a JOIN {0} b ON a.j = b.j AND b.i = 1)",
        "(SELECT * FROM (SELECT *, 1 AS tag FROM {0} UNION ALL SELECT *, 2 FROM {1}) WHERE tag = 2)",
        "(SELECT k, j, s, i * 2 AS i, l, coalesce(d, 1) AS d, w, 1D AS f FROM {0} WHERE i < 3)",
        "(SELECT k, j, min(s) s, max(i) i, count(*) l, sum(d) d, min(w) w, sum(f) f FROM {0} GROUP BY k, j)",
        kUniqueRelation,
    });
    return fmt::format(fmt::runtime(pattern), make_table_name(), make_table_name());
  }

  std::string make_joins() {
    std::string text = make_relation() + " r0";
    relation_count_ = 1;
    for (std::size_t join_count = 1 + random_.next_index(3); join_count > 0; --join_count) {
      const std::string type = choose({"", "", "", "", "LEFT", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"});
      const bool outputs_right = type != "SEMI" && type != "ANTI";
      const std::string alias = outputs_right ? fmt::format("r{}", relation_count_) : fmt::format("e{}", join_count);
      const std::string key = has_unique_keys_ ? "k" : choose({"k", "k", "j", "s"});
      std::string condition = fmt::format("{} {} {}.{}", column(key), choose({"=", "=", "=", "<=>"}), alias, key);
      if (random_.one_in(6)) condition += fmt::format(" AND {} <= {}.j", column("j"), alias);
      if (relation_count_ == 1 && random_.one_in(10)) condition = "true";
      text += fmt::format(" {} JOIN {} {} ON {}", type, make_relation(), alias, condition);
      relation_count_ += outputs_right ? 1 : 0;
    }
    return random_.one_in(4) ? text + " WHERE " + make_condition() : text;
  }

  std::string make_condition() {
    return choose({column("j") + " > 0", column("s") + " = 's1'", column("i") + " BETWEEN 0 AND 3",
                   fmt::format("({} IS NULL OR {} = 1)", column("k"), column("j"))});
  }

  std::string make_keys() {
    return choose({"", column("k"), column("s"), column("j") + ", " + column("s"), column("i") + " > 0"});
  }

  std::string make_number() {
    const std::string value = column(choose({"i", "l", "d", "w", "f"}));
    return choose({value, value, value, fmt::format("coalesce({}, 1)", value), value + " * 2 + 1",
                   fmt::format("{} * {}", column("i"), value),
                   fmt::format("CASE WHEN {} THEN {} END", make_condition(), value),
                   fmt::format("if({}, {} - 1, 0)", make_condition(), value)});
  }

  std::string make_call(bool ignores_duplicates = false) {
    const std::string value = make_number();
    const std::string call =
        ignores_duplicates || random_.one_in(5)
            ? choose({"min(" + value + ")", "max(" + column("s") + ")", "count(DISTINCT " + column("j") + ")",
                      "bool_or(" + make_condition() + ")"})
            : choose({"count(*)", "count(" + value + ")", "sum(" + value + ")", "sum(" + value + ")",
                      "avg(" + value + ")", "count_if(" + make_condition() + ")"});
    return random_.one_in(6) ? fmt::format("{} FILTER (WHERE {})", call, make_condition()) : call;
  }

  std::string make_calls() {
    const bool ignores_duplicates = random_.one_in(4);
    Choices calls(1 + random_.next_index(3));
    for (std::string& call : calls) call = make_call(ignores_duplicates);
    return fmt::format("{}", fmt::join(calls, ", "));
  }

  RandomGenerator& random_;
  std::size_t relation_count_ = 0;
  /// Each relation is grouped by k, and joined on it.
  bool has_unique_keys_ = false;
};

class AggregateRewrites : public testing::Test {
 protected:
  std::string explain_without(const std::string& rules, const DataFrame& dataframe) const {
    static const std::regex kColumnId(R"(#\d+)");
    spark.conf().set(kExcludedRules, rules);
    return std::regex_replace(dataframe.explainString(), kColumnId, "");
  }

  /// Compares generated queries with `rules` on and off. Each rule must change at least `min_change_count` plans.
  void check_random_queries(const Choices& rules, std::string (QueryGenerator::*make_query)(), int query_count,
                            int min_change_count) {
    constexpr int kQueriesPerDataset = 10;
    RandomGenerator random(query_count);
    QueryGenerator generator(random);
    std::map<std::string, int> change_counts;
    for (int i = 0; i < query_count; ++i) {
      if (i % kQueriesPerDataset == 0) generator.create_tables(spark);
      const std::string sql = (generator.*make_query)();
      SCOPED_TRACE(sql);
      const DataFrame query = spark.sql(sql);
      spark.conf().set(kExcludedRules, fmt::format("{}", fmt::join(rules, ",")));
      const Lines expected = sort_lines(collect_lines(query));
      const std::string plan = explain_without("", query);
      ASSERT_EQ(sort_lines(collect_lines(query)), expected) << query.explainString();
      for (const std::string& rule : rules) {
        if (change_counts[rule] < min_change_count && explain_without(rule, query) != plan) ++change_counts[rule];
      }
    }
    for (const std::string& rule : rules) EXPECT_EQ(change_counts[rule], min_change_count) << rule;
  }

  /// Creates `facts`, with 100 rows for each of the keys 0, 1 and 2, and `dimension`, which repeats the keys 0 and 2.
  void create_star(const std::string& value) const {
    const auto create_table = [&](const std::string& name, const std::string& sql) {
      const DataFrame rows = spark.sql(sql);
      spark.createDataFrame(rows.collect(), rows.schema()).createOrReplaceTempView(name);
    };
    create_table("facts", fmt::format("SELECT id % 3 AS k, {} AS v FROM range(300)", value));
    create_table("dimension", "SELECT id, id % 2 * 2 AS k, id % 4 AS g FROM range(200)");
  }

  /// Returns the one row or the error of `call` over the join, in which only the rows of `facts` are aggregated early.
  std::string aggregate_star(const std::string& call) const {
    const DataFrame query =
        spark.sql(fmt::format("SELECT {} FROM facts JOIN dimension USING (k) HAVING count(DISTINCT id) > 0", call));
    EXPECT_TRUE(contains_all(query.explainString(), {"partial#"}));
    try {
      return collect_lines(query).at(0);
    } catch (const Error& error) {
      return error.condition();
    }
  }

  /// The small batches make these tables large for every rule.
  SparkSession spark = make_session(/*thread_count=*/2, /*batch_rows=*/4);
};

TEST_F(AggregateRewrites, RandomAggregatesOverJoins) {
  check_random_queries({"PushAggregates", "ConvertToSemiJoins", "RemoveRedundantJoins", "RemoveRedundantAggregates",
                        "RemoveEmptyUnionInputs"},
                       &QueryGenerator::make_aggregate_query, /*query_count=*/400, /*min_change_count=*/10);
}

TEST_F(AggregateRewrites, RandomAggregatesOverJoinsThatSpill) {
  spark.conf().set("spark.tenon.memoryLimit", "40k");
  check_random_queries({"PushAggregates"}, &QueryGenerator::make_aggregate_query, /*query_count=*/40,
                       /*min_change_count=*/5);
  create_star("cast(if(id % 3 = 1, repeat('9', 38), '3') AS DECIMAL(38))");
  EXPECT_EQ(aggregate_star("sum(v)"), "60000");
}

TEST_F(AggregateRewrites, RandomAggregatesOverTheSameInput) {
  check_random_queries({"MergeAggregates"}, &QueryGenerator::make_repeated_query, /*query_count=*/200,
                       /*min_change_count=*/20);
}

TEST_F(AggregateRewrites, RandomExistenceTests) {
  check_random_queries({"ReduceExistsInputs", "ConvertToAntiJoins"}, &QueryGenerator::make_exists_query,
                       /*query_count=*/150,
                       /*min_change_count=*/10);
}

TEST_F(AggregateRewrites, RowsThatTheJoinDropsRaiseNoError) {
  create_star("if(id % 3 = 1, 9223372036854775807, 3)");
  EXPECT_EQ(aggregate_star("sum(v)"), "60000");
  EXPECT_EQ(aggregate_star("sum(v * 2), count(v + 1), max(int(v))"), "120000,20000,3");
  create_star("cast(if(id % 3 = 1, repeat('9', 38), '3') AS DECIMAL(38))");
  EXPECT_EQ(aggregate_star("sum(v), avg(v)"), "60000,3.0000");
}

TEST_F(AggregateRewrites, RowsThatTheJoinKeepsRaiseTheirError) {
  create_star("if(id = 2, 9223372036854775807, 3)");
  EXPECT_EQ(aggregate_star("sum(v)"), "ARITHMETIC_OVERFLOW");
  EXPECT_EQ(aggregate_star("count(v * 2)"), "ARITHMETIC_OVERFLOW");
  EXPECT_EQ(aggregate_star("max(int(v))"), "CAST_OVERFLOW");
  EXPECT_EQ(aggregate_star("sum(v * 2) FILTER (WHERE g = 0)"), "30000");
  create_star("cast(if(id = 2, repeat('9', 38), '3') AS DECIMAL(38))");
  EXPECT_EQ(aggregate_star("sum(v)"), "ARITHMETIC_OVERFLOW");
}

TEST_F(AggregateRewrites, OverflowWithoutAnsi) {
  spark.conf().set("spark.sql.ansi.enabled", "false");
  create_star("4611686018427387905");
  EXPECT_EQ(aggregate_star("sum(v)"), "20000");
  create_star("cast(repeat('9', 38) AS DECIMAL(38))");
  EXPECT_EQ(aggregate_star("sum(v)"), "NULL");
}

TEST_F(AggregateRewrites, MergedAggregateEvaluatesEachArgumentOnlyForItsRows) {
  create_star("id");
  const DataFrame query = spark.sql(
      "WITH t AS (SELECT k, count(*) AS n, sum(6 DIV k) AS q FROM facts GROUP BY k) "
      "SELECT n FROM t WHERE k = 0 UNION ALL SELECT q FROM t WHERE k = 1");
  EXPECT_TRUE(contains_all(query.explainString(), {"Reused HashAggregate"}));
  EXPECT_EQ(collect_lines(query), (Lines{"100", "600"}));
}

TEST_F(AggregateRewrites, CopiesThatRequireDifferentColumnsAreComputedOnce) {
  create_star("id");
  const DataFrame query = spark.sql(
      "WITH t AS (SELECT v, rank() OVER w AS r, lag(v) OVER w AS p FROM facts WINDOW w AS (PARTITION BY k ORDER BY v)) "
      "SELECT a.r, b.p FROM t a JOIN t b ON a.v = b.v ORDER BY 2 DESC LIMIT 1");
  EXPECT_TRUE(contains_all(query.explainString(), {"Reused Window"}));
  EXPECT_EQ(collect_lines(query), Lines{"100,296"});
}

}  // namespace
}  // namespace tenon::test
