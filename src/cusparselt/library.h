// Loading cuSPARSELt at its first use, and calling it.
#pragma once

#include <cusparseLt.h>

#include "core/os/deferred_library.h"

namespace tenon::cusparselt {

/// Loads the library if need be. Throws if it is missing, or of another release than the headers.
void* find_function(const char* name);

void check(cusparseStatus_t status, const char* call);

/// Returns this thread's handle for the current device.
const cusparseLtHandle_t* handle();

}  // namespace tenon::cusparselt

/// Stands for a function of the library.
#define TENON_CUSPARSELT_FUNCTION(name) \
  TENON_DEFERRED_FUNCTION(::tenon::cusparselt::find_function, name)

/// Calls a function of the library, and throws if it fails.
#define TENON_CUSPARSELT(name, ...) \
  ::tenon::cusparselt::check(TENON_CUSPARSELT_FUNCTION(name)(__VA_ARGS__), #name)
