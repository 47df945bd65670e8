// The order in which pointwise work visits its operands.
#pragma once

#include "core/tensor_impl.h"

namespace tenon::native {

/// Lists dimensions from the fastest to the slowest. Those of size 1 are dropped, and neighbours
/// that every operand walks evenly are merged, so dense operands have one dimension.
class Loop {
 public:
  /// Follows the layout of the first operand, which is the output and is not empty. A null operand
  /// is a number, whose strides are 0.
  explicit Loop(ArrayRef<const Tensor*> operands);
  /// Runs over the dimensions `dims` of `shape`, in that order. The operands broadcast to `shape`.
  Loop(ArrayRef<const Tensor*> operands, IntArrayRef shape, IntArrayRef dims);

  /// Describes evenly spaced elements of an operand, and their places in a block of the loop.
  struct Run {
    int64_t offset, stride;
    int64_t place, spacing;
    int64_t count;
  };

  /// Calls `work(run)` for runs that together cover `total` elements from the `first` on.
  template <class Work>
  void for_each_run(int operand, int64_t first, int64_t total, Work work) const;

  int rank() const { return static_cast<int>(sizes_.size()); }
  int64_t numel() const { return numel_; }
  int64_t size(int dim) const { return sizes_[dim]; }
  /// Returns a stride in elements.
  int64_t stride(int operand, int dim) const { return strides_[dim * operands_ + operand]; }

  /// Returns the offset of the element that is visited `index`th.
  int64_t offset(int operand, int64_t index) const;
  /// Returns one more than the largest offset of any operand. An input's strides may be negative.
  int64_t reach() const;
  /// Returns the dimension beyond the first along which an operand is dense, or 0.
  int transposed_dim(int operand) const;

 private:
  void add_dims(ArrayRef<const Tensor*> operands, IntArrayRef shape, IntArrayRef dims);
  void add_dim(int64_t size, ArrayRef<int64_t> strides);

  int operands_;
  int64_t numel_;
  Shape sizes_;
  SmallVector<int64_t, 32> strides_;
};

template <class Work>
void Loop::for_each_run(int operand, int64_t first, int64_t total, Work work) const {
  // A line spans the leading dimensions that this operand walks evenly, whatever the others do.
  const int64_t step = stride(operand, 0);
  int64_t length = size(0);
  int next = 1;
  while (next < rank() && stride(operand, next) == length * step) length *= size(next++);
  if (next == rank()) return work(Run{first * step, step, 0, 1, total});

  constexpr int64_t kShortLine = 12;  // Shorter lines are taken a column at a time.
  const int64_t pitch = stride(operand, next);
  for (int64_t done = 0; done < total;) {
    const int64_t index = first + done, start = offset(operand, index), column = index % length;
    if (column > 0 || total - done < 2 * length) {
      const int64_t count = std::min(total - done, length - column);
      work(Run{start, step, done, 1, count});
      done += count;
      continue;
    }
    const int64_t lines =
        std::min((total - done) / length, size(next) - index / length % size(next));
    if (length < std::min(kShortLine, lines)) {
      for (int64_t i = 0; i < length; ++i)
        work(Run{start + i * step, pitch, done + i, length, lines});
    } else {
      for (int64_t i = 0; i < lines; ++i)
        work(Run{start + i * pitch, step, done + i * length, 1, length});
    }
    done += lines * length;
  }
}

}  // namespace tenon::native
