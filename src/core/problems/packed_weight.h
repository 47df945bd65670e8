// A constant weight in the layouts that a back end has rearranged it into.
#pragma once

#include <tenon/tensor.h>

#include <memory>
#include <mutex>

#include "core/function_ref.h"
#include "core/os/fork_safe_mutex.h"

namespace tenon {

struct PackedWeight {
  /// Returns `panels`, which `pack` makes at the first call. It runs outside the lock.
  Tensor in_panels(FunctionRef<Tensor()> pack) {
    std::unique_lock lock(mutex);
    if (panels.defined()) return panels;
    lock.unlock();
    const Tensor made = pack();
    lock.lock();
    if (!panels.defined()) panels = made;
    return panels;
  }

  ForkSafeMutex mutex;
  std::shared_ptr<void> layouts;  ///< Only oneDNN's wrappers know the type that this points to.
  Tensor panels;                  ///< The CPU's direct convolution reads this.
};

}  // namespace tenon
