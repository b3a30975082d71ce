#include "support/cases.hpp"

int main(int argc, char** argv) {
  // Properties are seeded. Set RC_PARAMS to try other seeds, or more cases.
  setenv("RC_PARAMS", "seed=1 max_success=150", /*replace=*/0);
  testing::InitGoogleTest(&argc, argv);
  tenon::test::register_sql_cases();
  return RUN_ALL_TESTS();
}
