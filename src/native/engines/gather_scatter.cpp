#include "native/engines/gather_scatter.h"

#include <tenon/context.h>
#include <tenon/functions.h>

#include <utility>

#include "core/varying_sizes.h"
#include "native/dispatch/entry.h"
#include "native/engines/assertions.h"
#include "native/engines/complex_views.h"
#include "native/engines/each.h"
#include "native/engines/loop.h"

namespace tenon::native {
namespace {

using kernel::Indexed;

constexpr const char* kOutOfRange = "expected indices within a dimension of size {}, got {}";

Indexed describe(Each& each, const Indexing& in) {
  const Loop loop({&in.dense, &in.table, &in.index});
  TENON_CHECK(loop.rank() <= kernel::kMaxIndexedRank,
              "expected at most {} dimensions that cannot be merged, got {}",
              kernel::kMaxIndexedRank, loop.rank());
  Indexed work{.dense = each.address(in.dense),
               .table = each.address(in.table),
               .indices = {describe_indices(each, in.name, in.index, in.size, in.stride, in.wraps)},
               .count = loop.numel(),
               .rank = loop.rank(),
               .sizes = {},
               .strides = {}};
  const auto& [index, size, stride] = in.second;
  if (index.defined())
    work.indices[1] = describe_indices(each, in.name, index, size, stride, in.wraps);
  for (int dim = 0; dim < loop.rank(); ++dim) {
    work.sizes[dim] = kernel::Divider::by(loop.size(dim));
    for (int operand = 0; operand < 3; ++operand)
      work.strides[dim][operand] = loop.stride(operand, dim);
  }
  each.cover(loop.reach() + in.size * in.stride + size * stride);
  return work;
}

// Where one index moves a dense run, regroups it into larger elements. Returns their bytes.
int64_t regroup(Indexed& work, int64_t itemsize) {
  const int64_t* fastest = work.strides[0];
  if (fastest[Indexed::kDense] != 1 || fastest[Indexed::kTable] != 1 ||
      fastest[Indexed::kIndex] != 0)
    return itemsize;
  int64_t multiple = work.sizes[0].divisor | work.indices[0].stride | work.indices[1].stride |
                     (alignment_of(work.dense, 16) | alignment_of(work.table, 16)) / itemsize;
  for (int dim = 1; dim < work.rank; ++dim)
    multiple |= work.strides[dim][Indexed::kDense] | work.strides[dim][Indexed::kTable];
  const int64_t factor = multiple & -multiple;
  work.sizes[0] = kernel::Divider::by(work.sizes[0].divisor / factor);
  work.count /= factor;
  for (kernel::Indices& indices : work.indices) indices.stride /= factor;
  for (int dim = 1; dim < work.rank; ++dim) {
    work.strides[dim][Indexed::kDense] /= factor;
    work.strides[dim][Indexed::kTable] /= factor;
  }
  return itemsize * factor;
}

template <class Kernel>
void launch(const Each& each, const Kernel& work, int width, Combine combine) {
  // Small problems share one kernel for all ranks.
  const bool is_specialised = work.rank <= 3 && work.count >= 1 << 14 && !detail::sizes_vary();
  each.run_on_gpu(work, {round_up(ceil_div(work.count, Indexed::kBatch), kernel::kEachThreads)},
                  {.width = width,
                   .rank = is_specialised ? static_cast<int>(work.rank) : 0,
                   .lists = work.indices[1].data != nullptr ? 2 : 1,
                   .combine = combine});
}

template <class Kernel>
void move_elements(const Indexing& indexing) {
  Each each(indexing.dense);
  Kernel work{describe(each, indexing)};
  const int64_t bytes = regroup(work, indexing.dense.element_size());
  each.set_dtype(bits_dtype(std::min<int64_t>(bytes, 8)));  // 16 bytes move as a pair of int64.
  launch(each, work, bytes == 16 ? 2 : 1, kernel::kAssign);
}

// Returns the indices as int64, without the repeats of an expanded dimension.
Tensor distinct_indices(const Tensor& index) {
  Shape sizes(index.sizes());
  for (int64_t dim = 0; dim < index.dim(); ++dim) {
    if (index.stride(dim) == 0) sizes[dim] = std::min<int64_t>(sizes[dim], 1);
  }
  return make_view(index, sizes, index.strides()).to(kLong);
}

Indexing checked_for_cpu(Indexing indexing) {
  indexing.index = distinct_indices(indexing.index);
  if (!indexing.is_checked) check_index_range(indexing.index, indexing.size, indexing.wraps);
  return indexing;
}

void note_atomic_updates(const Tensor& values, Combine combine) {
  if (values.is_floating_point() && (combine == kernel::kAdd || combine == kernel::kMultiply))
    note_nondeterministic("on CUDA the values at one index are combined by atomic operations");
}

bool is_idle(const Indexing& indexing) {
  if (indexing.dense.numel() == 0) check_index_range(indexing.index, indexing.size, indexing.wraps);
  return indexing.dense.numel() == 0 || indexing.dense.is_meta();
}

// Returns int64 zeros that can stand in the table's place.
Tensor blank_table(const Indexing& indexing) {
  const Tensor& table = indexing.table;
  const int64_t reach =
      storage_bytes(table.sizes(), table.strides(), 0, 1) + indexing.size * indexing.stride;
  return table.new_zeros({reach}, kLong).as_strided(table.sizes(), table.strides());
}

// Gives all the elements that go to one entry the value of the last, so their order cannot matter.
Indexing with_last_values(const Indexing& indexing) {
  const Tensor& table = indexing.table;
  Indexing ranks = indexing;
  ranks.dense = tenon::arange(table.numel(), table.options().dtype(kLong)).view(table.sizes());
  ranks.table = blank_table(indexing);
  scatter_indexed(ranks, kernel::kMaximum);
  gather_indexed(ranks);
  Indexing agreed = indexing;
  agreed.dense = indexing.dense.take(ranks.dense);
  return agreed;
}

// Both parts of a complex number follow one index.
Indexing over_pairs(Indexing indexing) {
  indexing.dense = pairs_of(indexing.dense);
  indexing.table = pairs_of(indexing.table);
  indexing.index = indexing.index.unsqueeze(-1);
  indexing.stride *= 2;
  indexing.second.stride *= 2;
  return indexing;
}

// The parts of a product depend on each other, so the factors of one entry take turns. Each round
// takes the last one that is left for every entry.
void multiply_complex(const Indexing& indexing) {
  const Tensor& table = indexing.table;
  Indexing ranks = indexing, entries = indexing;
  entries.dense = indexing.dense.new_empty(table.sizes());
  Tensor left =
      tenon::arange(1, table.numel() + 1, table.options().dtype(kLong)).view(table.sizes());
  while (left.any().item<bool>()) {
    ranks.dense = left.clone();
    ranks.table = blank_table(indexing);
    scatter_indexed(ranks, kernel::kMaximum);
    gather_indexed(ranks);
    gather_indexed(entries);
    const Tensor factors = indexing.dense.take(ranks.dense.sub(1));
    entries.dense.copy_(tenon::where(ranks.dense.gt(0), entries.dense.mul(factors), entries.dense));
    scatter_indexed(entries, kernel::kAssign);
    left.masked_fill_(left.eq(ranks.dense), 0);
  }
}

}  // namespace

kernel::Indices describe_indices(Each& each, const char* name, const Tensor& index, int64_t size,
                                 int64_t stride, bool wraps) {
  check_index_range(index, size, wraps);
  return {each.address(index),         size,  stride,
          index.scalar_type() == kInt, wraps, fault_reporter(index.device(), name, kOutOfRange)};
}

Indexing along(const char* name, const Tensor& dense, const Tensor& table, int64_t dim,
               const Tensor& index, bool wraps) {
  const Tensor space = with_a_dim(dense);
  const Tensor whole = with_a_dim(table);
  Shape strides(whole.strides());
  const int64_t stride = std::exchange(strides[wrap_dim(dim, whole.dim())], 0);
  return {name,   space, make_view(whole, space.sizes(), strides), index, whole.size(dim),
          stride, wraps};
}

void gather_indexed(const Indexing& indexing) {
  if (is_idle(indexing)) return;
  if (const Tensor& dense = indexing.dense; dense.is_complex()) {
    gather_indexed(over_pairs(indexing));
    if (dense.is_conj() != indexing.table.is_conj()) part_of(dense, 1).neg_();
    return;
  }
  if (indexing.dense.is_cpu()) return gather_cpu(checked_for_cpu(indexing));
  move_elements<kernel::Gather>(indexing);
}

void scatter_indexed(const Indexing& indexing, Combine combine) {
  if (is_idle(indexing)) return;
  if (indexing.dense.is_complex()) {
    if (combine == kernel::kMultiply) return multiply_complex(indexing);
    TENON_ASSERT(combine == kernel::kAssign || combine == kernel::kAdd);
    Indexing alike = indexing;
    alike.dense = conjugated_like(indexing.dense, indexing.table);
    return scatter_indexed(over_pairs(alike), combine);
  }
  if (indexing.dense.is_cpu()) return scatter_cpu(checked_for_cpu(indexing), combine);
  if (combine == kernel::kAssign) {
    const bool may_race = globalContext().deterministicAlgorithms();
    return move_elements<kernel::Scatter>(may_race ? with_last_values(indexing) : indexing);
  }
  note_atomic_updates(indexing.dense, combine);
  Each each(indexing.dense);
  const kernel::Scatter work{describe(each, indexing)};
  kernel::Scatter vectors = work;
  const bool adds_floats = combine == kernel::kAdd && indexing.dense.scalar_type() == kFloat;
  if (adds_floats && regroup(vectors, sizeof(float)) == kernel::kVectorBytes)
    return launch(each, vectors, 4, combine);
  launch(each, work, 1, combine);
}

void scatter_into_zeros(const char* name, const Tensor& values, const Tensor& index,
                        Combine combine, const Tensor& out) {
  const bool must_agree = combine == kernel::kAssign && globalContext().deterministicAlgorithms();
  if (out.is_cuda() && values.numel() > 0 && !must_agree) {
    note_atomic_updates(values, combine);
    Each each(out);
    if (try_scatter_in_tiles_cuda(
            values, index, describe_indices(each, name, index, out.size(-1), 1, /*wraps=*/false),
            combine, out))
      return;
  }
  check_index_range(index, out.size(-1), /*wraps=*/false);
  const Tensor source = combine == kernel::kAssign ? values : widened(values);
  const Tensor table = source.scalar_type() == out.scalar_type()
                           ? out.zero_()
                           : tenon::zeros_like(out, source.scalar_type());
  Indexing indexing = along(name, source, table, -1, index);
  indexing.is_checked = true;
  scatter_indexed(indexing, combine);
  out.copy_(table);
}

void add_offsets(const char* name, const Tensor& index, int64_t size, int64_t stride,
                 const Tensor& sums, bool first) {
  Each each(sums);
  each.cover(size * stride);
  each.run(kernel::AddOffsets{describe_indices(each, name, index, size, stride, /*wraps=*/true),
                              each.address(sums), first},
           {sums.numel()});
}

void update_widened(const Tensor& target, const Tensor& source, Combine combine,
                    FunctionRef<void(const Tensor&, const Tensor&)> update) {
  if (combine == kernel::kAssign) return update(target, source);
  const Tensor wide = widened(target);
  update(wide, widened(source));
  target.copy_(wide);
}

void check_index_dtype(const char* name, const Tensor& index) {
  check_dtype(name, index, dtype_set(kInt, kLong));
}

void check_index_range(const Tensor& index, int64_t size, bool wraps) {
  if (index.numel() == 0) return;
  TENON_CHECK(size > 0, "expected no indices into a dimension of size 0, got shape {}",
              index.sizes());
  if (!index.is_cpu()) return;
  const Tensor distinct = distinct_indices(index);
  if (are_within_cpu(distinct.is_non_overlapping_and_dense() ? distinct : distinct.contiguous(),
                     wraps ? -size : 0, size - 1))
    return;
  for (const int64_t extreme : {index.min().item<int64_t>(), index.max().item<int64_t>()}) {
    TENON_CHECK(extreme < size && extreme >= (wraps ? -size : 0), kOutOfRange, size, extreme);
  }
}

}  // namespace tenon::native
