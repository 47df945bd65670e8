# libtenon and libtenon_program. The parts of the first are object libraries, so that the tests of
# internals can link them too, and so that a file's flags are the same in every variant, which lets
# ccache share it.

find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
# Debian keeps OpenBLAS's OpenMP build, which shares our threads, in a folder of its own.
find_library(TENON_BLAS_LIBRARY NAMES openblas cblas blas NAMES_PER_DIR REQUIRED
  HINTS "/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/openblas-openmp")
get_filename_component(blas_folder "${TENON_BLAS_LIBRARY}" DIRECTORY)
find_library(TENON_LAPACK_LIBRARY NAMES openblas lapack NAMES_PER_DIR REQUIRED HINTS "${blas_folder}")
find_path(TENON_BLAS_INCLUDE_DIR cblas.h PATH_SUFFIXES openblas-openmp openblas REQUIRED)

add_library(tenon_headers INTERFACE)
target_include_directories(tenon_headers INTERFACE
  "${PROJECT_SOURCE_DIR}/include" "${TENON_GENERATED}/include" . "${TENON_GENERATED}")
target_link_libraries(tenon_headers INTERFACE fmt::fmt)
add_dependencies(tenon_headers tenon_generate)

add_library(tenon_internals INTERFACE)
target_link_libraries(tenon_internals INTERFACE tenon_headers)

# Integers wrap, as in ATen. The maths flags let loops vectorise, and change no result.
function(tenon_part name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "GLOB;SOURCES;LINK;OPTIONS")
  if(arg_GLOB)
    file(GLOB sources CONFIGURE_DEPENDS ${arg_GLOB})
  endif()
  list(FILTER sources EXCLUDE REGEX "absent\\.cpp$")
  add_library(${name} OBJECT ${sources} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE tenon_headers ${arg_LINK})
  target_compile_options(${name} PRIVATE
    -fwrapv -fno-math-errno -fno-trapping-math -fno-semantic-interposition ${arg_OPTIONS})
  target_link_libraries(tenon_internals INTERFACE $<TARGET_OBJECTS:${name}> ${arg_LINK})
  add_dependencies(tenon_internals ${name})
  set(objects ${objects} $<TARGET_OBJECTS:${name}> PARENT_SCOPE)
  set(linked ${linked} ${arg_LINK} PARENT_SCOPE)
endfunction()

set(objects)
set(linked)
set(moderate $<$<CONFIG:Release>:-O2>)
tenon_part(tenon_core GLOB core/*.cpp core/os/*.cpp
  LINK OpenMP::OpenMP_CXX nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS} OPTIONS ${moderate})
tenon_part(tenon_native GLOB native/dispatch/*.cpp native/engines/*.cpp native/fused/*.cpp native/ops/*/*.cpp
  SOURCES ${TENON_GENERATED_SOURCES} OPTIONS ${moderate})
