// The engine behind every operator that reads or writes at indices.
#pragma once

#include <tenon/tensor.h>

#include "core/function_ref.h"
#include "native/portable/indexed.h"

namespace tenon::native {

using kernel::Combine;

class Each;

/// Pairs each element of `dense` with the one of `table` at the same position, moved on by
/// `stride` times the element of `index` at that position.
struct Indexing {
  const char* name;  ///< This is the operator's, for errors that a GPU reports later.
  Tensor dense;
  Tensor table;  ///< It has the sizes and the dtype of `dense`.
  Tensor index;  ///< It is int32 or int64, and broadcasts to those sizes.
  int64_t size, stride;
  bool wraps = false;
  bool is_checked = false;  ///< The caller has called check_index_range().
  /// A gather on a GPU may index one more dimension, by a tensor with the strides of `index`.
  struct Second {
    Tensor index;
    int64_t size, stride;
  } second = {};
};

/// Indexes dimension `dim` of `table`, which elsewhere is at least as large as `dense`.
Indexing along(const char* name, const Tensor& dense, const Tensor& table, int64_t dim,
               const Tensor& index, bool wraps = false);

/// Describes indices for a kernel of `each`, after check_index_range().
kernel::Indices describe_indices(Each& each, const char* name, const Tensor& index, int64_t size,
                                 int64_t stride, bool wraps);

// An index out of range throws: on the CPU before anything is written, and on a GPU at the next
// wait, its element having been read as zero or skipped.
void gather_indexed(const Indexing& indexing);
/// Unless it assigns, the dtype is a compute dtype: see update_widened().
void scatter_indexed(const Indexing& indexing, Combine combine);

/// Scatters along the last dimension into `out`, which starts from zeros, and rounds each result
/// once. `index` has the sizes of `values`. It only assigns or adds.
void scatter_into_zeros(const char* name, const Tensor& values, const Tensor& index,
                        Combine combine, const Tensor& out);

/// Adds the offsets that contiguous `index` names to `sums`, or with `first` stores them.
void add_offsets(const char* name, const Tensor& index, int64_t size, int64_t stride,
                 const Tensor& sums, bool first);

/// Calls `update(target, source)` on the two in their compute dtype, so that the result rounds
/// once. To assign, they stay as they are.
void update_widened(const Tensor& target, const Tensor& source, Combine combine,
                    FunctionRef<void(const Tensor&, const Tensor&)> update);

/// Does the work of scatter_into_zeros() in shared memory. Returns false, having written nothing,
/// if the layout or the sizes do not suit that.
bool try_scatter_in_tiles_cuda(const Tensor& values, const Tensor& index,
                               const kernel::Indices& indices, Combine combine, const Tensor& out);

// These are the CPU's kernels. Their indices are int64, and for the first two in range.
void gather_cpu(const Indexing& indexing);
void scatter_cpu(const Indexing& indexing, Combine combine);
/// Whether all the elements of a dense tensor lie in [least, most].
bool are_within_cpu(const Tensor& indices, int64_t least, int64_t most);

void check_index_dtype(const char* name, const Tensor& index);

/// Throws if the indices are on the CPU and out of range, or if `size` is 0 and there are any.
void check_index_range(const Tensor& index, int64_t size, bool wraps);

}  // namespace tenon::native
