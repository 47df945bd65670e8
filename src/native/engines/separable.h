// Separable filters over images on the CPU: resizing, padding and pooling, and their gradients. A
// table for each dimension says what each position reads, and the kernels then work on whole rows.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/function_ref.h"
#include "core/tensor_impl.h"

namespace tenon::native {

/// Holds a sparse matrix from the positions along one dimension of the input to those of the
/// output. A tap is one input position that an output reads.
struct AxisFilter {
  int64_t inputs = 0;
  std::vector<int32_t> starts = {0};  ///< Output i has the taps from starts[i] to starts[i + 1].
  std::vector<int32_t> sources = {};
  std::vector<float> weights = {};
  std::vector<float> divisors =
      {};  ///< If these are given, each output's sum is divided by its own.

  int64_t outputs() const { return std::ssize(starts) - 1; }
  int taps(int64_t output) const { return starts[output + 1] - starts[output]; }

  void add_tap(int64_t source, float weight = 1) {
    sources.push_back(static_cast<int32_t>(source));
    weights.push_back(weight);
  }
  void end_output() { starts.push_back(static_cast<int32_t>(sources.size())); }

  /// Returns the filter that computes this one's gradient. It has no taps of weight 0.
  AxisFilter transposed() const;
};

/// Holds the filters along D, H and W of an image [N, C, ...] or [C, ...].
struct ImageFilter {
  int64_t spatial;
  std::array<AxisFilter, 3> axes;

  ImageFilter transposed() const;
};

/// Adds the taps of one output position. `dim` is 0 for D, 1 for H and 2 for W.
using AddTaps = FunctionRef<void(int dim, int64_t position, AxisFilter& filter)>;

/// Tabulates a filter between two images with `spatial` last dimensions. It returns nothing unless
/// they are on the CPU, are not empty, and have tables of a moderate size.
std::optional<ImageFilter> tabulate(const Tensor& input, const Tensor& out, int64_t spatial,
                                    AddTaps add_taps);

/// Views an image with `spatial` last dimensions, with or without a batch, as [N, C, D, H, W].
Tensor as_volumes(const Tensor& image, int64_t spatial);

/// Whether the filters that compute, which do so in float32, suit a tensor's dtype.
inline bool computes_in_float32(const Tensor& tensor) {
  return compute_dtype(tensor.scalar_type()) == kFloat;
}

// In these three, `out` is contiguous or channels-last, and `indices` has its strides.

/// Writes the weighted sum of each output's taps.
void apply_filter(const ImageFilter& filter, const Tensor& input, const Tensor& out);
/// Copies each output's one tap, bit for bit, in any dtype.
void copy_through_filter(const ImageFilter& filter, const Tensor& input, const Tensor& out);
/// Writes the maximum of each output's taps and, if `indices` is defined, its index within the
/// channel. The first maximum wins, but a NaN beats all before it. Returns false, having written
/// nothing, for a filter that is empty somewhere or does not suit vectors.
bool try_max_filter(const ImageFilter& filter, const Tensor& input, const Tensor& out,
                    const Tensor& indices);

/// Describes dense images as [planes, D, H, W, channels] for the kernels. In the contiguous format
/// each channel is a plane, so `channels` is 1.
struct FilterWork {
  const ImageFilter& filter;
  const void* input;
  void* out;
  int64_t* indices;
  int64_t planes, channels;
  int64_t itemsize;

  int64_t input_width() const { return filter.axes[2].inputs * channels; }
  int64_t out_width() const { return filter.axes[2].outputs() * channels; }
  int64_t input_rows() const { return filter.axes[0].inputs * filter.axes[1].inputs; }
  int64_t out_rows() const { return filter.axes[0].outputs() * filter.axes[1].outputs(); }
};

void sum_taps_cpu(const FilterWork& work);
void copy_taps_cpu(const FilterWork& work);
void max_taps_cpu(const FilterWork& work);

}  // namespace tenon::native
