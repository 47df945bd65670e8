// The benchmark's workloads.
#pragma once

#include <tenon/tenon.h>

#include <string>
#include <vector>

namespace tenon::bench {

using Tensors = std::vector<Tensor>;

struct Workload {
  std::string name;
  std::vector<int64_t> sizes;  ///< Of the first input, on a GPU.
  /// All the inputs, from the first.
  Tensors (*inputs)(const Tensor& first);
  Tensors (*run)(const Tensors& inputs);
  bool channels_last = false;
  bool always_float32 = false;
  /// Floating-point operations for each element of the first input, where arithmetic is the limit.
  double (*operations)(const Tensors& inputs) = nullptr;

  /// On the CPU the first size is an eighth, and a square matrix product a quarter each way.
  std::vector<int64_t> sizes_on(Device device) const;
  ScalarType dtype_on(Device device) const {
    return device.is_cpu() || always_float32 ? kFloat : kBFloat16;
  }
  /// Random inputs.
  Tensors make_inputs(Device device) const;
};

std::vector<Workload> workloads();

}  // namespace tenon::bench
