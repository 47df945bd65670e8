// Running branches and loops.
#pragma once

#include "program/ir/operation.h"

namespace tenon::program {

/// A loop's results are new tensors with fixed strides, so on the meta device one step finds them.
Values run_control(const Control& control, const Values& arguments, Device device);

}  // namespace tenon::program
