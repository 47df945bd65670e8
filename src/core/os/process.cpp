#include "core/os/process.h"

#include <pthread.h>
#include <unistd.h>

namespace tenon {

int detail::process_id() { return getpid(); }

void call_in_forked_child(void (*handler)()) { pthread_atfork(nullptr, nullptr, handler); }

}  // namespace tenon
