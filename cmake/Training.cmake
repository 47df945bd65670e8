# libtenon_nn, libtenon_distributed, and the target that supplies libtorch's headers.
set(source "${PROJECT_SOURCE_DIR}/src")
find_package(fmt REQUIRED)  # Imported targets are local to the folder that finds them.

function(tenon_training_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  add_library(tenon_${name}_objects OBJECT ${arg_SOURCES})
  target_link_libraries(tenon_${name}_objects PRIVATE tenon_headers)
  target_compile_options(tenon_${name}_objects PRIVATE $<$<CONFIG:Release>:-O1>)
  tenon_library(tenon_${name} ${name} SOURCES $<TARGET_OBJECTS:tenon_${name}_objects> LINK ${arg_LINK} fmt::fmt)
  set_target_properties(tenon_${name} PROPERTIES INSTALL_RPATH "$ORIGIN" INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS "${source}/nn/*.cpp")
tenon_training_library(nn SOURCES ${sources})
target_link_libraries(tenon_nn PUBLIC tenon)

file(GLOB sources CONFIGURE_DEPENDS "${source}/distributed/*.cpp")
set(mpi "${source}/mpi/absent.cpp")
set(nccl "${source}/nccl/absent.cpp")
set(linked)
if(TENON_MPI_ENABLED)
  set(mpi "${source}/mpi/world.cpp")
  set(linked ${TENON_MPI_LINK_LIBRARIES})
  list(TRANSFORM TENON_MPI_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE flags)
  set_source_files_properties("${mpi}" PROPERTIES COMPILE_OPTIONS "${flags}"
    COMPILE_DEFINITIONS "OMPI_SKIP_MPICXX;MPICH_SKIP_MPICXX")
endif()
if(TENON_NCCL_ENABLED)
  set(nccl "${source}/nccl/communicator.cpp")
  set(flags "${TENON_NCCL_INCLUDE_DIR}" ${CUDAToolkit_INCLUDE_DIRS})
  list(REMOVE_ITEM flags ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
  list(TRANSFORM flags PREPEND -isystem)
  set_source_files_properties("${nccl}" PROPERTIES COMPILE_OPTIONS "${flags}"
    COMPILE_DEFINITIONS "TENON_NCCL_BUILT_WITH=\"${TENON_NCCL_LIBRARY}\"")
endif()
tenon_training_library(distributed SOURCES ${sources} "${mpi}" "${nccl}" LINK ${linked})
target_link_libraries(tenon_distributed PUBLIC tenon_nn)

add_library(tenon_torch INTERFACE)
add_library(tenon::torch ALIAS tenon_torch)
set_target_properties(tenon_torch PROPERTIES EXPORT_NAME torch)
target_link_libraries(tenon_torch INTERFACE tenon_nn)
target_include_directories(tenon_torch INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/tenon/torch>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/tenon/torch>")
