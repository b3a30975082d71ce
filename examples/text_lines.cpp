// Lines of text become tables through a typed map, and are joined in SQL and with the API.

#include <iostream>
#include <sstream>
#include <tenon/tenon.hpp>

namespace {

template <class... Field>
std::tuple<Field...> parse_line(const std::string& line) {
  std::istringstream tokens(line);
  std::tuple<Field...> fields;
  std::apply([&](Field&... field) { (tokens >> ... >> field); }, fields);
  return fields;
}

}  // namespace

int main(int argc, char** argv) {
  using tenon::col;
  const auto spark =
      tenon::SparkSession::builder().appName("text lines").master(argc > 1 ? argv[1] : "local[2]").getOrCreate();
  const auto users = spark.createDataset<std::string>({"1 tony 18", "2 reba 22", "3 mimi 20"})
                         .map([](const std::string& line) { return parse_line<int, std::string, int>(line); })
                         .toDF("id", "name", "age");
  const auto ages = spark.createDataset<std::string>({"18 young", "22 old"})
                        .map([](const std::string& line) { return parse_line<int, std::string>(line); })
                        .toDF("dage", "desc");

  users.createTempView("d1_t");
  ages.toDF("age", "desc").createTempView("d2_t");
  std::cout << "# SQL over views\n";
  spark.sql("select name,desc from d1_t join d2_t on d1_t.age = d2_t.age").show();

  for (const char* how : {"inner", "left", "right", "left_outer", "right_outer"}) {
    std::cout << "# " << how << " join on a condition\n";
    users.join(ages, col("age") == col("dage"), how).show();
  }
  spark.stop();
}
