// The command `tenon compare`.
#pragma once

#include "request.h"

/// Prints how far the requested dtype, weights, device and optimisations move a model's results.
void compare(const Request& request);
