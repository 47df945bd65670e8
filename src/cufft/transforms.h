// Fourier transforms through cuFFT, which loads at its first use.
#pragma once

#include <tenon/tensor.h>

#include <string>

namespace tenon::cufft {

/// cuFFT transforms at most this many dimensions at once.
inline constexpr int64_t kMostDims = 3;

/// Transforms the last `rank` dimensions, without scaling, on the current stream. The tensors are
/// contiguous and aligned to complex numbers. A transform to real numbers destroys its input.
void transform(const Tensor& input, const Tensor& out, int64_t rank, bool is_inverse);

/// Both are empty if the library cannot be loaded.
std::pair<std::string, std::string> version_and_path();

}  // namespace tenon::cufft
