cmake_minimum_required(VERSION 3.22)
project(Tenon VERSION 0.2.0 DESCRIPTION "ATen's operator set as a small C++20 library" LANGUAGES CXX)

# The ABI version is the number in the sonames. Raise it only when programs and plug-ins must be
# rebuilt, and then set the first release that has it.
set(TENON_ABI_VERSION 1)
set(TENON_ABI_FIRST_RELEASE 0.2)

include(GNUInstallDirs)
list(PREPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")

option(TENON_BUILD_TESTS "Build the tests" OFF)
option(TENON_BUILD_FUZZERS "With the tests and Clang, build the libFuzzer programs" OFF)
option(TENON_BUILD_BENCH "Build tenon-bench" OFF)
option(TENON_BUILD_PYTHON "Build the Python module" OFF)
option(TENON_STATIC_CUDA "Link CUDA's runtime, cuBLASLt and cuDNN statically" OFF)
set(TENON_SHARED ON)
if(DEFINED BUILD_SHARED_LIBS)
  set(TENON_SHARED "${BUILD_SHARED_LIBS}")
endif()
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)  # Inside another project, this applies to Tenon's folder alone.
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# A switch on a dtype has no default, so that a new dtype stops the build wherever it is unhandled.
add_compile_options(-Wall -Wextra -Werror=switch)
# GCC 12.2's mod/ref analysis drops the stores to a temporary whose parts a callee passes on by value.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 15)
  add_compile_options(-fno-ipa-modref)
endif()
find_program(TENON_CCACHE ccache)
if(TENON_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With relative paths, the variants share the cached objects that they compile alike.
  set(CMAKE_CXX_COMPILER_LAUNCHER env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" "${TENON_CCACHE}")
endif()

include(TenonOperators)
tenon_find_generator_python()
set_property(GLOBAL PROPERTY TENON_GENERATOR_HOME "${PROJECT_SOURCE_DIR}")
set_property(GLOBAL PROPERTY TENON_VERSION "${PROJECT_VERSION}")
include(Backends)
include(Generate)
include(Libraries)
add_subdirectory(src)
add_subdirectory(tools)
include(Install)

if(TENON_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(TENON_BUILD_BENCH)
  add_subdirectory(bench)
endif()
if(TENON_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  add_subdirectory(examples/plugin)
  foreach(example classify generate train)  # They are configured so that clang-tidy knows their flags.
    add_subdirectory(examples/${example} EXCLUDE_FROM_ALL)
  endforeach()
endif()

message(STATUS "Tenon ${PROJECT_VERSION}, the ${TENON_VARIANT} variant")
message(STATUS "  CUDA:  ${TENON_CUDA_SUMMARY}")
message(STATUS "  cuDNN: ${TENON_CUDNN_SUMMARY}")
message(STATUS "  cuSPARSELt: ${TENON_CUSPARSELT_SUMMARY}")
message(STATUS "  cuFFT: ${TENON_CUFFT_SUMMARY}")
message(STATUS "  oneDNN: ${TENON_ONEDNN_SUMMARY}")
