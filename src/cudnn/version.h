// All that Tenon knows about cuDNN's releases, and about the GPUs on which parts of it fail.
#pragma once

#include <cstdint>
#include <string>

#include "core/problems/conv_geometry.h"

namespace tenon::cudnn {

/// Returns the loaded library's release as a number, such as 91900.
size_t loaded_release();
/// Returns the same as text, such as "9.19.0".
std::string loaded_version();

/// Throws if the loaded library does not fit the headers, or lacks a sub-library that it loads
/// lazily.
void check_loaded_library(size_t release = loaded_release());

struct AttentionCase {
  int architecture;
  bool backward, dropout;
  int64_t head_size, keys;
};

/// Whether a release, such as 91900, computes a case correctly. It may accept other cases too, and
/// get them wrong.
bool has_attention(const AttentionCase& wanted, size_t release = loaded_release());

/// Whether a release computes every pass of a convolution correctly.
bool has_convolution(const ConvGeometry& geometry, size_t release = loaded_release());

/// Whether the persistent RNN kernels can be trusted on a GPU.
bool has_persistent_rnn(int architecture, int multiprocessors);

/// Whether cuDNN can plan for a GPU that is only described.
bool has_described_devices();

}  // namespace tenon::cudnn
