// Chooses and launches the kernel for an expression, which is pointwise.cu or else a transpose.
#include "core/varying_sizes.h"
#include "native/cuda/expression_source.h"
#include "native/cuda/transpose.h"
#include "native/engines/each.h"
#include "native/engines/expression.h"

namespace tenon::native {
namespace {

using kernel::kPointwiseThreads, kernel::kVectorBytes;

// An odd fastest size keeps vectors narrow. If the output is contiguous, this widens them by
// letting them straddle the end of that dimension. No vector may span three rows.
void widen_across_rows(PointwiseShape& shape, const Loop& loop, IntArrayRef addresses) {
  const auto is_flat = [&](int operand) {
    int64_t stride = 1;
    for (int dim = 0; dim < loop.rank(); stride *= loop.size(dim++)) {
      if (loop.stride(operand, dim) != stride) return false;
    }
    return addresses[operand] % kVectorBytes == 0;
  };
  if (loop.rank() == 1 || loop.size(0) < kVectorBytes || !is_flat(0)) return;
  size_t largest = 1;
  for (int i = 0; i < std::ssize(shape.operands); ++i) {
    if (is_flat(i)) largest = std::max(largest, elementSize(shape.operands[i].dtype));
  }
  const auto width = static_cast<int>(kVectorBytes / largest);
  if (width <= 2 * shape.width) return;
  shape.width = width;
  for (int i = 0; i < std::ssize(shape.operands); ++i) {
    Access& access = shape.operands[i].access;
    if (access != Access::kNumber) access = is_flat(i) ? Access::kFlat : Access::kScattered;
  }
}

// Whether a copy's two sides are dense along different dimensions, which are long enough for tiles.
bool suits_transpose(const Loop& loop) {
  constexpr int64_t kShortest = 16;  // A shorter side leaves most of a tile's threads idle.
  const int across = loop.transposed_dim(1);
  return across != 0 && loop.stride(0, 0) == 1 && loop.rank() <= 2 + kernel::kMaxBatchDims &&
         std::min(loop.size(0), loop.size(across)) >= kShortest;
}

// Fills every field but the counts of tiles.
kernel::Transpose describe_transpose(const Loop& loop, const Tensor& input, const Tensor& out) {
  const int across = loop.transposed_dim(1);
  kernel::Transpose t{};
  t.input = device_address(input);
  t.out = device_address(out);
  t.rows = loop.size(across);
  t.columns = loop.size(0);
  t.input_pitch = loop.stride(1, 0);
  t.out_pitch = loop.stride(0, across);
  std::fill_n(t.batch, kernel::kMaxBatchDims, kernel::Divider::by(1));
  for (int dim = 1, next = 0; dim < loop.rank(); ++dim) {
    if (dim == across) continue;
    t.batch[next] = kernel::Divider::by(loop.size(dim));
    t.input_strides[next] = loop.stride(1, dim);
    t.out_strides[next++] = loop.stride(0, dim);
  }
  return t;
}

bool has_aligned_vectors(const kernel::Transpose& t, int width) {
  int64_t steps = t.rows | t.columns | t.input_pitch | t.out_pitch;
  for (int dim = 0; dim < kernel::kMaxBatchDims; ++dim)
    steps |= t.input_strides[dim] | t.out_strides[dim];
  return steps % width == 0 && alignment_of(t.input, kVectorBytes) == kVectorBytes &&
         alignment_of(t.out, kVectorBytes) == kVectorBytes;
}

void launch_transpose(const Loop& loop, const Tensor& input, const Tensor& out) {
  constexpr int kLanesAlongInput = 8;
  kernel::Transpose t = describe_transpose(loop, input, out);
  const auto width =
      static_cast<int>(kVectorBytes / std::max<size_t>({input.itemsize(), out.itemsize(), 2}));
  const bool vectorised = has_aligned_vectors(t, width);
  const int64_t side = vectorised ? kernel::kTileVectors * width : kernel::kTile;
  t.row_tiles = kernel::Divider::by(ceil_div(t.rows, side));
  t.column_tiles = kernel::Divider::by(ceil_div(t.columns, side));
  const int64_t matrices = loop.numel() / (t.rows * t.columns);

  // Copies without a cast share one kernel for each element size.
  const bool casts = input.scalar_type() != out.scalar_type();
  const ScalarType from = casts ? input.scalar_type() : bits_dtype(input.scalar_type());
  const ScalarType to = casts ? out.scalar_type() : from;
  const bool wide = kernel::needs_wide_index(loop.reach());
  const cuda::Kernel kernel =
      vectorised ? cuda::find_kernel("transpose_packs", {from, to, width, kLanesAlongInput}, wide)
                 : cuda::find_kernel("transpose", {from, to}, wide);
  cuda::launch(kernel,
               {.blocks = matrices * t.row_tiles.divisor * t.column_tiles.divisor,
                .threads = kernel::kTransposeThreads},
               {&t});
}

// Positions and masks take little time, but their fastest size is a length. Each of its alignments
// would need a kernel of its own.
bool keeps_books(const Expression& expression, const Tensor& out) {
  const auto is_integral = [](const Expression::Input& input) {
    return input.tensor != nullptr && !input.tensor->is_floating_point();
  };
  return out.numel() <= 1 << 23 &&
         (!out.is_floating_point() || std::ranges::any_of(expression.inputs(), is_integral));
}

// A thread with narrow vectors takes more of them, to keep enough bytes in flight.
int unroll_for(size_t vector_bytes) {
  if (vector_bytes >= 8) return 2;
  return vector_bytes >= 4 ? 4 : 8;
}

}  // namespace

void evaluate_cuda(const Expression& expression, const Loop& loop, const Tensor& out) {
  const Tensor* source = expression.inputs()[0].tensor;
  const bool copies = expression.nodes().empty() && source != nullptr;
  if (copies && suits_transpose(loop)) return launch_transpose(loop, *source, out);

  const bool takes_any_layout = detail::sizes_vary() && keeps_books(expression, out);
  PointwiseLaunch work(expression, loop, out, takes_any_layout);
  PointwiseShape& shape = work.shape;
  if (!takes_any_layout) widen_across_rows(shape, loop, IntArrayRef(work.words).slice(1));
  shape.unroll = unroll_for(shape.width * out.itemsize());
  const cuda::Kernel kernel = cuda::find_kernel(
      key_of(expression, shape), [&] { return pointwise_source(expression, shape); });
  const int64_t per_block = int64_t{kPointwiseThreads} * shape.width * shape.unroll;
  cuda::launch(kernel, {.blocks = ceil_div(loop.numel(), per_block), .threads = kPointwiseThreads},
               {work.words.data()});
}

}  // namespace tenon::native
