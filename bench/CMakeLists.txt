find_package(benchmark REQUIRED)
find_package(CLI11 REQUIRED)
add_executable(tenon-bench main.cpp workloads.cpp)
target_link_libraries(tenon-bench PRIVATE benchmark::benchmark CLI11::CLI11)
add_executable(tenon-host-cost host_cost.cpp)

foreach(program tenon-bench tenon-host-cost)
  target_link_libraries(${program} PRIVATE tenon::tenon)
  target_compile_options(${program} PRIVATE $<$<CONFIG:Release>:-O1>)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
endforeach()

# bench/training.py compiles the same source against libtorch.
add_executable(tenon-training-bench training.cpp)
target_link_libraries(tenon-training-bench PRIVATE tenon::torch)
target_compile_options(tenon-training-bench PRIVATE -O1)
set_target_properties(tenon-training-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
