// Times queries over cached tables through the public API. bench/engines.py runs `tenon_bench_worker THREADS REPEATS
// [TABLE PATH]...` and reads its output. Standard input has two lines per query: the query, and a checksum query over
// its result, which is the view `answer`.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <chrono>
#include <ctime>
#include <iostream>
#include <tenon/tenon.hpp>

namespace {

struct Timing {
  double seconds;
  double busy_threads;
};

Timing time_statement(const tenon::SparkSession& spark, const std::string& statement) {
  const std::clock_t cpu_start = std::clock();
  const auto start = std::chrono::steady_clock::now();
  spark.sql(statement);
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return {seconds, static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC / seconds};
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  const auto spark = tenon::SparkSession::builder().master("local[" + args.at(0) + "]").getOrCreate();
  for (std::size_t i = 2; i < args.size(); i += 2) {
    spark.read().parquet(args.at(i + 1)).createTempView(args[i]);
    spark.sql("CACHE TABLE " + args[i]);
  }
  for (std::string query, checksum_query; std::getline(std::cin, query) && std::getline(std::cin, checksum_query);) {
    std::vector<Timing> timings;
    for (int iteration = 0; iteration < std::stoi(args.at(1)); ++iteration) {
      spark.sql("DROP VIEW IF EXISTS answer");
      timings.push_back(time_statement(spark, "CACHE TABLE answer AS " + query));
    }
    std::vector<double> checksums;
    for (const tenon::Row totals = spark.sql(checksum_query).collect().at(0);
         const tenon::Value& total : totals.values())
      checksums.push_back(total.as<double>());
    const Timing best = std::ranges::min(timings, {}, &Timing::seconds);
    fmt::println(R"({{"seconds": {}, "busy_threads": {}, "checks": {}}})", best.seconds, best.busy_threads, checksums);
  }
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
