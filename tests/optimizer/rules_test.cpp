#include <fmt/format.h>

#include <map>
#include <regex>

#include "physical/explain.hpp"
#include "support/physical_plans.hpp"
#include "support/support.hpp"

namespace tenon::test {
namespace {

/// For each optional rule, a query whose plan it changes.
const std::map<std::string_view, std::string> kQueriesByRule{
    {"SimplifyExpressions",
     "SELECT a, b FROM l JOIN r ON (l.k = r.k AND a < 10 + 10) OR (l.k = r.k AND NOT (b < 290 OR false))"},
    {"PushFilters", "SELECT a, b FROM l FULL JOIN r ON l.k = r.k WHERE r.k = 7 AND a % 3 = 0"},
    {"AggregateFromMetadata", "SELECT count(*), max(k) FROM stored"},
    {"PushFiltersIntoScans", "SELECT a FROM stored WHERE k = 7"},
    {"PushTopNIntoScans", "SELECT a, k FROM stored ORDER BY k DESC LIMIT 3"},
    {"ReorderJoins", "SELECT count(*), sum(a * b + c) FROM r, s, l WHERE l.k = r.k AND a % 5 = c"},
    {"RemoveEmptyUnionInputs", "SELECT a FROM (SELECT a, 1 AS tag FROM l UNION ALL SELECT b, 2 FROM r) WHERE tag = 2"},
    {"ConvertToAntiJoins", "SELECT a, b FROM l LEFT JOIN r ON l.k = r.k WHERE r.k IS NULL"},
    {"RemoveRedundantJoins", "SELECT a FROM l LEFT JOIN (SELECT k, max(b) FROM r GROUP BY k) USING (k)"},
    {"MergeAggregates", "SELECT (SELECT sum(a) FROM l WHERE a > 50), (SELECT max(k) FROM l WHERE a < 400)"},
    {"ConvertToSemiJoins", "SELECT DISTINCT a FROM l JOIN r ON l.k = r.k"},
    {"ReduceExistsInputs",
     "SELECT b FROM r WHERE EXISTS (SELECT 1 FROM l, VALUES 1, 2, 3, 4 v(c) WHERE c = r.k AND a > b)"},
    {"PushAggregates", "SELECT count(*), sum(a), avg(b) FROM l, r"},
    {"RemoveRedundantAggregates", "SELECT k, max(total) FROM (SELECT k, sum(a) AS total FROM l GROUP BY k) GROUP BY k"},
    {"InferRangePredicates", "SELECT a, b FROM l JOIN r ON abs(a - b) <= 1"},
    {"PushLimits", "SELECT a * 2 FROM (SELECT a, k FROM l ORDER BY k DESC, a) LIMIT 7"},
    {"PushTopN",
     "SELECT a, k FROM (SELECT a, l.k, b FROM l LEFT JOIN r ON l.k = r.k ORDER BY a DESC, l.k LIMIT 3 OFFSET 1)"},
    {"SplitDistinctAggregates", "SELECT a % 4, count(DISTINCT k), sum(DISTINCT k) FROM l GROUP BY 1"},
    {"PruneSubfields", "SELECT point.x FROM (SELECT named_struct('x', a, 'y', k) AS point FROM l)"},
    {"ChooseBuildSide", "SELECT c, a FROM s LEFT JOIN l ON c = k AND a < 100"},
    {"IntersectCyclicJoins", "SELECT count(*) FROM l JOIN r USING (k) SEMI JOIN l x ON x.a = l.a AND x.k = b"},
    {"PreaggregateGroupingSets", "SELECT k, a % 2, sum(a), count(DISTINCT a % 7) FROM l GROUP BY CUBE (k, a % 2)"},
    {"CascadeGroupingSets", "SELECT k, a % 2, sum(a), max(a) FROM l GROUP BY ROLLUP (k, a % 2)"},
    {"PushRankLimits", "SELECT * FROM (SELECT a, rank() OVER (PARTITION BY k ORDER BY a % 9) AS r FROM l) WHERE r < 3"},
    {"RewriteWindowAggregates", "SELECT a, sum(a) OVER (PARTITION BY k), count(k) OVER (PARTITION BY k) FROM l"},
    {"ReuseSubplans",
     "WITH t AS (SELECT k, sum(a) AS total FROM l GROUP BY k) SELECT * FROM t WHERE total > (SELECT avg(total) FROM "
     "t)"},
    {"LimitExistenceTests", "SELECT a FROM l WHERE k NOT IN (SELECT k FROM r WHERE k < 20)"},
    {"TransferFilters", "SELECT a, (SELECT id FROM range(3000) WHERE id = a) FROM l WHERE a < 10"},
    {"EliminateCommonSubexpressions", "SELECT a * k + 1, a * k - 1 FROM l"},
    {"PlanRuntimeFilters", "SELECT id, c FROM range(1000) JOIN s ON id = c"},
};

/// Returns the EXPLAIN text without column ids, and the decisions that it does not show.
std::string summarize_plan(const DataFrame& dataframe) {
  const PhysicalQuery query = plan_dataframe(dataframe);
  const auto rewritten_window_count = std::ranges::count_if(
      find_nodes<physical::Window>(*query.root), [](const auto& window) { return window.aggregate_join != nullptr; });
  return fmt::format("{}{} runtime filters, {} rewritten windows",
                     std::regex_replace(format_tree(*query.root), std::regex(R"(#\d+)"), ""),
                     query.runtime_filters.size(), rewritten_window_count);
}

class OptimizerRules : public testing::Test {
 protected:
  OptimizerRules() {
    spark.sql("SELECT id AS a, nullif(id % 37, 3) AS k FROM range(600)").createTempView("l");
    spark.sql("SELECT id AS b, nullif(id % 41, 5) AS k FROM range(300)").createTempView("r");
    spark.sql("SELECT id AS c FROM range(5)").createTempView("s");
    spark.table("l").write().file(directory.get_path("l.parquet"));
    spark.read().parquet(directory.get_path("l.parquet")).createTempView("stored");
  }

