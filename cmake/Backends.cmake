# Decides which back ends this build has. Sets TENON_CUDA_ENABLED and TENON_CUDNN_ENABLED to 0 or 1,
# a summary line for each, and TENON_VARIANT.

foreach(backend CUDA CUDNN)
  set(TENON_USE_${backend} AUTO CACHE STRING "Whether to build with ${backend}: AUTO, ON or OFF")
  set_property(CACHE TENON_USE_${backend} PROPERTY STRINGS AUTO ON OFF)
  string(TOUPPER "${TENON_USE_${backend}}" TENON_USE_${backend})
  if(NOT TENON_USE_${backend} MATCHES "^(AUTO|ON|OFF|TRUE|FALSE|YES|NO|1|0)$")
    message(FATAL_ERROR "TENON_USE_${backend} must be AUTO, ON or OFF, got '${TENON_USE_${backend}}'")
  endif()
  set(TENON_${backend}_ENABLED 0)
  set(TENON_${backend}_SUMMARY "no: TENON_USE_${backend} is OFF")
endforeach()

# A missing back end stops the configuration unless it was left to AUTO.
function(tenon_missing backend reason remedy)
  if(NOT TENON_USE_${backend} STREQUAL "AUTO")
    message(FATAL_ERROR "TENON_USE_${backend} is ON, but ${reason}.\n${remedy}")
  endif()
  set(TENON_${backend}_SUMMARY "no: ${reason}" PARENT_SCOPE)
endfunction()

if(TENON_USE_CUDA)
  find_package(CUDAToolkit QUIET)
  string(CONCAT remedy "Install the CUDA Toolkit 12.8 or later from "
    "https://developer.nvidia.com/cuda-downloads, set CUDAToolkit_ROOT to its folder, "
    "or use -DTENON_USE_CUDA=OFF.")
  if(NOT CUDAToolkit_FOUND)
    tenon_missing(CUDA "no CUDA Toolkit was found in CUDAToolkit_ROOT ('${CUDAToolkit_ROOT}'), \
in CUDA_PATH, beside an nvcc on PATH, or in /usr/local/cuda" "${remedy}")
  elseif(CUDAToolkit_VERSION VERSION_LESS 12.8)
    tenon_missing(CUDA "the toolkit in ${CUDAToolkit_BIN_DIR} is ${CUDAToolkit_VERSION}, older than 12.8" "${remedy}")
  elseif(NOT TARGET CUDA::nvrtc OR NOT TARGET CUDA::cublasLt)
    tenon_missing(CUDA "NVRTC or cuBLASLt is missing from ${CUDAToolkit_LIBRARY_DIR}" "${remedy}")
  else()
    set(TENON_CUDA_ENABLED 1)
    set(TENON_CUDA_SUMMARY "${CUDAToolkit_VERSION} in ${CUDAToolkit_LIBRARY_DIR}")
  endif()
endif()

if(NOT TENON_USE_CUDA)
  set(TENON_CUDNN_SUMMARY "no: TENON_USE_CUDA is OFF")
elseif(TENON_USE_CUDNN AND NOT TENON_CUDA_ENABLED)
  tenon_missing(CUDNN "cuDNN needs CUDA (${TENON_CUDA_SUMMARY})" "${remedy}")
elseif(TENON_USE_CUDNN)
  find_package(CUDNN QUIET)
  if(CUDNN_FOUND)
    set(TENON_CUDNN_ENABLED 1)
    set(TENON_CUDNN_SUMMARY "${CUDNN_VERSION}, ${CUDNN_LIBRARY}")
  else()
    tenon_missing(CUDNN "${CUDNN_PROBLEM}" "Install cuDNN 9 from https://developer.nvidia.com/cudnn or with \
'pip install nvidia-cudnn-cu${CUDAToolkit_VERSION_MAJOR}', set CUDNN_ROOT to its folder, or use -DTENON_USE_CUDNN=OFF.")
  endif()
endif()

if(TENON_CUDNN_ENABLED)
  set(TENON_VARIANT cudnn)
elseif(TENON_CUDA_ENABLED)
  set(TENON_VARIANT cuda)
else()
  set(TENON_VARIANT cpu)
endif()
