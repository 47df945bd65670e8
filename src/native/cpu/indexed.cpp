// Gather and scatter on the CPU. Where one index serves a whole run, the run moves in vectors.
#include <tenon/context.h>

#include <atomic>
#include <utility>

#include "core/parallel.h"
#include "native/engines/each.h"
#include "native/engines/gather_scatter.h"
#include "native/engines/loop.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/indexed.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

enum Operand { kDense, kTable, kIndex };

// Describes a part of the work as a box of the loop's dimensions. Dimension 0 is the fastest.
struct Box {
  Box(const Indexing& indexing, const Loop& loop)
      : loop(loop),
        dense(indexing.dense.data_ptr()),
        table(indexing.table.data_ptr()),
        index(indexing.index.data_ptr<int64_t>()),
        size(indexing.size),
        stride(indexing.stride),
        end_entry(size) {
    for (int dim = 0; dim < loop.rank(); ++dim) sizes.push_back(loop.size(dim));
  }

  Box sliced(int dim, int64_t begin, int64_t end) const {
    Box part = *this;
    part.sizes[dim] = end - begin;
    for (const int operand : {kDense, kTable, kIndex})
      part.starts[operand] += begin * loop.stride(operand, dim);
    return part;
  }

  const Loop& loop;
  void *dense, *table;
  const int64_t* index;
  int64_t size, stride;
  Shape sizes;
  int64_t starts[3] = {};
  int64_t first_entry = 0, end_entry;  // Runs whose index lies outside this range are skipped.
};

// Calls `move(dense_element, table_entry)` for a line of the box that starts at these offsets.
template <class T, class Move>
HWY_INLINE void move_line(const Box& box, const int64_t (&at)[3], Move move) {
  const int64_t count = box.sizes[0], size = box.size, stride = box.stride;
  const int64_t dense_step = box.loop.stride(kDense, 0), table_step = box.loop.stride(kTable, 0);
  const int64_t index_step = box.loop.stride(kIndex, 0);
  T* HWY_RESTRICT dense = static_cast<T*>(box.dense) + at[kDense];
  T* HWY_RESTRICT table = static_cast<T*>(box.table) + at[kTable];
  const int64_t* index = box.index + at[kIndex];
  const auto wrapped = [&](int64_t given) { return given + (given >> 63 & size); };
  if (index_step != 0) {
    for (int64_t i = 0; i < count; ++i)
      move(dense[i * dense_step], table[wrapped(index[i * index_step]) * stride + i * table_step]);
    return;
  }
  const int64_t entry = wrapped(*index);
  if (entry < box.first_entry || entry >= box.end_entry) return;
  table += entry * stride;
  if (table_step == 1 && dense_step == 1) {
    for (int64_t i = 0; i < count; ++i) move(dense[i], table[i]);
  } else if (table_step == 1 && dense_step == 0) {
    for (int64_t i = 0; i < count; ++i) move(*dense, table[i]);
  } else {
    for (int64_t i = 0; i < count; ++i) move(dense[i * dense_step], table[i * table_step]);
  }
}

template <class T, class Move>
void move_box(const Box& box) {
  const int rank = box.loop.rank();
  int64_t at[3] = {box.starts[0], box.starts[1], box.starts[2]};
  Shape position(rank, 0);
  while (true) {
    move_line<T>(box, at, Move());
    int dim = 1;
    for (; dim < rank; ++dim) {
      const int64_t step =
          ++position[dim] < box.sizes[dim] ? 1 : 1 - std::exchange(position[dim], 0);
      for (const int operand : {kDense, kTable, kIndex})
        at[operand] += step * box.loop.stride(operand, dim);
      if (step == 1) break;
    }
    if (dim == rank) return;
  }
}

struct Read {
  template <class T>
  HWY_INLINE void operator()(T& element, T entry) const {
    element = entry;
  }
};

template <Combine kCombine>
struct Update {
  template <class T>
  HWY_INLINE void operator()(T element, T& entry) const {
    entry = kernel::combined<kCombine>(entry, element);
  }
};

using MoveBox = void (*)(const Box&);

template <DtypeSet kDtypes, class Move>
MoveBox mover_for(ScalarType dtype) {
  MoveBox found = nullptr;
  visit_dtype<kDtypes>(dtype, [&]<class T>(T) { found = move_box<T, Move>; });
  return found;
}

