find_package(GTest REQUIRED)
include(GoogleTest)

function(tenon_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE GTest::gmock GTest::gtest_main ${arg_LINK})
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
endfunction()

# It uses the public API alone, so it runs against the library of any variant.
tenon_test_program(tenon-tests LINK tenon::tenon
  SOURCES tensor_test.cpp operators_test.cpp safetensors_test.cpp cuda_test.cpp variant_test.cpp)

tenon_test_program(tenon-internal-tests LINK tenon_internals SOURCES cpu_quota_test.cpp)
if(TENON_CUDA_ENABLED)
  target_sources(tenon-internal-tests PRIVATE kernel_compile_test.cpp disk_cache_test.cpp)
  target_compile_definitions(tenon-internal-tests PRIVATE TENON_DRIVER_STUB="${CUDA_cuda_driver_LIBRARY}")
endif()
if(TENON_CUDNN_ENABLED)
  target_sources(tenon-internal-tests PRIVATE cudnn_plan_test.cpp)
endif()
