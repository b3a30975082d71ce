// union pairs columns by position, and unionByName by name.

#include <iostream>
#include <tenon/tenon.hpp>

int main(int argc, char** argv) {
  const auto spark =
      tenon::SparkSession::builder().appName("union").master(argc > 1 ? argv[1] : "local[2]").getOrCreate();
  const auto first = spark.createDataFrame({{1, "Alice"}, {2, "Bob"}}, "id int, name string");
  const auto second = spark.createDataFrame({{"Charlie", 3}, {"David", 4}}, "name string, id int");

  std::cout << "# The second table\n";
  second.show();

  std::cout << "# By position, names meet numbers\n";
  try {
    first.union_(second).show();
  } catch (const tenon::Error& error) {
    std::cout << error.what() << "\n\n";
  }

  std::cout << "# With ANSI off, both columns quietly become strings\n";
  spark.conf().set("spark.sql.ansi.enabled", false);
  first.union_(second).show();
  spark.conf().unset("spark.sql.ansi.enabled");

  std::cout << "# By name\n";
  first.unionByName(second).show();
  spark.stop();
}
