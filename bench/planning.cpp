// Times the building and planning of very long and very wide queries, and prints a Markdown table.

#include <fmt/format.h>

#include <chrono>
#include <tenon/tenon.hpp>

namespace {

using tenon::DataFrame;

void report_planning_time(std::string_view name, int step_count,
                          const std::function<DataFrame(const DataFrame&, int)>& apply_step, const DataFrame& initial) {
  const auto start_time = std::chrono::steady_clock::now();
  DataFrame dataframe = initial;
  for (int i = 0; i < step_count; ++i) dataframe = apply_step(dataframe, i);
  dataframe.explainString();
  fmt::println("| {} | {:.0f} |", name,
               std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start_time).count());
}

}  // namespace

int main() try {
  const auto spark = tenon::SparkSession::builder().getOrCreate();
  const DataFrame rows = spark.range(3).selectExpr("id", "id + 1 AS a", "string(id) AS b");
  std::vector<tenon::Column> wide_columns{tenon::col("id")};
  while (wide_columns.size() < 5000)
    wide_columns.push_back((tenon::col("id") + 1).alias(fmt::format("c{}", wide_columns.size())));

  fmt::println("| Query | Milliseconds |\n|---|--:|");
  report_planning_time(
      "2,000 unions", 2000, [&](const DataFrame& dataframe, int) { return dataframe.union_(rows); }, rows);
  report_planning_time(
      "2,000 unions by name", 2000, [&](const DataFrame& dataframe, int) { return dataframe.unionByName(rows); }, rows);
  report_planning_time(
      "2,000 withColumn calls", 2000,
      [](const DataFrame& dataframe, int i) {
        return dataframe.withColumn(fmt::format("c{}", i), tenon::col("id") + i);
      },
      rows);
  report_planning_time(
      "5,000 columns, picked by name, joined and stacked", 1,
      [&](const DataFrame& dataframe, int) {
        const DataFrame wide_dataframe = dataframe.select(wide_columns);
        return wide_dataframe.select(wide_dataframe.columns()).join(rows, "id").unionByName(wide_dataframe, true);
      },
      rows);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
