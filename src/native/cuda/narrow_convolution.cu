// An implicit GEMM for convolutions whose groups have few input channels. A block keeps its filters
// in shared memory, and takes one tile of output pixels after another.
#include "native/cuda/narrow_convolution.h"
#include "native/cuda/warp_products.cuh"

namespace tenon::kernel {

using Bits = unsigned short;
using Quad = Pack<Bits, 4>;

// Copies `count` channels, or zeros in their place, into shared memory. If they are dense, `count`
// is 0 or at least 4, and the copy is asynchronous.
template <bool kDense>
TENON_INLINE void fetch_quad(Quad* to, const Bits* from, index_t stride, int count) {
  if constexpr (kDense) {
    const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(to));
    asm volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;" ::"r"(address), "l"(from),
                 "r"(count > 0 ? 8 : 0));
  } else {
    Quad quad = {};
    TENON_UNROLL
    for (int i = 0; i < 4; ++i) {
      if (i < count) quad.at[i] = __ldg(from + i * stride);
    }
    *to = quad;
  }
}

// A lane's four terms of an MMA are the channels of one quad, so each fragment is one load. The
// filters are ordered so that a lane's sums in a band are eight adjacent channels.
template <class T, int kBands, bool kDense>
class NarrowBlock {
 public:
  static constexpr int kFragments = 4 * kBands;
  using Sums = float[2][kFragments][4];

  TENON_INLINE NarrowBlock(const NarrowConvolution& problem, Quad* memory)
      : p_(problem),
        filters_(memory),
        patch_(filters_ + p_.steps * kFragments * 32),
        offsets_(reinterpret_cast<int*>(patch_ + p_.patch_quads)),
        group_(blockIdx.y) {
    first_output_ = p_.blocks_per_group.split(group_) * kBands * kNarrowBand;
  }

  TENON_INLINE void load_filters() const {
    const int lane = threadIdx.x % 32, column = lane / 4;
#pragma unroll 4
    for (int i = threadIdx.x / 32; i < p_.steps * kFragments; i += kNarrowThreads / 32) {
      const int term = i / kFragments * 4 + lane % 4, fragment = i % kFragments;
      index_t row = term;
      const int quad = p_.quads.split(row), across = p_.window_columns.split(row);
      const int output = first_output_ + fragment / 4 * kNarrowBand + column / 2 * 8 +
                         fragment % 4 * 2 + column % 2;
      const bool in_window = row < p_.w.size(2), exists = in_window && output < p_.group_outputs;
      const auto* from =
          exists ? p_.w.at<Bits>(group_ * p_.group_outputs + output, 4 * quad, row, across)
                 : p_.w.at<Bits>(0);
      fetch_quad<kDense>(filters_ + i * 32 + lane, from, p_.w.stride(1),
                         exists ? p_.w.size(1) - 4 * quad : 0);
      if (fragment == 0 && column == 0)
        offsets_[term] =
            in_window ? place(row * p_.dilation[0], across * p_.dilation[1]) + quad : -1;
    }
  }

  TENON_INLINE void load_patch(index_t image, index_t top, index_t left) const {
#pragma unroll 4
    for (int i = threadIdx.x; i < p_.patch_quads; i += kNarrowThreads) {
      index_t row = i;
      const int quad = p_.quads.split(row);
      const index_t column = p_.patch_columns.split(row) + left * p_.stride[1] - p_.padding[1];
      row += top * p_.stride[0] - p_.padding[0];
      const bool inside = row >= 0 && row < p_.x.size(2) && column >= 0 && column < p_.x.size(3);
      const auto* from = inside
                             ? p_.x.at<Bits>(image, group_ * p_.w.size(1) + 4 * quad, row, column)
                             : p_.x.at<Bits>(0);
      fetch_quad<kDense>(patch_ + i, from, p_.x.stride(1), inside ? p_.w.size(1) - 4 * quad : 0);
    }
    if constexpr (kDense) asm volatile("cp.async.wait_all;" ::: "memory");
  }

