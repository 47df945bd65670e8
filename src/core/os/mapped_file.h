// Mapping a part of a file into memory.
#pragma once

#include <tenon/tensor.h>

#include <cstdio>

namespace tenon::detail {

/// Returns uint8 elements that view a file from `offset` on. Writes to them stay private. If `file`
/// is null they are zeros, which take no memory until they are written.
TENON_API Tensor map_file(std::FILE* file, int64_t offset, int64_t bytes);

}  // namespace tenon::detail
