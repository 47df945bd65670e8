// The command `tenon inspect`.
#pragma once

#include "request.h"

/// Prints what a model holds and how it would run. Throws afterwards if it cannot run.
void inspect(const Request& request);

/// Returns one line with a region's kind, back end, operators and module.
std::string described(const tenon::RegionInfo& region);
