// How a kernel on a GPU reports bad data. See cuda::fault_slot().
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

struct Alarm {
  int64_t* const* slot;  ///< Null on the CPU, where the data is checked before the kernel runs.
  int64_t format, name;  ///< The host's addresses of two literals.

  void raise(int64_t first, int64_t second) const {
    if (slot == nullptr) return;
    volatile int64_t* record = *slot;
    if (record[0] != 0) return;
    record[1] = name;
    record[2] = first;
    record[3] = second;
    order_host_writes();
    record[0] = format;
  }
};

/// Raises the alarm if a flag is false.
struct Require {
  TENON_PORTABLE_KERNEL(Require, 1, dtype_set(kBool));
  const void* flags;
  Alarm alarm;

  template <class T>
  TENON_INLINE void run(const index_t* at) const {
    if (!static_cast<const T*>(flags)[at[0]]) alarm.raise(0, 0);
  }
};

}  // namespace tenon::kernel
