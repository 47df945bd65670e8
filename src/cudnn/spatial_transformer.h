// cuDNN's spatial transformer, which is outside the graph API. All tensors are contiguous.
#pragma once

#include <tenon/tensor.h>

namespace tenon::cudnn {

void generate_grid(const Tensor& theta, const Tensor& grid);
void generate_grid_backward(const Tensor& grad_grid, const Tensor& grad_theta);
void sample(const Tensor& input, const Tensor& grid, const Tensor& out);
void sample_backward(const Tensor& input, const Tensor& grid, const Tensor& grad_output,
                     const Tensor& grad_input, const Tensor& grad_grid);

}  // namespace tenon::cudnn
