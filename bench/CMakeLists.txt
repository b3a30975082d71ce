add_executable(tenon_bench_worker worker.cpp)
target_link_libraries(tenon_bench_worker PRIVATE tenon fmt::fmt)

add_executable(tenon_bench_planning planning.cpp)
target_link_libraries(tenon_bench_planning PRIVATE tenon fmt::fmt)

add_executable(tenon_bench_validity validity.cpp)
target_include_directories(tenon_bench_validity PRIVATE .)
target_link_libraries(tenon_bench_validity PRIVATE hwy::hwy tenon_internal)
