// What the norms share.
#pragma once

#include "native/dispatch/entry.h"
#include "native/dispatch/tensor_spec.h"

namespace tenon::native {

struct NamedTensor {
  const char* name;
  const Tensor& tensor;
};

/// Checks that the defined parameters have this shape and a common dtype, and returns that dtype.
/// It must be the input's, or float32 if the input is a 16-bit float.
inline ScalarType check_parameters(const Tensor& input, IntArrayRef shape,
                                   std::initializer_list<NamedTensor> parameters) {
  std::optional<ScalarType> dtype;
  for (const auto& [name, tensor] : parameters) {
    if (!tensor.defined()) continue;
    TENON_CHECK(tensor.sizes() == shape, "expected {} of shape {} for an input of shape {}, got {}",
                name, shape, input.sizes(), tensor.sizes());
    const DtypeSet allowed =
        dtype ? dtype_set(*dtype)
              : dtype_set(input.scalar_type(), compute_dtype(input.scalar_type()));
    TENON_CHECK(contains(allowed, tensor.scalar_type()), "expected {} of dtype {}, got {}", name,
                dtype_names(allowed), tensor.dtype());
    dtype = tensor.scalar_type();
  }
  return dtype.value_or(input.scalar_type());
}

/// Returns the dtype that ATen gives a saved mean or inverse standard deviation.
inline ScalarType statistics_dtype(const Tensor& input, ScalarType parameters) {
  return input.is_cuda() ? compute_dtype(input.scalar_type()) : parameters;
}

/// Sets `running`, if it is defined, to (1 - momentum) * running + momentum * correction * batch.
void update_running(const Tensor& running, const Tensor& batch, double momentum, double correction);

/// Whether to subtract the mean from each element. Folding it into a shift saves a load, and costs
/// only digits that a 16-bit input never had.
inline bool needs_centering(const Tensor& input) { return !is_16_bit_float(input.scalar_type()); }

/// Describes a norm over groups of channels whose statistics are already known.
struct ChannelNorm {
  /// Both are [N or 1, groups, parts], in the parameters' dtype or the compute dtype. A group's
  /// statistics may come in several parts, each of which covers equally many elements.
  Tensor mean, variance;
  Tensor weight, bias;
  double eps;
  /// If these are defined, they receive one value for each group.
  Tensor save_mean = {}, save_rstd = {};
  /// If these are defined, each group is one channel, and they change as in update_running().
  Tensor running_mean = {}, running_var = {};
  double momentum = 0, correction = 1;
};

/// Computes a scale and a shift for each channel in one small kernel, and then applies them.
void normalize_channels(const Tensor& input, const ChannelNorm& norm, const Tensor& out);

/// Checks a backward operator's tensors. `mean` and `rstd` must have `count` elements each.
inline void check_gradient_inputs(const Tensor& grad_out, const Tensor& input, const Tensor& mean,
                                  const Tensor& rstd, int64_t count) {
  TENON_CHECK(grad_out.sizes() == input.sizes(), "expected grad_out of shape {}, got {}",
              input.sizes(), grad_out.sizes());
  check_same_dtype("grad_out", grad_out, "input", input);
  TENON_CHECK(mean.numel() == count && rstd.numel() == count,
              "expected mean and rstd of {} elements, got shapes {} and {}", count, mean.sizes(),
              rstd.sizes());
}

/// Returns the `eps` of an RMS norm that was given none, which is its compute dtype's epsilon.
constexpr double default_rms_eps(ScalarType dtype) {
  return 2 / static_cast<double>(int64_t{1} << dtype_range(compute_dtype(dtype)).digits);
}

}  // namespace tenon::native
