// Functions whose cost depends on their arguments. No test measures time: the work is either small, or so large that
// only cancellation ends it.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "common/edit_distance.hpp"
#include "runtime/query_context.hpp"
#include "support/support.hpp"

namespace tenon::test {
namespace {

/// Runs `expression` over one row with the column id = 0, cancels it shortly after, and returns the error.
std::string get_error_after_cancellation(const std::string& expression) {
  const DataFrame query = make_session().sql("SELECT " + expression + " FROM range(1)");
  QueryContext context;
  const std::jthread canceller([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    context.cancel();
  });
  ScopedTaskContext task;
  task->query = &context;
  return get_error_message([&] { query.collect(); });
}

TEST(SlowFunctions, StopWhenCancelled) {
  for (const std::string expression : {
           R"(rlike(repeat('a', id + 100) || '!', '^(a|a){1,200}$'))",
           R"(rlike(repeat('a', id + 100) || '!', r'^(a+)+\1$'))",
           R"(rlike(repeat('a', id + 3000000), r'a*a*[bc]\b'))",
           "levenshtein(repeat('ab', id + 1000000), repeat('cd', id + 1000000))",
           "repeat('a', id + 4000000) LIKE '%' || repeat('a_', 500000) || 'b%'",
           "size(sequence(DATE '0001-01-01' + INTERVAL 1 SECOND * id, TIMESTAMP '0060-01-01', INTERVAL 1 SECOND))",
       }) {
    EXPECT_TRUE(contains_all(get_error_after_cancellation(expression), {"OPERATION_CANCELED"})) << expression;
  }
}

TEST(SlowFunctions, FinishOnLargeOrdinaryInput) {
  const auto evaluate = [](const std::string& query) { return collect_lines(make_session().sql("SELECT " + query)); };
  EXPECT_EQ(evaluate(R"(rlike(repeat('word ', 40) || '!', r'^(\w+\s?)*$'))"), Lines{"false"});
  EXPECT_EQ(evaluate("rlike(repeat('ab', 100000), '^(a|b)*$')"), Lines{"true"});
  EXPECT_EQ(evaluate(R"(rlike('é k299', array_join(transform(sequence(1, 300), n -> r'\bk' || n || r'\b'), '|')))"),
            Lines{"true"});
  EXPECT_EQ(evaluate(R"(rlike('é1', '(?U)' || repeat(r'\b\p{L}\w\b|', 50) || 'x'))"), Lines{"true"});
  EXPECT_EQ(evaluate("levenshtein(repeat('ab', 200000), repeat('ba', 200000), 3)"), Lines{"2"});
  EXPECT_EQ(evaluate("arrays_overlap(sequence(1, 100000), sequence(100001, 200000))"), Lines{"false"});
  EXPECT_EQ(evaluate("count_if(array_contains(sequence(0L, 999999L), id % 5)) FROM range(4096)"), Lines{"4096"});
  EXPECT_EQ(evaluate("percentile(x, 0.75, f) FROM VALUES (1, 4000000000000), (2, 4000000000000) t(x, f)"),
            Lines{"2.0"});
}

std::size_t compute_full_edit_distance(std::u32string_view left, std::u32string_view right) {
  std::vector costs(left.size() + 1, std::vector<std::size_t>(right.size() + 1));
  for (std::size_t i = 0; i <= left.size(); ++i) {
    for (std::size_t j = 0; j <= right.size(); ++j) {
      costs[i][j] = i == 0 || j == 0 ? i + j
                                     : std::min({costs[i - 1][j] + 1, costs[i][j - 1] + 1,
                                                 costs[i - 1][j - 1] + (left[i - 1] == right[j - 1] ? 0 : 1)});
    }
  }
  return costs.back().back();
}

RC_GTEST_PROP(EditDistanceProperty, BandAgreesWithFullMatrix, ()) {
  const auto generate_text = [] {
    const auto characters = *rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 3));
    return std::u32string(characters.begin(), characters.end());
  };
  const std::u32string left = generate_text();
  const std::u32string right = generate_text();
  const std::size_t expected = compute_full_edit_distance(left, right);
  for (std::size_t max_distance = 0; max_distance <= expected + 1; ++max_distance) {
    const std::size_t actual = compute_edit_distance(left, right, max_distance, [] {}).value_or(SIZE_MAX);
    RC_ASSERT(actual == (expected <= max_distance ? expected : SIZE_MAX));
  }
}

}  // namespace
}  // namespace tenon::test
