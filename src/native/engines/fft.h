// The engine for discrete Fourier transforms.
#pragma once

#include "core/problems/fft.h"

namespace tenon::native {

/// Runs a transform of any length in O(n log n).
void transform_cpu(const Fft& fft);
/// In a build without cuFFT, this throws.
void transform_cuda(const Fft& fft);
std::pair<std::string, std::string> cufft_version_and_path();

/// Runs a transform through `back_end(input, out, rank, is_inverse)`, which takes the last `rank`
/// dimensions of contiguous, aligned tensors. It does not scale, and may destroy the input of a
/// real result.
void transform_by_last_dims(const Fft& fft, int64_t most_dims,
                            void (*back_end)(const Tensor&, const Tensor&, int64_t, bool));

/// Describes the transforms of the lines along one dimension, in the terms of Fft.
struct FftLines {
  Tensor input, out;  ///< Complex tensors may be the same.
  int64_t dim, length;
  bool is_inverse;
  double scale = 1;
  Tensor factors = {};  ///< A complex input is multiplied by these first. They broadcast to it.
};

/// The direct kernel takes lengths whose prime factors are at most this large.
inline constexpr int64_t kLargestRadix = 97;

/// Runs the direct kernel, in which each lane of a vector takes a line. `roots` holds the powers of
/// exp(-2 pi i / length).
void transform_lines_cpu(const FftLines& lines, const Tensor& roots);

}  // namespace tenon::native
