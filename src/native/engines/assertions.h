// Checks of a tensor's elements, which on a GPU do not wait for it.
#pragma once

#include <tenon/tensor.h>

#include "native/portable/fault_reporter.h"

namespace tenon::native {

/// For a kernel on the current stream of `device`. `name`, the operator's, and `format` are
/// literals.
kernel::Alarm alarm_on(Device device, const char* name, const char* format);

/// Throws `message`, a literal, unless all of the bool tensor `holds` is true: on the CPU at once,
/// and on a GPU at the next wait for it.
void require(const Tensor& holds, const char* name, const char* message);

}  // namespace tenon::native
