// Mapping a part of a file into memory.
#pragma once

#include <tenon/tensor.h>

#include <cstdio>

namespace tenon::detail {

/// Fewer bytes of zeros are not worth a mapping of their own.
inline constexpr int64_t kLeastMappedZeros = 1 << 20;

/// Returns uint8 elements that view a file from `offset` on. Writes to them stay private. If `file`
/// is null they are zeros, which take no memory until they are written.
TENON_API Tensor map_file(std::FILE* file, int64_t offset, int64_t bytes);

}  // namespace tenon::detail
