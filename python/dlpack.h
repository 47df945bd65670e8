// Sharing tensors with other libraries, without a copy.
#pragma once

#include "bindings.h"

namespace tenon::python {

/// Shares the memory of anything with __dlpack__, once the current stream may read it.
Tensor from_dlpack(nb::handle source);

/// Another library's memory, which a tensor and its views borrow.
struct Import {
  void* managed;  ///< What the capsule held.
  void (*release)(void* managed);
  /// On a GPU, the producer's current stream at the time, if it is known. It may have been
  /// destroyed since, so it serves only for comparisons.
  std::optional<intptr_t> stream;
};

/// Null unless the tensor's memory came through from_dlpack().
const Import* import_of(const Tensor& tensor);

using NumberPair = std::pair<int, int>;

/// Tensor.__dlpack_device__ and Tensor.__dlpack__.
NumberPair dlpack_device(const Tensor& tensor);
nb::object to_dlpack(const Tensor& tensor, std::optional<intptr_t> stream,
                     std::optional<NumberPair> max_version, std::optional<NumberPair> device,
                     std::optional<bool> copy);

}  // namespace tenon::python
