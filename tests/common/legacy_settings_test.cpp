#include <random>

#include "cluster/stage.hpp"
#include "common/hybrid_calendar.hpp"
#include "functions/evaluate.hpp"
#include "functions/functions.hpp"
#include "support/support.hpp"
#include "vector/text/legacy_datetime_pattern.hpp"

// tests/cases/sql_legacy_settings.jsonl has Spark's answers for each setting.
namespace tenon::test {
namespace {

using LegacySettings = SessionTest;

TEST_F(LegacySettings, ClusterTaskRebindsWithTheSettingsOfTheCall) {
  Settings settings;
  settings.set("spark.sql.legacy.timeParserPolicy", " legacy\n");
  const ExprPtr call =
      bind_call("date_format", {make_string_literal("2019-12-30"), make_string_literal("YYYY-ww")}, settings);
  const cluster::Stage received = cluster::decode_stage(cluster::encode_stage({.settings = {}, .columns = {call}}));
  EXPECT_EQ(evaluate_constant(received.columns[0]).get_string(0), "2020-01");
}

TEST_F(LegacySettings, CallsThatWereBoundWithOtherSettingsAreNotMerged) {
  const Column inserted = expr("array_insert(array(id, id), -1, 9L)");
  const DataFrame current = spark.range(1).withColumn("current", inserted);
  spark.conf().set("spark.sql.legacy.negativeIndexInArrayInsert", true);
  EXPECT_EQ(collect_lines(current.withColumn("legacy", inserted)), Lines{"0,[0, 0, 9],[0, 9, 0]"});
}

TEST_F(LegacySettings, GroupColumnsAreDropped) {
  spark.conf().set("spark.sql.retainGroupColumns", false);
  const DataFrame rows = spark.sql("SELECT * FROM VALUES (1, 2), (1, 3) AS t(k, v)");
  EXPECT_EQ(collect_lines(rows.groupBy("k").agg(sum("v"))), Lines{"5"});
  EXPECT_EQ(collect_lines(rows.stat().freqItems({"k"})), Lines{"[1]"});
}

TEST_F(LegacySettings, TimestampTypeAppliesOnlyToItsSession) {
  spark.conf().set("spark.sql.timestampType", "TIMESTAMP_NTZ");
  const std::string expression = "typeof(CAST(NULL AS TIMESTAMP))";
  EXPECT_EQ(collect_lines(spark.range(1).selectExpr(expression)), Lines{"timestamp_ntz"});
  EXPECT_EQ(collect_lines(make_session().range(1).selectExpr(expression)), Lines{"timestamp"});
}

TEST(HybridCalendar, MatchesCountingDays) {
  const auto get_month_length = [](const CivilDate& date) {
    return date.month == 2 && date.year < 1582 ? 28 + (date.year % 4 == 0) : get_days_in_month(date.year, date.month);
  };
  CivilDate expected{1395, 1, 1};
  for (std::int64_t days = to_hybrid_days(expected); expected.year < 1705; ++days) {
    const CivilDate date = to_hybrid_date(days);
    ASSERT_EQ(std::tie(date.year, date.month, date.day), std::tie(expected.year, expected.month, expected.day));
    ASSERT_EQ(to_hybrid_days(date), days);
    expected.day += days + 1 == kFirstGregorianDay ? 11 : 1;
    if (expected.day <= get_month_length(expected)) continue;
    expected = {expected.year + expected.month / 12, expected.month % 12 + 1, 1};
  }
}

TEST(LegacyDateTimePattern, ParsesWhatItFormats) {
  using enum LegacyDateTimePattern::Dialect;
  const TimeZone zone = TimeZone::from_name("Europe/Paris");
  std::mt19937_64 random(1);
  for (const char* text : {"yyyy-MM-dd HH:mm:ss.SSS Z", "YYYY ww u hh mm ss SSS a z", "yyyy MMMM W E kkmmssSSSXXX",
                           "yyyy MM F EEEE K a m s S zzzz", "G y D H m s S XX"}) {
    const LegacyDateTimePattern pattern(text, Simple);
    for (int i = 0; i < 500; ++i) {
      const auto instant = static_cast<std::int64_t>(random() % 2'000'000'000'000) * 1000;
      std::string formatted;
      pattern.append(formatted, instant, zone);
      ASSERT_EQ(pattern.parse(formatted, zone), instant) << text << ": " << formatted;
    }
  }
}

}  // namespace
}  // namespace tenon::test
