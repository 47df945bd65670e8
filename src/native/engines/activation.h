// Applying the activation of a GEMM's or a convolution's epilogue.
#pragma once

#include "core/problems/gemm.h"
#include "native/engines/expression.h"
#include "native/portable/activation.h"

namespace tenon::native {

const Formula& formula_of(Activation activation);
Term activated(Term value, Activation activation);

/// Returns nothing for an activation that the GPU's convolution kernels lack.
std::optional<kernel::Activation> as_kernel_activation(Activation activation);

}  // namespace tenon::native
