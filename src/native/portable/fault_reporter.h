// How a kernel on a GPU reports bad data. See cuda::fault_slot().
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

struct FaultReporter {
  /// These are the words of a cuda::FaultRecord.
  enum Word { kFormat, kName, kFirst, kSecond };

  int64_t* const* slot;  ///< This is null on the CPU, which checks the data before a kernel runs.
  int64_t format, name;  ///< These are the host's addresses of two literals.

  /// Keeps an earlier report. The format is written last, because it tells the host that the record
  /// is complete.
  void report(int64_t first, int64_t second) const {
    if (slot == nullptr) return;
    volatile int64_t* record = *slot;
    if (record[kFormat] != 0) return;
    record[kName] = name;
    record[kFirst] = first;
    record[kSecond] = second;
    system_fence();
    record[kFormat] = format;
  }
};

/// Reports a fault if any flag is false.
struct Require {
  TENON_PORTABLE_KERNEL(Require, 1, dtype_set(kBool));
  const void* flags;
  FaultReporter faults;

  template <class T>
  TENON_INLINE void run(const index_t* at) const {
    if (!static_cast<const T*>(flags)[at[0]]) faults.report(0, 0);
  }
};

}  // namespace tenon::kernel
