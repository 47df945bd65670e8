// What the program library has from inside: runs of operators that a back end takes whole. Each
// fills an `out` of the right sizes and dtype, which shares no memory with the inputs. `packed`
// goes with a constant weight, and is null for any other.
#pragma once

#include "core/gemm.h"
#include "native/expression.h"
#include "native/operator_table.h"

namespace tenon::detail {

/// The last arguments of `convolution`, when it is not transposed.
struct ConvolutionLayer {
  std::vector<int64_t> stride, padding, dilation;
  int64_t groups;
};

/// out = relu(input * weight + bias + residual). The last three parts are optional.
TENON_API void convolve(const ConvolutionLayer& layer, const Tensor& input, const Tensor& weight,
                        const Tensor& bias, const Tensor& residual, bool relu, const Tensor& out,
                        PackedWeight* packed);

/// A copy of a 2-d layer's weight that makes the result channels-last, and that `device` reads as
/// it is.
TENON_API Tensor arranged_weight(const ConvolutionLayer& layer, const Tensor& weight,
                                 Device device);

/// out = activation(input * matrix + bias + residual), with the leading dimensions as one. `out` is
/// contiguous.
TENON_API void multiply(const Tensor& input, const Tensor& matrix, const Tensor& bias,
                        const Tensor& residual, Activation activation, const Tensor& out,
                        PackedWeight* packed);

/// One pointwise operator: a formula over tensors and numbers.
struct PointwiseStep {
  const native::Formula* formula;
  ScalarType dtype;  ///< To which the operands are cast.
  std::vector<Value> operands;
};

/// What a pointwise operator would do with these values, whose tensors are on the meta device.
TENON_API PointwiseStep pointwise_step(const native::Operator& row,
                                       const std::vector<Value>& values);

/// Steps that take one pass, as in native::Expression. The inputs come with each call.
struct Chain {
  ScalarType dtype;
  std::vector<native::Expression::Node> nodes;
};

TENON_API void evaluate(const Chain& chain, ArrayRef<Value> inputs, const Tensor& out);

/// A layer norm, or if not `centered` an RMS norm, over the last `length` elements.
struct Norm {
  bool centered;
  int64_t length;
  double eps;
  Tensor weight, bias;
};

/// The `eps` of an RMS norm that was given none.
TENON_API double usual_rms_eps(ScalarType dtype);

/// Of `input`. `out` is contiguous.
TENON_API void normalize(const Norm& norm, const Tensor& input, const Tensor& out);
/// Of a chain's value, which also goes to `kept` if that is defined. Both are contiguous.
TENON_API void normalize(const Norm& norm, const Chain& chain, ArrayRef<Value> inputs,
                         const Tensor& kept, const Tensor& out);

/// The names of the back ends that `device` tries first.
TENON_API const char* convolution_backend(const ConvolutionLayer& layer, const Tensor& weight,
                                          Device device);
TENON_API const char* product_backend(ScalarType dtype, Device device);
TENON_API const char* attention_backend(const Tensor& query, const Tensor& key, Device device);

/// Whether this thread is recording a cuda::Graph on `device`.
TENON_API bool is_capturing(Device device);

}  // namespace tenon::detail
