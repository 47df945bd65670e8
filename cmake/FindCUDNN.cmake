# Finds cuDNN 9, taking the header and the library from one installation.
#
# CUDNN_ROOT, as a variable or in the environment, is the only place searched when it is set.
# Defines CUDNN_FOUND, and either CUDNN::cudnn, CUDNN_VERSION and CUDNN_LIBRARY, or CUDNN_PROBLEM.

function(_cudnn_search)
  if(CUDNN_ROOT)
    set(roots "${CUDNN_ROOT}")
  elseif(NOT "$ENV{CUDNN_ROOT}" STREQUAL "")
    set(roots "$ENV{CUDNN_ROOT}")
  else()
    get_filename_component(toolkit "${CUDAToolkit_BIN_DIR}" DIRECTORY)
    set(roots ${CMAKE_PREFIX_PATH} "${toolkit}" $ENV{CONDA_PREFIX} /usr/local /usr)
  endif()
  set(CUDNN_FOUND FALSE PARENT_SCOPE)
  set(problems)
  foreach(root IN LISTS roots)
    unset(header)
    unset(library)
    find_file(header cudnn_version.h PATHS "${root}"
      PATH_SUFFIXES include "include/${CMAKE_LIBRARY_ARCHITECTURE}" NO_DEFAULT_PATH NO_CACHE)
    # By its full name, as a pip wheel has no libcudnn.so.
    find_file(library libcudnn.so.9 PATHS "${root}"
      PATH_SUFFIXES lib lib64 "lib/${CMAKE_LIBRARY_ARCHITECTURE}" NO_DEFAULT_PATH NO_CACHE)
    if(NOT header)
      list(APPEND problems "${root} (no cudnn_version.h)")
      continue()
    endif()
    file(STRINGS "${header}" lines REGEX "^#define CUDNN_(MAJOR|MINOR|PATCHLEVEL) +[0-9]+")
    list(TRANSFORM lines REPLACE "^[^0-9]*([0-9]+).*" "\\1")
    list(JOIN lines "." version)
    if(NOT version MATCHES "^9\\.[0-9]+\\.[0-9]+$")
      list(APPEND problems "${root} (the version in ${header} is '${version}', not 9)")
    elseif(NOT library)
      list(APPEND problems "${root} (headers but no libcudnn.so.9)")
    else()
      get_filename_component(include "${header}" DIRECTORY)
      if(NOT TARGET CUDNN::cudnn)
        add_library(CUDNN::cudnn SHARED IMPORTED)
        set_target_properties(CUDNN::cudnn PROPERTIES
          IMPORTED_LOCATION "${library}" INTERFACE_INCLUDE_DIRECTORIES "${include}")
      endif()
      set(CUDNN_FOUND TRUE PARENT_SCOPE)
      set(CUDNN_VERSION "${version}" PARENT_SCOPE)
      set(CUDNN_LIBRARY "${library}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
  list(JOIN problems ", " problems)
  set(CUDNN_PROBLEM "no cuDNN 9 was found in ${problems}" PARENT_SCOPE)
endfunction()

_cudnn_search()
