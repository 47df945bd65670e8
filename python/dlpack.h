// Sharing tensors with other libraries, without a copy.
#pragma once

#include "bindings.h"

namespace tenon::python {

/// Returns a tensor that shares the memory of any object with __dlpack__. The current stream is
/// ordered after the producer's work on it.
Tensor from_dlpack(nb::handle source);

/// Describes another library's memory, which a tensor and its views borrow.
struct Import {
  void* managed;  ///< The capsule held this DLPack struct.
  void (*release)(void* managed);
  /// On a GPU, this was the producer's current stream at the import, if that is known. It may have
  /// been destroyed since, so it serves only for comparisons.
  std::optional<intptr_t> stream;
};

/// Returns null unless the tensor's memory came through from_dlpack().
const Import* import_of(const Tensor& tensor);

using NumberPair = std::pair<int, int>;

/// These implement Tensor.__dlpack_device__ and Tensor.__dlpack__.
NumberPair dlpack_device(const Tensor& tensor);
nb::object to_dlpack(const Tensor& tensor, std::optional<intptr_t> stream,
                     std::optional<NumberPair> max_version, std::optional<NumberPair> device,
                     std::optional<bool> copy);

}  // namespace tenon::python
