// The spatial transformer: affine grids and the grid sampler.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/cpu_grid.h"
#include "native/engines/each.h"
#include "native/portable/grid.h"

namespace tenon::native {
namespace {

// Returns [N, spatial..., columns] for an image whose `size` is [N, C, spatial...].
Shape grid_shape(IntArrayRef size, int64_t columns) {
  TENON_CHECK(size.size() == 4 || size.size() == 5, "expected a size of 4 or 5 dimensions, got {}",
              size);
  checked_numel(size);
  Shape shape(size);
  shape.erase(1);
  shape.push_back(columns);
  return shape;
}

std::array<int64_t, 4> points_of(const kernel::View<5>& grid) {
  return {grid.sizes[0], grid.sizes[1], grid.sizes[2], grid.sizes[3]};
}

TensorSpec sample_spec(int64_t spatial, const Tensor& input, const Tensor& grid,
                       int64_t interpolation_mode, int64_t padding_mode) {
  TENON_CHECK(input.dim() == spatial + 2 && product(input.sizes().slice(2)) > 0,
              "expected an input of {} dimensions with no empty spatial size, got shape {}",
              spatial + 2, input.sizes());
  TENON_CHECK(
      grid.dim() == input.dim() && grid.size(0) == input.size(0) && grid.size(-1) == spatial,
      "expected a grid [{}, {}, {}] for an input of shape {}, got shape {}", input.size(0),
      spatial == 2 ? "H, W" : "D, H, W", spatial, input.sizes(), grid.sizes());
  check_same_dtype("grid", grid, "input", input);
  TENON_CHECK(interpolation_mode >= 0 && interpolation_mode <= (spatial == 2 ? 2 : 1),
              "expected an interpolation_mode of 0 (bilinear), 1 (nearest) or, in 2 dimensions, 2 "
              "(bicubic), got {}",
              interpolation_mode);
  TENON_CHECK(padding_mode >= 0 && padding_mode <= 2,
              "expected a padding_mode of 0 (zeros), 1 (border) or 2 (reflection), got {}",
              padding_mode);
  TensorSpec spec{grid.sizes().slice(0, spatial + 1), input.scalar_type()};
  spec.shape.insert(1, input.size(1));
  return spec;
}

std::array<TensorSpec, 2> gradient_specs(const TensorSpec& output, const Tensor& grad_output,
                                         const Tensor& input, const Tensor& grid,
                                         bool wants_input) {
  TENON_CHECK(grad_output.sizes() == IntArrayRef(output.shape),
              "expected grad_output of shape {}, got {}", output.shape, grad_output.sizes());
  check_same_dtype("grad_output", grad_output, "input", input);
  if (wants_input && input.is_cuda())
    note_nondeterministic("on CUDA the input's gradient is summed by atomic additions");
  return {TensorSpec{.shape = input.sizes(), .dtype = output.dtype, .defined = wants_input},
          spec_like(grid)};
}

kernel::Sampler describe(Each& each, const Tensor& input, const Tensor& out, const Tensor& grid,
                         int64_t padding_mode, bool align_corners) {
  return {each.view<5>(input, 2), each.view<5>(out, 2), each.view<5>(grid, 1),
          static_cast<int>(padding_mode), align_corners};
}

bool suits_cpu_vector_code(const Tensor& input, const Tensor& out, int64_t interpolation_mode) {
  if (!input.is_cpu() || input.scalar_type() != kFloat) return false;
  const bool is_nearest = interpolation_mode == 1;
  return !is_nearest && input.is_contiguous() && out.is_contiguous() &&
         product(input.sizes().slice(2)) <= INT32_MAX;
}

kernel::Sampler::Variant sampler_variant(const Tensor& input, int64_t interpolation_mode) {
  constexpr int kTaps[] = {2, 1, 4};
  return {.dims = static_cast<int>(input.dim() - 2), .taps = kTaps[interpolation_mode]};
}

EachOptions sampler_options(const Tensor& input) { return {.cost = 32 + 16 * input.size(1)}; }

}  // namespace

TensorSpec affine_grid_generator_meta(const Tensor& theta, IntArrayRef size, bool) {
  const auto spatial = static_cast<int64_t>(size.size()) - 2;
  const Shape shape = grid_shape(size, spatial);
  TENON_CHECK(theta.sizes() == IntArrayRef({size[0], spatial, spatial + 1}),
              "expected theta of shape [{}, {}, {}] for size {}, got {}", size[0], spatial,
              spatial + 1, size, theta.sizes());
  return {shape, theta.scalar_type()};
}

void affine_grid_generator_kernel(const Tensor& theta, IntArrayRef size, bool align_corners,
                                  const Tensor& out) {
  Each each(out);
  kernel::AffineGrid work{each.view<3>(theta), each.view<5>(out, 1), {}, false};
  work.aligned = alignment_of(work.grid.data, 16) == 16;
  for (int dim = 0; dim < 3; ++dim) {
    work.steps[dim] = 1 / static_cast<double>(std::max<int64_t>(
                              work.grid.sizes[1 + dim] - (align_corners ? 1 : 0), 1));
  }
  std::array<int64_t, 4> space = points_of(work.grid);
  space[2] = ceil_div(space[2], kernel::AffineGrid::kRun);
  each.run(
      work, space,
      {.dims = static_cast<int>(size.size() - 2), .theta_rows = static_cast<int>(theta.size(1))},
      {.cost = 64});
}

// The grid is the points (x, y, 1) times theta, so the gradient is the transposed points times
// `grad`. The forward kernel yields those points when its theta is the identity.
Tensor affine_grid_generator_backward(const Tensor& grad, IntArrayRef size, bool align_corners) {
  const auto spatial = static_cast<int64_t>(size.size()) - 2;
  Shape shape = grid_shape(size, spatial);
  TENON_CHECK(grad.sizes() == IntArrayRef(shape), "expected grad of shape {} for size {}, got {}",
              shape, size, grad.sizes());
  const TensorOptions wide = grad.options().dtype(compute_dtype(grad.scalar_type()));
  shape[0] = 1;
  shape.back() = spatial + 1;
  const Tensor points = tenon::empty(shape, wide);
  affine_grid_generator_kernel(tenon::eye(spatial + 1, wide).unsqueeze(0), size, align_corners,
                               points);
  // ATen's result is a transposed view too.
  const Tensor by_coordinate = points.flatten(0, -2).t().expand({grad.size(0), -1, -1});
  return by_coordinate.bmm(grad.to(wide).flatten(1, -2)).to(grad.scalar_type()).mT();
}

TensorSpec grid_sampler_2d_meta(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                                int64_t padding_mode, bool) {
  return sample_spec(2, input, grid, interpolation_mode, padding_mode);
}

TensorSpec grid_sampler_3d_meta(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                                int64_t padding_mode, bool) {
  return sample_spec(3, input, grid, interpolation_mode, padding_mode);
}

void grid_sampler_kernel(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                         int64_t padding_mode, bool align_corners, const Tensor& out) {
  Each each(out);
  const kernel::GridSample work{describe(each, input, out, grid, padding_mode, align_corners)};
  if (suits_cpu_vector_code(input, out, interpolation_mode))
    return sample_grid_cpu(work, sampler_variant(input, interpolation_mode));
  each.run(work, points_of(work.grid), sampler_variant(input, interpolation_mode),
           sampler_options(input));
}

Tensor grid_sampler(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                    int64_t padding_mode, bool align_corners) {
  TENON_CHECK(input.dim() == 4 || input.dim() == 5,
              "expected an input of 4 or 5 dimensions, got shape {}", input.sizes());
  const auto sample = input.dim() == 4 ? tenon::grid_sampler_2d : tenon::grid_sampler_3d;
  return sample(input, grid, interpolation_mode, padding_mode, align_corners);
}

std::array<TensorSpec, 2> grid_sampler_2d_backward_meta(const Tensor& grad_output,
                                                        const Tensor& input, const Tensor& grid,
                                                        int64_t interpolation_mode,
                                                        int64_t padding_mode, bool,
                                                        std::array<bool, 2> output_mask) {
  return gradient_specs(sample_spec(2, input, grid, interpolation_mode, padding_mode), grad_output,
                        input, grid, output_mask[0]);
}

std::array<TensorSpec, 2> grid_sampler_3d_backward_meta(const Tensor& grad_output,
                                                        const Tensor& input, const Tensor& grid,
                                                        int64_t interpolation_mode,
                                                        int64_t padding_mode, bool,
                                                        std::array<bool, 2> output_mask) {
  return gradient_specs(sample_spec(3, input, grid, interpolation_mode, padding_mode), grad_output,
                        input, grid, output_mask[0]);
}

void grid_sampler_backward_kernel(const Tensor& grad_output, const Tensor& input,
                                  const Tensor& grid, int64_t interpolation_mode,
                                  int64_t padding_mode, bool align_corners, std::array<bool, 2>,
                                  const Tensor& grad_input, const Tensor& grad_grid) {
  const ScalarType compute = compute_dtype(input.scalar_type());
  Tensor sums;
  if (grad_input.defined())
    sums = compute == input.scalar_type() ? grad_input.zero_()
                                          : input.new_zeros(input.sizes(), compute);
  Each each(input);
  const kernel::GridSampleBackward work{
      describe(each, input, grad_output, grid, padding_mode, align_corners), each.view<5>(sums, 2),
      each.view<5>(grad_grid, 1)};
  if (suits_cpu_vector_code(input, grad_output, interpolation_mode))
    return sample_grid_backward_cpu(work, sampler_variant(input, interpolation_mode));
  EachOptions options = sampler_options(input);
  options.serial_dims = 3;  // The points of one image add to the same pixels.
  each.run(work, points_of(work.grid), sampler_variant(input, interpolation_mode), options);
  if (grad_input.defined()) grad_input.copy_(sums);
}

}  // namespace tenon::native
