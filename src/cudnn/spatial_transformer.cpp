#include "cudnn/spatial_transformer.h"

#include <memory>

#include "cuda/runtime.h"
#include "cudnn/handle.h"

namespace tenon::cudnn {
namespace {

using cuda::address;

template <class Handle>
using Owner = std::unique_ptr<std::remove_pointer_t<Handle>, cudnnStatus_t (*)(Handle)>;

int narrow(int64_t size) { return static_cast<int>(size); }  // The wrappers keep sizes in range.

Owner<cudnnSpatialTransformerDescriptor_t> transformer_for(const Tensor& grid, int64_t channels) {
  current_handle();  // Checks the library before it loads its parts.
  cudnnSpatialTransformerDescriptor_t created = nullptr;
  check(cudnnCreateSpatialTransformerDescriptor(&created),
        "cudnnCreateSpatialTransformerDescriptor");
  Owner<cudnnSpatialTransformerDescriptor_t> owner(created,
                                                   cudnnDestroySpatialTransformerDescriptor);
  const int output[] = {narrow(grid.size(0)), narrow(channels), narrow(grid.size(1)),
                        narrow(grid.size(2))};
  check(cudnnSetSpatialTransformerNdDescriptor(created, CUDNN_SAMPLER_BILINEAR,
                                               data_type(grid.scalar_type()), 4, output),
        "cudnnSetSpatialTransformerNdDescriptor");
  return owner;
}

Owner<cudnnTensorDescriptor_t> describe(const Tensor& image) {
  cudnnTensorDescriptor_t created = nullptr;
  check(cudnnCreateTensorDescriptor(&created), "cudnnCreateTensorDescriptor");
  Owner<cudnnTensorDescriptor_t> owner(created, cudnnDestroyTensorDescriptor);
  check(cudnnSetTensor4dDescriptor(created, CUDNN_TENSOR_NCHW, data_type(image.scalar_type()),
                                   narrow(image.size(0)), narrow(image.size(1)),
                                   narrow(image.size(2)), narrow(image.size(3))),
        "cudnnSetTensor4dDescriptor");
  return owner;
}

// 0 or 1, in the type that cuDNN reads factors in for this tensor.
const void* factor(const Tensor& tensor, int value) {
  static constexpr double kDoubles[] = {0, 1};
  static constexpr float kFloats[] = {0, 1};
  return tensor.scalar_type() == kDouble ? static_cast<const void*>(&kDoubles[value])
                                         : &kFloats[value];
}

}  // namespace

void generate_grid(const Tensor& theta, const Tensor& grid) {
  check(cudnnSpatialTfGridGeneratorForward(current_handle(), transformer_for(grid, 1).get(),
                                           address(theta), address(grid)),
        "cudnnSpatialTfGridGeneratorForward");
}

void generate_grid_backward(const Tensor& grad_grid, const Tensor& grad_theta) {
  check(cudnnSpatialTfGridGeneratorBackward(current_handle(), transformer_for(grad_grid, 1).get(),
                                            address(grad_grid), address(grad_theta)),
        "cudnnSpatialTfGridGeneratorBackward");
}

void sample(const Tensor& input, const Tensor& grid, const Tensor& out) {
  const auto transformer = transformer_for(grid, input.size(1));
  check(cudnnSpatialTfSamplerForward(current_handle(), transformer.get(), factor(input, 1),
                                     describe(input).get(), address(input), address(grid),
                                     factor(input, 0), describe(out).get(), address(out)),
        "cudnnSpatialTfSamplerForward");
}

void sample_backward(const Tensor& input, const Tensor& grid, const Tensor& grad_output,
                     const Tensor& grad_input, const Tensor& grad_grid) {
  const auto transformer = transformer_for(grid, input.size(1));
  const auto image = describe(input);
  const void* zero = factor(input, 0);
  const void* one = factor(input, 1);
  check(cudnnSpatialTfSamplerBackward(current_handle(), transformer.get(), one, image.get(),
                                      address(input), zero, image.get(), address(grad_input), one,
                                      describe(grad_output).get(), address(grad_output),
                                      address(grid), zero, address(grad_grid)),
        "cudnnSpatialTfSamplerBackward");
}

}  // namespace tenon::cudnn
