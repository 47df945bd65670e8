// Checks of a tensor's elements that do not make the host wait for a GPU.
#pragma once

#include <tenon/tensor.h>

#include "native/portable/fault_reporter.h"

namespace tenon::native {

/// Returns the reporter for a kernel that runs on the current stream of `device`. The operator's
/// `name` and the message's `format` must be literals.
kernel::FaultReporter fault_reporter(Device device, const char* name, const char* format);

/// Throws `message`, a literal, unless every element of the bool tensor `holds` is true. The CPU
/// throws at once, and a GPU throws when the host next waits for it.
void require(const Tensor& holds, const char* name, const char* message);

/// Does the same unless every element is in [low, high], which NaN is not. The tensors have one
/// shape and dtype.
void require_within(TensorList tensors, double low, double high, const char* name,
                    const char* message);

}  // namespace tenon::native
