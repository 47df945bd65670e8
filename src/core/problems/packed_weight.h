// A constant weight in the layouts that a back end has rearranged it into.
#pragma once

#include <memory>

#include "core/os/fork_safe_mutex.h"

namespace tenon {

struct PackedWeight {
  ForkSafeMutex mutex;
  std::shared_ptr<void> layouts;  ///< Only the back end knows the type that this points to.
};

}  // namespace tenon
