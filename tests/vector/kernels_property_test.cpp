// Compares word-at-a-time and vectorized kernels with scalar reference implementations.

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <rapidcheck/gtest.h>

#include <chrono>

#include "common/calendar.hpp"
#include "common/string_search.hpp"
#include "common/string_view.hpp"
#include "common/strings.hpp"
#include "support/random_tables.hpp"
#include "support/support.hpp"
#include "vector/buffer.hpp"
#include "vector/filter_kernels.hpp"

namespace tenon::test {
namespace {

RC_GTEST_PROP(StringProperty, StoresComparesAndCountsCharacters, ()) {
  RandomGenerator generator(generate_seed());
  std::array<std::vector<std::string>, 2> characters;
  std::array<std::string, 2> texts;
  for (std::size_t i = 0, prefix_length = generator.next_index(20); i < 30; ++i) {
    for (std::size_t side = 0; side < 2; ++side) {
      if (i >= prefix_length && generator.one_in(2)) continue;
      texts[side] += characters[side].emplace_back(
          i < prefix_length || generator.one_in(2) ? "a" : generator.choose<std::string>({"é", "€", "z", {'\0'}}));
    }
    if (generator.one_in(12)) break;
  }
  const StringView left(texts[0]);
  const StringView right(texts[1]);
  RC_ASSERT(std::string(left.view()) == texts[0]);
  RC_ASSERT(bool((left <=> right) == (texts[0] <=> texts[1])));
  RC_ASSERT(count_characters(texts[0]) == characters[0].size());
  const std::size_t index = generator.next_index(characters[0].size() + 2);
  RC_ASSERT(get_character_offset(texts[0], index) ==
            join_strings(std::span(characters[0]).first(std::min(index, characters[0].size())), "").size());
}

RC_GTEST_PROP(StringProperty, SubstringSearchMatchesStdFind, ()) {
  RandomGenerator generator(generate_seed());
  const auto generate_text = [&](std::size_t max_length) {
    std::string text(generator.next_index(max_length), 'a');
    for (char& character : text) character = generator.choose({'a', 'b', 'c', '`'});
    return text;
  };
  const std::string text = generate_text(40);
  const std::string substring = generate_text(5);
  const std::size_t start_offset = generator.next_index(text.size() + 2);
  RC_ASSERT(find_substring(text, substring, start_offset) == text.find(substring, start_offset));
  RC_ASSERT(has_byte(text, '`') == (text.find('`') != std::string::npos));
  const std::string second_substring = generate_text(4);
  const std::string sql =
      fmt::format("SELECT contains('{0}', '{1}'), '{0}' LIKE '%{1}%{2}%'", text, substring, second_substring);
  const std::size_t first = text.find(substring);
  const bool has_both =
      first != std::string::npos && text.find(second_substring, first + substring.size()) != std::string::npos;
  RC_ASSERT(collect_lines(make_session().sql(sql))[0] == fmt::format("{},{}", first != std::string::npos, has_both));
}

RC_GTEST_PROP(FilterProperty, SelectsMaskedValuesOfEveryWidth, (const std::vector<bool>& flags)) {
  const std::vector<std::uint8_t> mask(flags.begin(), flags.end());
  for (const std::size_t width : {1, 2, 4, 8, 16}) {
    std::string values;
    std::string expected;
    for (std::size_t i = 0; i < mask.size() * width; ++i) {
      values += static_cast<char>(i * 7);
      if (mask[i / width]) expected += values.back();
    }
    std::string actual(expected.size() + kPadding, '\0');
    for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
      hwy::SetSupportedTargetsForTest(target);
      const std::size_t count = filter_values(values.data(), width, mask.data(), mask.size(), actual.data());
      RC_ASSERT(count_selected(mask.data(), mask.size()) == expected.size() / width);
      hwy::SetSupportedTargetsForTest(0);
      RC_ASSERT(actual.substr(0, count * width) == expected);
    }
  }
}

TEST(Calendar, AgreesWithTheStandardLibraryAndWithItsInverse) {
  for (std::int64_t days = -800'000; days < 800'000; days += 3) {
    const std::chrono::year_month_day expected{std::chrono::sys_days{std::chrono::days{days}}};
    const CivilDate date = to_civil_date(days);
    ASSERT_EQ(std::chrono::year(static_cast<int>(date.year)) / date.month / date.day, expected);
    ASSERT_EQ(to_epoch_days(date), days);
    ASSERT_EQ(std::chrono::day(get_days_in_month(date.year, date.month)),
              (expected.year() / expected.month() / std::chrono::last).day());
  }
  for (const std::int64_t days : {INT32_MIN, INT32_MAX}) EXPECT_EQ(to_epoch_days(to_civil_date(days)), days);
}

RC_GTEST_PROP(DecimalProperty, DoubleRoundsLikeItsStringForm, ()) {
  RandomGenerator generator(generate_seed());
  const std::string type = fmt::format("DECIMAL({}, {})", generator.choose({6, 12, 30}), generator.next_index(7));
  const std::string sql = fmt::format(
      "SELECT count_if(try_cast(x AS {0}) <=> try_cast(string(x) AS {0})) FROM (SELECT (id - 100) * {1} / 1e{2} AS x "
      "FROM range(200))",
      type, generator.choose<std::size_t>({5, generator.next_index(1'000'000'000)}), generator.next_index(9));
  RC_ASSERT(collect_lines(make_session().sql(sql)) == Lines{"200"});
}

RC_GTEST_PROP(ExpressionProperty, VectorizedResultMatchesSingleRowResult, ()) {
  RandomGenerator generator(generate_seed());
  const SparkSession spark = generator.make_random_session();
  const std::string type = generator.choose<const char*>({"TINYINT", "INT", "BIGINT", "DOUBLE", "DECIMAL(25, 2)"});
  const auto generate_value = [&] {
    return "CAST(" + std::string(generator.choose<const char*>({"NULL", "0", "1", "-7", "127", "-128"})) + " AS " +
           type + ")";
  };
  const std::string expression = generator.choose<const char*>(
      {"greatest(a, b)", "least(a, b, a)", "coalesce(a, b)", "CASE WHEN a < b THEN a WHEN b IS NULL THEN b END",
       "a IN (1, b)", "try_add(a, b)", "try_subtract(a, b)", "try_multiply(a, b)", "array_contains(array(a, 1), b)",
       "floor(a / 3)", "month(date_add(DATE '2024-02-29', CAST(a AS INT) % 5))", "round(a / 8, 2)"});
  std::vector<std::string> rows;
  std::vector<std::string> queries;
  for (std::size_t count = 1 + generator.next_index(24); count > 0; --count) {
    rows.push_back("(" + generate_value() + ", " + generate_value() + ")");
    queries.push_back("SELECT " + expression + " FROM VALUES " + rows.back() + " t(a, b)");
  }
  RC_ASSERT(collect_lines(spark.sql("SELECT " + expression + " FROM VALUES " + join_strings(rows, ", ") +
                                    " t(a, b)")) == collect_lines(spark.sql(join_strings(queries, " UNION ALL "))));
}

RC_GTEST_PROP(WindowAggregateProperty, UnorderedWindowMatchesUnboundedFrame, ()) {
  RandomGenerator generator(generate_seed());
  const DataFrame rows = generator.make_table(generator.choose_domains()).to_dataframe(generator.make_random_session());
  const std::string partition = generator.choose<const char*>({"", "PARTITION BY k0", "PARTITION BY k0, id % 3"});
  const auto compute_totals = [&](const std::string& frame_clause) {
    const std::string over = " OVER (" + partition + frame_clause + ")";
    return sort_lines(
        collect_lines(rows.selectExpr({"id", "sum(id)" + over, "count(k0)" + over, "max(id * 2)" + over})));
  };
  RC_ASSERT(compute_totals("") ==
            compute_totals(" ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"));
}

}  // namespace
}  // namespace tenon::test
