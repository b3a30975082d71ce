// Each type of join, on one key and on several.

#include <iostream>
#include <tenon/tenon.hpp>

int main(int argc, char** argv) {
  const auto spark =
      tenon::SparkSession::builder().appName("join types").master(argc > 1 ? argv[1] : "local[2]").getOrCreate();
  const auto staff =
      spark.createDataFrame({{"Alice", 34L, "HR"}, {"Bob", 45L, "IT"}, {"Catherine", 29L, "HR"}, {"David", 36L, "IT"}},
                            {"Name", "Age", "Department"});
  const auto salaries =
      spark.createDataFrame({{"HR", 3000L}, {"IT", 4000L}, {"Sales", 2800L}}, {"Department", "Salary"});

  for (const char* how : {"inner", "left", "left_outer", "right", "right_outer", "outer", "full", "full_outer",
                          "left_semi", "left_anti"}) {
    std::cout << "# " << how << "\n";
    staff.join(salaries, "Department", how).show();
  }

  const auto staff_with_salaries = spark.createDataFrame({{"Alice", 34L, "HR", 3000L},
                                                          {"Bob", 45L, "IT", 4000L},
                                                          {"Catherine", 29L, "HR", 5000L},
                                                          {"David", 36L, "IT", 2500L}},
                                                         {"Name", "Age", "Department", "Salary"});
  const auto roles = spark.createDataFrame({{"HR", 34L, 3000L, "Manager"}, {"IT", 45L, 4000L, "Developer"}},
                                           {"Department", "Age", "Salary", "Role"});
  std::cout << "# three key columns\n";
  staff_with_salaries.join(roles, {"Department", "Age", "Salary"}, "inner").show();
  spark.stop();
}
