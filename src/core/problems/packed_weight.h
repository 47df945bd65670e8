// A constant weight in the layouts that a back end has rearranged it into.
#pragma once

#include <tenon/tensor.h>

#include <memory>
#include <mutex>

#include "core/function_ref.h"
#include "core/os/fork_safe_mutex.h"

namespace tenon {

struct PackedWeight {
  enum Method { kDirect, kWinograd };

  /// Returns one of `panels`, which `pack` makes at the first call. It runs outside the lock.
  Tensor in_panels(Method method, FunctionRef<Tensor()> pack) {
    std::unique_lock lock(mutex);
    if (panels[method].defined()) return panels[method];
    lock.unlock();
    const Tensor made = pack();
    lock.lock();
    if (!panels[method].defined()) panels[method] = made;
    return panels[method];
  }

  ForkSafeMutex mutex;
  std::shared_ptr<void> layouts;  ///< Only oneDNN's wrappers know the type that this points to.
  Tensor panels[2];               ///< The CPU's own convolutions read these.
};

}  // namespace tenon