  void exclude_rules(std::string_view names) const { spark.conf().set(kExcludedRules, std::string(names)); }

  /// The small batches make these inputs large for every rule that has a size threshold.
  SparkSession spark = make_session(/*thread_count=*/2, /*batch_rows=*/16);
  TempDirectory directory;
};

TEST_F(OptimizerRules, EachRuleChangesThePlanOfItsQuery) {
  for (const std::string_view rule : list_optional_rules()) {
    ASSERT_TRUE(kQueriesByRule.contains(rule)) << "Add a query for " << rule;
    const DataFrame dataframe = spark.sql(kQueriesByRule.at(rule));
    exclude_rules("");
    const std::string plan_with_rule = summarize_plan(dataframe);
    exclude_rules(rule);
    EXPECT_NE(summarize_plan(dataframe), plan_with_rule) << rule;
  }
}

TEST_F(OptimizerRules, NoRuleChangesAResult) {
  for (const auto& [target_rule, sql] : kQueriesByRule) {
    exclude_rules("");
    const Lines expected = sort_lines(collect_lines(spark.sql(sql)));
    ASSERT_FALSE(expected.empty()) << sql;
    for (const std::string_view rule : list_optional_rules()) {
      exclude_rules(rule);
      EXPECT_EQ(sort_lines(collect_lines(spark.sql(sql))), expected) << sql << " without " << rule;
    }
  }
}

TEST_F(OptimizerRules, ExcludedRulesIsACommaSeparatedList) {
  const DataFrame dataframe = spark.sql("SELECT c, a FROM s LEFT JOIN l ON c = k WHERE c = 1 + 1");
  exclude_rules("org.apache.spark.sql.catalyst.optimizer.ConstantFolding, ChooseBuildSide ,SimplifyExpressions");
  EXPECT_TRUE(contains_all(dataframe.explainString(), {"BuildRight", "(1 + 1)"}));
}

TEST_F(OptimizerRules, RequiredRulesCannotBeExcluded) {
  exclude_rules("Decorrelate");
  EXPECT_EQ(collect_lines(spark.sql("SELECT count(*) FROM s WHERE EXISTS (SELECT 1 FROM l WHERE k = c)")), Lines{"4"});
}

}  // namespace
}  // namespace tenon::test
