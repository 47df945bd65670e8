# Making libtenon and libtenon_program, shared or static.

# Appends to `files` what linking `ARGN` puts on a command line.
function(tenon_flatten)
  foreach(item IN LISTS ARGN)
    if(NOT TARGET ${item})
      if(NOT item MATCHES "^\\$<")
        list(APPEND files "${item}")
      endif()
      continue()
    endif()
    get_target_property(type ${item} TYPE)
    if(NOT type STREQUAL "INTERFACE_LIBRARY")
      get_target_property(location ${item} LOCATION)
      list(APPEND files "${location}")
    endif()
    get_target_property(further ${item} INTERFACE_LINK_LIBRARIES)
    if(further)
      tenon_flatten(${further})
    endif()
  endforeach()
  set(files "${files}" PARENT_SCOPE)
endfunction()

# A static library passes on the exact files that it was built with, so that its dependents neither
# search for them nor see their headers and flags.
function(tenon_library name exported)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;LINK")
  set(files)
  if(TENON_SHARED)
    add_library(${name} SHARED ${arg_SOURCES})
    target_link_libraries(${name} PRIVATE ${arg_LINK})
    target_link_options(${name} PRIVATE "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map"
      LINKER:--no-undefined LINKER:-Bsymbolic-functions)
  else()
    add_library(${name} STATIC ${arg_SOURCES})
    tenon_flatten(${arg_LINK})
    target_link_libraries(${name} PRIVATE ${files})
  endif()
  add_library(tenon::${exported} ALIAS ${name})
  set_target_properties(${name} PROPERTIES EXPORT_NAME ${exported} TENON_STATIC_DEPENDENCIES "${files}"
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib" ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
    VERSION ${TENON_ABI_VERSION}.${PROJECT_VERSION} SOVERSION ${TENON_ABI_VERSION})
endfunction()

# Sets a target's run path. The chosen cuDNN's folder comes before the toolkit's, which may hold
# another cuDNN. If that is a system folder, where another build of BLAS may be the default, the
# chosen BLAS's folder comes before it.
function(tenon_search_order target)
  set(folders)
  if(TENON_CUDNN_ENABLED AND NOT TENON_STATIC_CUDA)
    get_filename_component(folders "${CUDNN_FOUND_LIBRARY}" DIRECTORY)
    if(folders IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
      get_filename_component(blas "${TENON_BLAS_LIBRARY}" DIRECTORY)
      list(PREPEND folders "${blas}")
    endif()
  endif()
  set_property(TARGET ${target} APPEND PROPERTY BUILD_RPATH ${folders})
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH ${folders})
  set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()
