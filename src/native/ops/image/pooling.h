// What pooling, its gradients and unpooling share.
#pragma once

#include "native/dispatch/tensor_spec.h"
#include "native/engines/each.h"
#include "native/engines/gather_scatter.h"
#include "native/engines/separable.h"
#include "native/portable/pooling.h"

namespace tenon::native {

/// Describes a pooling of a tensor's last `spatial` dimensions. The constructors check their
/// arguments, and borrow `self`.
class Pooling {
 public:
  Pooling(const Tensor& self, int64_t spatial, IntArrayRef kernel_size, IntArrayRef stride,
          IntArrayRef padding, IntArrayRef dilation, bool ceil_mode);
  /// Describes an adaptive pooling, whose windows follow from the size of the output.
  Pooling(const Tensor& self, int64_t spatial, IntArrayRef output_size);

  /// Sets what an average pooling divides by.
  Pooling& averaging(bool count_padding, std::optional<int64_t> divisor);

  int64_t spatial() const { return spatial_; }
  TensorSpec spec() const;
  std::array<TensorSpec, 2> spec_with_indices() const;

  /// Returns the kernels' parameters. `input` has the shape of self.
  kernel::Pool describe(Each& each, const Tensor& input, const Tensor& out,
                        const Tensor& indices) const;

  /// Returns the windows as a filter from self to `out`, if the CPU's separable kernels suit them.
  std::optional<ImageFilter> tabulated(const Tensor& out, bool averages) const;

  void max_into(const Tensor& out, const Tensor& indices = {}) const;
  void average_into(const Tensor& out) const;

 private:
  Pooling(const Tensor& self, int64_t spatial);
  template <class Kernel>
  void run(const Tensor& out, const Tensor& indices) const;

  const Tensor& self_;
  int64_t spatial_;
  Shape shape_;
  kernel::Pool pool_{};
};

/// Throws unless `indices` is int64 and has the shape of `values`.
void check_pooling_indices(const Tensor& indices, const Tensor& values);

/// Zeroes `out`, and combines each of `values` into the pixel of its channel that `indices` names.
/// `name` is the operator's, for errors that a GPU reports later.
void scatter_to_pixels(const char* name, const Tensor& values, const Tensor& indices,
                       int64_t spatial, Combine combine, const Tensor& out);

}  // namespace tenon::native
