#include "cudnn/spatial_transformer.h"

#include "core/backend.h"
#include "cuda/runtime.h"
#include "cudnn/legacy.h"

namespace tenon::cudnn {
namespace {

Owner<cudnnSpatialTransformerDescriptor_t> transformer_for(const Tensor& grid, int64_t channels) {
  auto owner =
      create(cudnnCreateSpatialTransformerDescriptor, cudnnDestroySpatialTransformerDescriptor);
  const int output[] = {narrow(grid.size(0)), narrow(channels), narrow(grid.size(1)),
                        narrow(grid.size(2))};
  check(cudnnSetSpatialTransformerNdDescriptor(owner.get(), CUDNN_SAMPLER_BILINEAR,
                                               data_type(grid.scalar_type()), 4, output),
        "cudnnSetSpatialTransformerNdDescriptor");
  return owner;
}

Owner<cudnnTensorDescriptor_t> describe(const Tensor& image) {
  return cudnn::describe(image.sizes(), image.scalar_type());
}

// Returns the address of a 0 or a 1, in the type in which cuDNN reads scaling factors for this
// tensor.
const void* factor(const Tensor& tensor, int value) {
  static constexpr double kDoubles[] = {0, 1};
  static constexpr float kFloats[] = {0, 1};
  return tensor.scalar_type() == kDouble ? static_cast<const void*>(&kDoubles[value])
                                         : &kFloats[value];
}

}  // namespace

void generate_grid(const Tensor& theta, const Tensor& grid) {
  note_backend(Backend::kCudnn);
  check(cudnnSpatialTfGridGeneratorForward(current_handle(), transformer_for(grid, 1).get(),
                                           device_address(theta), device_address(grid)),
        "cudnnSpatialTfGridGeneratorForward");
}

void generate_grid_backward(const Tensor& grad_grid, const Tensor& grad_theta) {
  note_backend(Backend::kCudnn);
  check(cudnnSpatialTfGridGeneratorBackward(current_handle(), transformer_for(grad_grid, 1).get(),
                                            device_address(grad_grid), device_address(grad_theta)),
        "cudnnSpatialTfGridGeneratorBackward");
}

void sample(const Tensor& input, const Tensor& grid, const Tensor& out) {
  const auto transformer = transformer_for(grid, input.size(1));
  note_backend(Backend::kCudnn);
  check(cudnnSpatialTfSamplerForward(current_handle(), transformer.get(), factor(input, 1),
                                     describe(input).get(), device_address(input),
                                     device_address(grid), factor(input, 0), describe(out).get(),
                                     device_address(out)),
        "cudnnSpatialTfSamplerForward");
}

void sample_backward(const Tensor& input, const Tensor& grid, const Tensor& grad_output,
                     const Tensor& grad_input, const Tensor& grad_grid) {
  const auto transformer = transformer_for(grid, input.size(1));
  const auto image = describe(input);
  const void* zero = factor(input, 0);
  const void* one = factor(input, 1);
  note_backend(Backend::kCudnn);
  check(cudnnSpatialTfSamplerBackward(
            current_handle(), transformer.get(), one, image.get(), device_address(input), zero,
            image.get(), device_address(grad_input), one, describe(grad_output).get(),
            device_address(grad_output), device_address(grid), zero, device_address(grad_grid)),
        "cudnnSpatialTfSamplerBackward");
}

}  // namespace tenon::cudnn