tenon_part(tenon_autograd GLOB autograd/*.cpp OPTIONS ${moderate})
# The formulas only call operators, so they are built for size.
tenon_part(tenon_formulas GLOB autograd/formulas/*.cpp SOURCES "${TENON_GENERATED}/autograd/derivatives.cpp"
  OPTIONS $<$<CONFIG:Release>:-Os>)
tenon_part(tenon_io GLOB io/*.cpp LINK nlohmann_json::nlohmann_json OPTIONS ${moderate})

tenon_part(tenon_cpu GLOB native/cpu/*.cpp LINK hwy::hwy "${TENON_BLAS_LIBRARY}" "${TENON_LAPACK_LIBRARY}")
target_include_directories(tenon_cpu SYSTEM PRIVATE "${TENON_BLAS_INCLUDE_DIR}")
# Every target is another copy of each kernel. These keep the baseline, AVX2, AVX-512 and NEON.
target_compile_definitions(tenon_cpu PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")

# Instrumenting every formula for every target takes ten minutes.
set_source_files_properties(native/cpu/formula_code.cpp PROPERTIES
  COMPILE_DEFINITIONS $<$<CONFIG:Sanitized>:HWY_COMPILE_ONLY_STATIC>)

if(TENON_CUDA_ENABLED)
  tenon_part(tenon_cuda GLOB cuda/*.cpp native/cuda/*.cpp
    SOURCES "${TENON_GENERATED}/embedded_kernels.cpp"
    LINK ${TENON_CUDA_LIBRARIES} OPTIONS ${moderate})
else()
  tenon_part(tenon_cuda
    SOURCES cuda/absent.cpp native/engines/cuda_absent.cpp "${TENON_GENERATED}/native/cuda_stubs.cpp")
endif()

if(TENON_CUDNN_ENABLED)
  tenon_part(tenon_cudnn GLOB cudnn/*.cpp native/cudnn/*.cpp LINK CUDNN::cudnn ${TENON_CUDA_LIBRARIES}
    OPTIONS ${moderate})
  set_source_files_properties(cudnn/version.cpp PROPERTIES COMPILE_DEFINITIONS
    "TENON_CUDNN_BUILT_WITH=\"${CUDNN_FOUND_LIBRARY}\";TENON_CUDNN_IS_STATIC=$<BOOL:${TENON_STATIC_CUDA}>")
else()
  tenon_part(tenon_cudnn GLOB native/cudnn/*.cpp)
endif()

if(TENON_CUSPARSELT_ENABLED)
  tenon_part(tenon_cusparselt GLOB cusparselt/*.cpp native/cusparselt/*.cpp LINK ${TENON_CUDA_LIBRARIES}
    OPTIONS ${moderate})
  target_include_directories(tenon_cusparselt SYSTEM PRIVATE "${TENON_CUSPARSELT_INCLUDE_DIR}")
  set_source_files_properties(cusparselt/library.cpp PROPERTIES COMPILE_DEFINITIONS
    "TENON_CUSPARSELT_BUILT_WITH=\"${TENON_CUSPARSELT_LIBRARY}\"")
else()
  tenon_part(tenon_cusparselt GLOB native/cusparselt/*.cpp)
endif()

if(TENON_CUFFT_ENABLED)
  tenon_part(tenon_cufft GLOB cufft/*.cpp native/cufft/*.cpp LINK ${TENON_CUDA_LIBRARIES} OPTIONS ${moderate})
  set_source_files_properties(cufft/transforms.cpp PROPERTIES COMPILE_DEFINITIONS
    "TENON_CUFFT_BUILT_WITH=\"${TENON_CUFFT_LIBRARY}\"")
else()
  tenon_part(tenon_cufft GLOB native/cufft/*.cpp)
endif()

if(TENON_CUSOLVER_ENABLED)
  tenon_part(tenon_cusolver GLOB cusolver/*.cpp native/cusolver/*.cpp LINK ${TENON_CUDA_LIBRARIES} OPTIONS ${moderate})
  set_source_files_properties(cusolver/library.cpp PROPERTIES COMPILE_DEFINITIONS
    "TENON_CUSOLVER_BUILT_WITH=\"${TENON_CUSOLVER_LIBRARY}\"")
else()
  tenon_part(tenon_cusolver GLOB native/cusolver/*.cpp)
endif()

if(TENON_ONEDNN_ENABLED)
  tenon_part(tenon_onednn GLOB onednn/*.cpp native/onednn/*.cpp
    LINK "${TENON_ONEDNN_LIBRARY}" OpenMP::OpenMP_CXX OPTIONS ${moderate})
  target_include_directories(tenon_onednn SYSTEM PRIVATE "${TENON_ONEDNN_INCLUDE_DIR}")
else()
  tenon_part(tenon_onednn GLOB native/onednn/*.cpp)
endif()

tenon_library(tenon tenon SOURCES ${objects} LINK ${linked} fmt::fmt)
tenon_search_order(tenon)
target_compile_features(tenon PUBLIC cxx_std_20)
target_include_directories(tenon INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<BUILD_INTERFACE:${TENON_GENERATED}/include>")

# Debian's CMake package for libzip also demands libzip's programs.
find_library(TENON_ZIP_LIBRARY zip REQUIRED)
find_path(TENON_ZIP_INCLUDE_DIR zip.h REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS program/*.cpp c_api/*.cpp)
set_source_files_properties(c_api/tensors.cpp PROPERTIES COMPILE_DEFINITIONS "TENON_VERSION_TEXT=\"${PROJECT_VERSION}\"")
add_library(tenon_program_objects OBJECT ${sources})
target_include_directories(tenon_program_objects SYSTEM PRIVATE "${TENON_ZIP_INCLUDE_DIR}")
target_link_libraries(tenon_program_objects PRIVATE tenon_headers nlohmann_json::nlohmann_json)
target_compile_options(tenon_program_objects PRIVATE -fwrapv $<$<CONFIG:Release>:-O1>)
tenon_library(tenon_program program SOURCES $<TARGET_OBJECTS:tenon_program_objects>
  LINK "${TENON_ZIP_LIBRARY}" fmt::fmt)
target_link_libraries(tenon_program PUBLIC tenon)
set_target_properties(tenon_program PROPERTIES INSTALL_RPATH "$ORIGIN" INSTALL_RPATH_USE_LINK_PATH ON)