MoveBox scatterer(ScalarType dtype, Combine combine) {
  constexpr DtypeSet kComputed = kernel::Scatter::kDtypes;
  switch (combine) {
    case kernel::kAdd: return mover_for<kComputed, Update<kernel::kAdd>>(dtype);
    case kernel::kMultiply: return mover_for<kComputed, Update<kernel::kMultiply>>(dtype);
    case kernel::kMaximum: return mover_for<kComputed, Update<kernel::kMaximum>>(dtype);
    case kernel::kMinimum: return mover_for<kComputed, Update<kernel::kMinimum>>(dtype);
    case kernel::kAssign: break;
  }
  return mover_for<kernel::kBitsDtypes, Update<kernel::kAssign>>(bits_dtype(dtype));
}

// Returns the slowest dimension from `first` on that `may_split` and has a part for each thread, or
// else the largest that may split, or -1.
int dim_to_split(const Loop& loop, int first, FunctionRef<bool(int)> may_split) {
  int best = -1;
  for (int dim = loop.rank() - 1; dim >= first; --dim) {
    if (!may_split(dim)) continue;
    if (loop.size(dim) >= 4 * get_num_threads()) return dim;
    if (best < 0 || loop.size(dim) > loop.size(best)) best = dim;
  }
  return best;
}

void move_in_slices(const Box& box, int dim, MoveBox move) {
  // Slices of the fastest dimension are whole cache lines, so that threads do not share any.
  const int64_t size = box.sizes[dim], unit = dim == 0 ? 16 : 1;
  parallel_for(ceil_div(size, unit), grain_for(2 * unit * (box.loop.numel() / size)),
               [&](int64_t begin, int64_t end) {
                 move(box.sliced(dim, begin * unit, std::min(end * unit, size)));
               });
}

void gather_all(const Indexing& indexing) {
  const Loop loop({&indexing.dense, &indexing.table, &indexing.index});
  move_in_slices(Box(indexing, loop), dim_to_split(loop, 0, [](int) { return true; }),
                 mover_for<kernel::kBitsDtypes, Read>(bits_dtype(indexing.dense.scalar_type())));
}

// Each entry of the table belongs to one thread, which takes its elements in order. So the last of
// equal indices wins, and sums do not depend on the number of threads.
void scatter_all(const Indexing& indexing, Combine combine) {
  const Loop loop({&indexing.dense, &indexing.table, &indexing.index});
  const Box box(indexing, loop);
  const MoveBox move = scatterer(indexing.dense.scalar_type(), combine);
  const bool moves_runs = loop.stride(kIndex, 0) == 0 && loop.rank() > 1;
  const int dim = dim_to_split(loop, moves_runs ? 1 : 0,
                               [&](int each) { return loop.stride(kTable, each) != 0; });
  if (dim >= 0) return move_in_slices(box, dim, move);
  if (!moves_runs || loop.size(0) < 16) return move(box);
  parallel_for(box.size, grain_for(loop.numel() / box.size), [&](int64_t begin, int64_t end) {
    Box part = box;
    part.first_entry = begin;
    part.end_entry = end;
    move(part);
  });
}

// A sign bit comes up exactly where an index is below `least` or above `most`.
bool are_within(const int64_t* indices, int64_t count, int64_t least, int64_t most) {
  int64_t signs = 0;
  for (int64_t i = 0; i < count; ++i) signs |= (indices[i] - least) | (most - indices[i]);
  return signs >= 0;
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(gather_all);
HWY_EXPORT(scatter_all);
HWY_EXPORT(are_within);

void gather_cpu(const Indexing& indexing) { HWY_DYNAMIC_DISPATCH(gather_all)(indexing); }

void scatter_cpu(const Indexing& indexing, Combine combine) {
  HWY_DYNAMIC_DISPATCH(scatter_all)(indexing, combine);
}

bool are_within_cpu(const Tensor& indices, int64_t least, int64_t most) {
  const auto* values = indices.data_ptr<int64_t>();
  std::atomic<bool> holds = true;
  parallel_for(indices.numel(), kGrain, [&](int64_t begin, int64_t end) {
    if (!HWY_DYNAMIC_DISPATCH(are_within)(values + begin, end - begin, least, most)) holds = false;
  });
  return holds;
}

}  // namespace tenon::native
#endif