  // A warp computes 32 pixels of the tile, and a lane has a part in four of them.
  TENON_INLINE void compute(index_t image, index_t top, index_t left) const {
    const int first = threadIdx.x / 32 * 32;
    if (first >= p_.tile_rows * p_.tile_columns.size()) return;
    int windows[4];
    T* outputs[4];
    TENON_UNROLL
    for (int i = 0; i < 4; ++i) {
      index_t row = first + 8 * i + threadIdx.x % 32 / 4;
      const index_t column = p_.tile_columns.split(row);
      const bool exists =
          row < p_.tile_rows && top + row < p_.y.size(2) && left + column < p_.y.size(3);
      windows[i] = exists ? place(row * p_.stride[0], column * p_.stride[1]) : 0;
      outputs[i] = exists ? p_.y.at<T>(image, 0, top + row, left + column) : nullptr;
    }
    Sums sums = {};
    multiply(windows, sums);
    write(sums, outputs);
  }

 private:
  TENON_INLINE int place(int row, int column) const {
    return (row * p_.patch_columns.size() + column) * p_.quads.size();
  }

  TENON_INLINE void multiply(const int (&windows)[4], Sums& sums) const {
    const auto* patch = reinterpret_cast<const Pack<uint32_t, 2>*>(patch_);
    const auto* filters = reinterpret_cast<const Pack<uint32_t, 2>*>(filters_) + threadIdx.x % 32;
    TENON_UNROLL_TWICE
    for (int step = 0; step < p_.steps; ++step) {
      const int offset = offsets_[4 * step + threadIdx.x % 4];
      Pack<uint32_t, 4> pixels[2];
      TENON_UNROLL
      for (int i = 0; i < 4; ++i) {
        // A term beyond the window is 0, since an infinite pixel times a weight of 0 would be NaN.
        Pack<uint32_t, 2> quad = {};
        if (offset >= 0) quad = patch[windows[i] + offset];
        pixels[i / 2].at[i % 2] = quad.at[0];
        pixels[i / 2].at[i % 2 + 2] = quad.at[1];
      }
      TENON_UNROLL
      for (int fragment = 0; fragment < kFragments; ++fragment) {
        const Pack<uint32_t, 2> weights = filters[(step * kFragments + fragment) * 32];
        multiply_add<T>(sums[0][fragment], pixels[0], weights.at);
        multiply_add<T>(sums[1][fragment], pixels[1], weights.at);
      }
    }
  }

  TENON_INLINE void write(const Sums& sums, T* const (&outputs)[4]) const {
    TENON_UNROLL
    for (int band = 0; band < kBands; ++band) {
      const int output = first_output_ + band * kNarrowBand + threadIdx.x % 4 * 8;
      if (output >= p_.group_outputs) break;
      const index_t channel = group_ * p_.group_outputs + output;
      Pack<T, 8> bias = {};
      if (p_.bias != nullptr) bias = load<8>(static_cast<const T*>(p_.bias) + channel);
      TENON_UNROLL
      for (int i = 0; i < 4; ++i) {
        float values[8];
        TENON_UNROLL
        for (int j = 0; j < 8; ++j)
          values[j] = sums[i / 2][4 * band + j / 2][i % 2 * 2 + j % 2] + to_float(bias.at[j]);
        activate(p_.activation, values);
        Pack<uint32_t, 4> pairs;
        TENON_UNROLL
        for (int j = 0; j < 4; ++j) pairs.at[j] = packed<T>(values[2 * j], values[2 * j + 1]);
        if (outputs[i] != nullptr) store(reinterpret_cast<uint32_t*>(outputs[i] + channel), pairs);
      }
    }
  }

  const NarrowConvolution& p_;
  Quad *filters_, *patch_;
  int* offsets_;  // This gives each term's place in the patch, from the start of its window.
  index_t group_;
  int first_output_;  // It counts from the start of the group.
};

template <class T, int kBands, bool kDense>
__global__ void __launch_bounds__(kNarrowThreads)
    narrow_convolution(const __grid_constant__ NarrowConvolution problem) {
  await_earlier_kernels();
#if __CUDA_ARCH__ >= 800
  extern __shared__ uint4 shared[];
  const NarrowBlock<T, kBands, kDense> block(problem, reinterpret_cast<Quad*>(shared));
  block.load_filters();
  const index_t tiles = problem.y.size(0) * problem.tiles_down.size() * problem.tiles_across.size();
  for (index_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    index_t image = tile;
    const index_t left = problem.tiles_across.split(image) * problem.tile_columns.size();
    const index_t top = problem.tiles_down.split(image) * problem.tile_rows;
    block.load_patch(image, top, left);
    __syncthreads();
    block.compute(image, top, left);
    __syncthreads();
  }
#endif
}

}  // namespace tenon::kernel
