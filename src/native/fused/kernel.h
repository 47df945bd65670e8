// The one interface between the operators and the program library: fused kernels, which run
// several operators in one call to a back end.
#pragma once

#include <tenon/call.h>

#include <memory>

#include "core/backend.h"
#include "core/problems/gemm.h"
#include "core/problems/quantized_weight.h"
#include "core/small_vector.h"
#include "native/dispatch/operator_table.h"

namespace tenon::detail::fused {

/// A kernel may be run by many threads at once.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// Fills `results`, which have the right sizes, strides and dtypes, and share no memory with the
  /// inputs.
  virtual void run(ArrayRef<Value> inputs, TensorList results) const = 0;

  /// Returns the sizes of a result for these inputs, which may be meta tensors.
  virtual Shape result_sizes(ArrayRef<Value> inputs, size_t result) const = 0;

  /// Returns one of the names that RegionInfo::kind lists.
  virtual const char* kind() const = 0;
  /// Returns the back end that does the work unless a vendor's library takes it, which
  /// trace_backend() shows.
  virtual Backend own_backend(Device) const { return Backend::kNative; }
  /// Returns as text the settings that the shapes of the inputs and results do not show.
  virtual std::string settings() const { return {}; }
};

using KernelPtr = std::shared_ptr<const Kernel>;

/// Holds the last arguments of a `convolution` that is not transposed.
struct ConvolutionSettings {
  std::vector<int64_t> stride, padding, dilation;
  int64_t groups;
};

/// Computes activation(convolution(input, weight) + bias + residual), from inputs in that order.
/// The last two may be None. `packed` belongs to a constant weight, and is null for any other.
TENON_API KernelPtr convolution(ConvolutionSettings settings, Activation activation,
                                std::shared_ptr<PackedWeight> packed);

/// Copies a 2-d convolution's weight into the layout that makes its result channels-last, and that
/// `device` reads without rearranging it.
TENON_API Tensor channels_last_weight(const ConvolutionSettings& settings, const Tensor& weight,
                                      Device device);

/// Describes a layer norm, or if not `centered` an RMS norm, over the last `length` elements.
struct NormSettings {
  bool centered;
  int64_t length;
  std::optional<double> eps;  ///< An RMS norm has a default.
  Tensor weight, bias;
};

struct GemmSettings {
  bool transposes_matrix;
  std::shared_ptr<PackedWeight> packed;  ///< It is as for convolution().
  Activation activation = Activation::kNone;
  /// The sum has twice the result's columns, and its activated first half multiplies its second.
  bool gated = false;
  std::optional<NormSettings> norm = std::nullopt;  ///< The input first passes this RMS norm.
  std::shared_ptr<const QuantizedWeight> quantized =
      nullptr;  ///< If it is set, the matrix is None.
};

/// A GEMM with a norm or a gate is one kernel only up to this many rows.
inline constexpr int64_t kFewRows = 16;

/// Computes activation(input * matrix + bias + residual) into a contiguous result, with the leading
/// dimensions of the input as the GEMM's rows. A fifth input holds sizes to reshape it to, or None.
TENON_API KernelPtr gemm(GemmSettings settings);

/// Summarises each row of a mask [B, H, L, S] as int32 [B, H, L, 3], so that attention can skip
/// keys.
TENON_API KernelPtr mask_extents();

/// Takes 4-d queries, keys and values, a mask and its extents. The last two may be None. cuDNN
/// compiles for each shape, so it is left out unless `shape_repeats`.
TENON_API KernelPtr attention(bool causal, std::optional<double> scale, bool shape_repeats);

struct HeadSettings {
  struct Part {
    std::optional<NormSettings>
        norm;  ///< Each head first passes this RMS norm, which has a weight.
    bool rotates;
  };

  std::vector<Part> parts;
  bool positions_wrap;  ///< Negative positions count from the end.
};

/// Applies the rotary embedding to queries and keys, and writes keys and values into their caches.
/// The inputs are the cosines, the sines and the positions, and then a source and a cache for each
/// of up to three parts. A part whose cache is None has a result instead.
TENON_API KernelPtr place_heads(HeadSettings settings);

/// One pointwise operator as a formula over tensors and numbers.
struct PointwiseStep {
  const native::Formula* formula;
  ScalarType dtype;  ///< The operands are cast to this.
  std::vector<Value> operands;
};

/// Returns what a pointwise operator does with arguments that it accepts.
TENON_API PointwiseStep lower_pointwise(const native::Operator& row,
                                        const std::vector<Value>& arguments);

/// Returns what cast_into() does to `input` before it rounds. The formula is null if that is
/// nothing.
TENON_API PointwiseStep lower_cast(const Tensor& input, ScalarType dtype);

/// Copies between floating dtypes. Masks hold the lowest finite value of their dtype, or a fraction
/// of it, and must stay finite or a row that they hide whole would give NaN. Such values therefore
/// become the lowest, or the largest, of the new dtype. All others round as usual.
TENON_API void cast_into(const Tensor& out, const Tensor& input);

/// Pointwise steps that take one pass over memory. The value is that of the last step, or with no
/// step that of the one input.
struct Chain {
  static constexpr size_t kMaxInputs = 16, kMaxSteps = 16, kMaxOperands = 6;

  struct Step {
    const native::Formula* formula;
    /// The inputs count from 0, and the earlier steps from kMaxInputs.
    std::array<uint8_t, kMaxOperands> operands;
  };

  ScalarType dtype;  ///< The inputs are cast to this. Steps do not round their results to it.
  std::vector<Step> steps;
};

TENON_API KernelPtr pointwise(Chain chain);

/// Computes `size` indices of a result, from the next `input_count` of the kernel's inputs.
struct Piece {
  Chain chain;
  size_t input_count;
  int64_t size;
};

/// Runs a chain that reads a `cat` without making it, one piece at a time. `dim` is negative, and
/// an input that spans the whole result there is narrowed to each piece.
TENON_API KernelPtr piecewise(int64_t dim, std::vector<Piece> pieces);

/// Joins its inputs as `cat` does. As a region, the result has its place in a memory plan.
TENON_API KernelPtr concatenation(int64_t dim);

/// Normalises the value of `source`, or without one the only input. A second result, if there is
/// one, receives the value of `source`. The results are contiguous.
TENON_API KernelPtr norm(NormSettings settings, std::optional<Chain> source);

/// Passes the first input through an RMS norm, and adds the second. The result is contiguous.
TENON_API KernelPtr norm_and_sum(NormSettings settings);

/// Compiles the GPU kernels of `work` side by side, without running any. It must be fit to capture.
TENON_API void rehearse(FunctionRef<void()> work);

/// Whether `_grouped_mm` of operands like these is expected to read its groups on the current GPU.
TENON_API bool reads_groups_on_gpu(const Tensor& rows, const Tensor& matrices);

/// Whether this thread is capturing a cuda::Graph on `device`.
TENON_API bool is_capturing(Device device);

}  // namespace tenon::detail::fused

namespace tenon {
namespace fused = detail::fused;
}
