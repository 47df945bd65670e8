// The command `tenon bench`.
#pragma once

#include "request.h"

/// Prints a model's load time, latency, throughput and memory, and its costliest regions.
void bench(const Request& request);
