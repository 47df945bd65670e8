// Loading cuSOLVER at its first use, and calling it in any of the four dtypes.
#pragma once

#include <cusolverDn.h>
#include <tenon/scalar_type.h>

#include "core/os/deferred_library.h"

namespace tenon::cusolver {

void* find_function(const char* name);

/// Returns the routine `real` or `complex`, with the prefix that cuSOLVER gives it for a dtype.
void* find_routine(ScalarType dtype, const char* real, const char* complex);

void check(cusolverStatus_t status, const char* call);

/// Returns this thread's handle for the current device, set to the current stream.
cusolverDnHandle_t handle();

}  // namespace tenon::cusolver

/// Calls a function of the library, and throws if it fails.
#define TENON_CUSOLVER(name, ...) \
  ::tenon::cusolver::check(       \
      TENON_DEFERRED_FUNCTION(::tenon::cusolver::find_function, name)(__VA_ARGS__), #name)

/// Calls the routine for a dtype. The four differ only in what their pointers point to, so the
/// arguments are written as for float32.
#define TENON_CUSOLVER_ROUTINE(dtype, real, complex, ...)                             \
  ::tenon::cusolver::check(                                                           \
      reinterpret_cast<decltype(&cusolverDnS##real)>(::tenon::cusolver::find_routine( \
          dtype, #real, #complex))(::tenon::cusolver::handle(), __VA_ARGS__),         \
      #real)
