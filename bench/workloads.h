// The benchmark's workloads. workloads.py has the same for PyTorch.
#pragma once

#include <tenon/tenon.h>

#include <string>
#include <vector>

namespace tenon::bench {

using Tensors = std::vector<Tensor>;
using Sizes = std::vector<int64_t>;

struct Workload {
  std::string name;
  Sizes sizes;  ///< Of the first input, on a GPU.
  /// All the inputs, from the first.
  Tensors (*inputs)(const Tensor& first);
  Tensors (*run)(const Tensors& inputs);
  bool channels_last = false;
  ScalarType dtype = kBFloat16;  ///< On a GPU. The CPU's is float32.
  /// Floating-point operations for each element of the first input, where arithmetic is the limit.
  double (*operations)(const Tensors& inputs) = nullptr;
  Sizes cpu_sizes = {};      ///< If they are not `sizes` with an eighth of the first.
  Sizes awkward_sizes = {};  ///< If they are not what awkward() makes of `sizes`.

  Sizes sizes_on(Device device) const;
  /// A quarter of the first size, and each large size odd. Channels and head sizes stay.
  Sizes awkward() const;
  /// Random inputs.
  Tensors make_inputs(IntArrayRef first_sizes, TensorOptions options) const;
};

std::vector<Workload> workloads();

}  // namespace tenon::bench
