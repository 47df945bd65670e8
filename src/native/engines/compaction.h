// Stream compaction: finding the true elements of a bool tensor, and moving the values under them.
#pragma once

#include <tenon/tensor.h>

namespace tenon::native {

// The results of these two have a size that the flags decide, so they wait for a GPU.

/// Returns the coordinates of the true flags, in order, as [dimensions, count].
Tensor true_coordinates(const Tensor& flags);
/// Returns the values whose flags are true, in order. The two tensors have the same sizes.
Tensor compress(const Tensor& values, const Tensor& flags);

/// Writes as many of the true flags' coordinates as fit to `out`, a contiguous [dimensions, size].
void write_true_coordinates(const Tensor& flags, const Tensor& out);

/// Writes the first elements of `source` to where the flags are true in `out`, which is contiguous
/// and has their sizes. If `source` has too few, it throws `message` as require() does.
void expand(const Tensor& source, const Tensor& flags, const Tensor& out, const char* name,
            const char* message);

// These are the back ends. Their tensors are contiguous and have dimensions, and the flags are not
// empty.
Tensor true_coordinates_cpu(const Tensor& flags);
Tensor true_coordinates_cuda(const Tensor& flags);
void write_true_coordinates_cuda(const Tensor& flags, const Tensor& out);
Tensor compress_cuda(const Tensor& values, const Tensor& flags);
void expand_cuda(const Tensor& source, const Tensor& flags, const Tensor& out, const char* name,
                 const char* message);

}  // namespace tenon::native
