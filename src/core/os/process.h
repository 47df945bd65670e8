// This process's identity, and noticing that it is the child of a fork.
#pragma once

#include <tenon/export.h>

namespace tenon {

namespace detail {
TENON_API int process_id();
}

using detail::process_id;

/// Makes the child of every later fork call `handler` before anything else runs in it.
void call_in_forked_child(void (*handler)());

}  // namespace tenon
