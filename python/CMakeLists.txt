# The Python package, laid out for import in <build>/python.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package "${PROJECT_BINARY_DIR}/python/tenon")
nanobind_add_module(tenon_python NB_SUPPRESS_WARNINGS
  module.cpp autograd.cpp caller_streams.cpp dlpack.cpp indexing.cpp program.cpp streams.cpp tensor.cpp tracing.cpp values.cpp)
target_include_directories(tenon_python PRIVATE ../src)
target_link_libraries(tenon_python PRIVATE tenon::program)
set_target_properties(tenon_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY "${package}")

file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/tenon" tenon/*.py tenon/*.pyi tenon/py.typed)
foreach(file IN LISTS files)
  configure_file("tenon/${file}" "${package}/${file}" COPYONLY)
endforeach()
# This lets torch.compile find the back end in the build tree, as it does in an installed wheel.
file(CONFIGURE OUTPUT "${package}.dist-info/METADATA" CONTENT "Name: tenon\nVersion: ${PROJECT_VERSION}\n")
file(CONFIGURE OUTPUT "${package}.dist-info/entry_points.txt"
  CONTENT "[torch_dynamo_backends]\ntenon = tenon.backend:compile_graph\n")
set(generated ops.pyi functions.pyi signatures.json)
list(TRANSFORM generated PREPEND "${TENON_GENERATED}/")
add_custom_target(tenon_python_tables ALL
  COMMAND "${CMAKE_COMMAND}" -E copy_if_different ${generated} "${package}" VERBATIM)
add_dependencies(tenon_python_tables tenon)
add_dependencies(tenon_python tenon_python_tables)

set(nvidia "")
if(TENON_CUDA_ENABLED AND NOT TENON_STATIC_CUDA)
  set(major ${CUDAToolkit_VERSION_MAJOR})
  set(nvidia "libcudart.so.${major} libnvrtc.so.${major} libcublasLt.so.${major}")
  if(TENON_CUDNN_ENABLED)
    string(APPEND nvidia " libcudnn.so.9")
  endif()
endif()
file(CONFIGURE OUTPUT "${package}/nvidia_libraries.txt" CONTENT "${nvidia}\n")

# In a wheel the package's folder is the installation's prefix. A wheel cannot hold symbolic links,
# so each library is one file with its soname as its name.
if(SKBUILD)
  set_target_properties(tenon tenon_program PROPERTIES VERSION ${TENON_ABI_VERSION})
  set_target_properties(tenon_python PROPERTIES INSTALL_RPATH "$ORIGIN/${CMAKE_INSTALL_LIBDIR}")
  install(TARGETS tenon_python DESTINATION .)
  install(FILES ${generated} "${package}/nvidia_libraries.txt" DESTINATION .)
endif()
