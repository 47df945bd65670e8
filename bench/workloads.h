// The benchmark's workloads. workloads.py defines the same ones for PyTorch.
#pragma once

#include <tenon/tenon.h>

#include <string>
#include <vector>

namespace tenon::bench {

using Tensors = std::vector<Tensor>;
using Sizes = std::vector<int64_t>;

struct Workload {
  std::string name;
  Sizes sizes;  ///< The first input has these sizes on a GPU.
  /// Makes all the inputs, given the first.
  Tensors (*inputs)(const Tensor& first);
  Tensors (*run)(const Tensors& inputs);
  bool channels_last = false;
  ScalarType dtype = kBFloat16;  ///< A GPU uses this dtype, while the CPU uses float32.
  /// Counts the floating-point operations for each element of the first input. Only a workload that
  /// is limited by arithmetic has it.
  double (*operations)(const Tensors& inputs) = nullptr;
  /// If it is empty, the CPU takes `sizes` with an eighth of the first size.
  Sizes cpu_sizes = {};
  Sizes awkward_sizes = {};  ///< If it is empty, awkward() derives the sizes.

  Sizes sizes_on(Device device) const;
  /// Returns `sizes` with a quarter of the first size, and with each large size made odd. The
  /// channels and the head sizes do not change.
  Sizes awkward() const;
  /// Returns random inputs.
  Tensors make_inputs(IntArrayRef first_sizes, TensorOptions options) const;
};

std::vector<Workload> workloads();

}  // namespace tenon::bench
