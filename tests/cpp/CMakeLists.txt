find_package(GTest REQUIRED)
find_package(fmt REQUIRED)
include(GoogleTest)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

if(CMAKE_CROSSCOMPILING_EMULATOR)
  add_compile_definitions(TENON_EMULATED)
endif()

function(tenon_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg UNLISTED "" "SOURCES;LINK")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE GTest::gmock GTest::gtest_main ${arg_LINK})
  target_compile_options(${name} PRIVATE -O0)
  if(NOT arg_UNLISTED)
    gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
  endif()
endfunction()

add_library(tenon_model_file OBJECT model_file.cpp)
target_link_libraries(tenon_model_file PUBLIC tenon::program "${TENON_ZIP_LIBRARY}" PRIVATE fmt::fmt)

# It uses the public API alone, so it runs against the library of any variant.
tenon_test_program(tenon-tests LINK tenon_model_file ${CMAKE_DL_LIBS}
  SOURCES tensor_test.cpp operators_test.cpp safetensors_test.cpp cuda_test.cpp variant_test.cpp
    c_api_test.cpp threads_test.cpp memory_test.cpp gpu_faults_test.cpp two_gpus_test.cpp sanitizers.cpp)
target_include_directories(tenon-tests PRIVATE "${PROJECT_SOURCE_DIR}/src")  # For DLPack's structs.

tenon_test_program(tenon-training-tests LINK tenon::torch
  SOURCES autograd_test.cpp modules_test.cpp training_test.cpp sanitizers.cpp)
target_compile_definitions(tenon-training-tests PRIVATE TENON_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")

# tests/project starts the first with mpirun, and compiles the second against libtorch too.
add_executable(tenon-ranks ranks.cpp)
target_link_libraries(tenon-ranks PRIVATE tenon::distributed)
target_compile_options(tenon-ranks PRIVATE -O0)
add_executable(tenon-training-page EXCLUDE_FROM_ALL ../project/training_page.cpp)
target_link_libraries(tenon-training-page PRIVATE tenon::torch)

# scripts/test-slow runs it.
tenon_test_program(tenon-slow-tests UNLISTED LINK tenon::tenon SOURCES large_test.cpp endurance_test.cpp)

find_package(CLI11 REQUIRED)
add_executable(tenon-random-calls random_calls.cpp random_arguments.cpp sanitizers.cpp)
target_link_libraries(tenon-random-calls PRIVATE tenon::tenon CLI11::CLI11)
target_compile_options(tenon-random-calls PRIVATE -O0)
add_test(NAME RandomCalls COMMAND tenon-random-calls)

if(TENON_BUILD_FUZZERS)
  foreach(reader tenon_io tenon_program_objects)
    target_compile_options(${reader} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
endif()
foreach(format safetensors pt2)
  add_executable(tenon-fuzz-${format} EXCLUDE_FROM_ALL fuzz_${format}.cpp)
  target_link_libraries(tenon-fuzz-${format} PRIVATE tenon_model_file)
  target_link_options(tenon-fuzz-${format} PRIVATE -fsanitize=fuzzer)
endforeach()

tenon_test_program(tenon-graph-tests SOURCES graph_ir_test.cpp graph_passes_test.cpp
  LINK tenon_program_objects tenon_headers tenon::tenon "${TENON_ZIP_LIBRARY}")

tenon_test_program(tenon-internal-tests LINK tenon_internals
  SOURCES cpu_quota_test.cpp dtype_table_test.cpp fft_layouts_test.cpp)
if(TENON_CUDA_ENABLED)
  target_sources(tenon-internal-tests PRIVATE kernel_compile_test.cpp disk_cache_test.cpp
    gpu_fallback_test.cpp)
  target_link_options(tenon-internal-tests PRIVATE LINKER:--wrap=cublasLtMatmulAlgoGetHeuristic)
  target_compile_definitions(tenon-internal-tests PRIVATE TENON_DRIVER_STUB="${CUDA_cuda_driver_LIBRARY}"
    "TENON_ARCHITECTURES=${TENON_CUDA_ARCHITECTURES}")
endif()
# The mock's functions would clash with those of a static runtime.
if(TENON_CUDA_ENABLED AND NOT TENON_STATIC_CUDA)
  tenon_test_program(tenon-mock-gpu-tests LINK tenon_internals SOURCES mock_cuda.cpp mock_gpu_test.cpp)
  target_link_options(tenon-mock-gpu-tests PRIVATE LINKER:--export-dynamic,-soname,libcuda.so.1)
endif()
if(TENON_CUDNN_ENABLED)
  target_sources(tenon-internal-tests PRIVATE cudnn_plan_test.cpp)
endif()
