// Choosing, writing and launching the kernel for an expression.
#include <bit>

#include "native/cuda/expression_source.h"
#include "native/cuda/transpose.h"
#include "native/engines/each.h"
#include "native/engines/expression.h"

namespace tenon::native {
namespace {

constexpr int kThreads = 128;  // kPointwiseThreads in the kernel.

// Narrow integers compute in 32 bits, which a GPU does four times as fast as 64.
ScalarType device_compute_dtype(ScalarType dtype) {
  return isFloatingType(dtype) || dtype == kLong ? compute_dtype(dtype) : kInt;
}

std::string expression_struct(const Expression& expression, const PointwiseShape& shape) {
  const char* dtype = cuda::type_name(expression.dtype());
  std::string parameters;
  std::string body;
  for (size_t i = 1; i < shape.operands.size(); ++i) {
    const PointwiseShape::Operand& operand = shape.operands[i];
    parameters += fmt::format("{}{} in{}", i > 1 ? ", " : "", cuda::type_name(operand.dtype), i);
    body += fmt::format("const T v{} = cast<T>(cast<{}>(in{}));\n", i - 1,
                        operand.access == Access::kNumber ? "T" : dtype, i);
  }
  int slot = Expression::kMaxInputs;
  for (const Expression::Node& node : expression.nodes()) {
    body += fmt::format("T v{};\n{{\n", slot);
    for (int i = 0; i < node.formula->arity; ++i) {
      body += fmt::format("const T x{} = v{};\n", i, int{node.operands[i]});
    }
    body += fmt::format(
        "v{} = as<T>({});\n}}\n", slot++,
        isFloatingType(expression.dtype()) ? node.formula->floating : node.formula->integral);
  }
  if (expression.nodes().empty()) {
    body = "return in1;";
  } else if (shape.operands[0].dtype == expression.result()) {
    body += fmt::format("return v{};", slot - 1);  // The store narrows it.
  } else {
    body += fmt::format("return cast<{}>(v{});", cuda::type_name(expression.result()), slot - 1);
  }
  return fmt::format(
      "\nnamespace tenon::kernel {{\nstruct Expression {{\nusing T = {};\n"
      "static TENON_INLINE auto apply({}) {{\n{}\n}}\n}};\n}}\n",
      cuda::type_name(device_compute_dtype(expression.dtype())), parameters, body);
}

Access access_of(int64_t stride) {
  return stride == 1 ? Access::kDense : stride == 0 ? Access::kRepeated : Access::kStrided;
}

// The most elements that a thread can move at once along the fastest dimension.
int widest(const PointwiseShape& shape, const Loop& loop, IntArrayRef words) {
  if (shape.operands[0].access != Access::kDense) return 1;
  int64_t multiple = loop.rank() > 1 ? loop.size(0) | 16 : 16;  // Its lowest bit is the answer.
  for (int i = 0; i < static_cast<int>(shape.operands.size()); ++i) {
    if (shape.operands[i].access != Access::kDense) continue;
    const auto size = static_cast<int64_t>(elementSize(shape.operands[i].dtype));
    bool broadcast = false;
    for (int dim = 1; dim < loop.rank(); ++dim) {
      multiple |= loop.stride(i, dim);
      broadcast |= loop.stride(i, dim) == 0;
    }
    // A broadcast operand comes from the cache, where several 16-byte loads cost little.
    if (words[i] % 16 != 0 || !broadcast) multiple |= (words[i] % 16 | 16) / size;
  }
  return static_cast<int>(multiple & -multiple);
}

// Lets packs run over the end of a fastest dimension whose size keeps them narrow, if the output is
// flat.
void run_over_ends(PointwiseShape& shape, const Loop& loop, IntArrayRef words) {
  const auto is_flat = [&](int operand) {
    int64_t stride = 1;
    for (int dim = 0; dim < loop.rank(); stride *= loop.size(dim++)) {
      if (loop.stride(operand, dim) != stride) return false;
    }
    return words[operand] % 16 == 0;
  };
  if (loop.rank() == 1 || loop.size(0) < 16 || !is_flat(0)) return;
  size_t largest = 1;
  for (int i = 0; i < std::ssize(shape.operands); ++i) {
    if (is_flat(i)) largest = std::max(largest, elementSize(shape.operands[i].dtype));
  }
  const auto width = static_cast<int>(16 / largest);
  if (width <= 2 * shape.width) return;
  shape.width = width;
  for (int i = 0; i < std::ssize(shape.operands); ++i) {
    Access& access = shape.operands[i].access;
    if (access != Access::kNumber) access = is_flat(i) ? Access::kFlat : Access::kScattered;
  }
}

int64_t bits_of(const Scalar& number, ScalarType dtype) {
  int64_t word = 0;
  visit_dtype(dtype, [&]<class T>(T) {
    const T value = narrowed(number, dtype).to<T>();
    std::memcpy(&word, &value, sizeof(T));
  });
  return word;
}

bool try_transpose(const Loop& loop, const Tensor& input, const Tensor& out) {
  constexpr int64_t kShortest = 16;  // Below it most of a tile is idle.
  const int across = loop.transposed_dim(1);
  if (across == 0 || loop.stride(0, 0) != 1 || loop.rank() > 2 + kernel::kMaxBatchDims ||
      std::min(loop.size(0), loop.size(across)) < kShortest) {
    return false;
  }
  kernel::Transpose t{};
  t.input = cuda::address(input);
  t.out = cuda::address(out);
  t.rows = loop.size(across);
  t.columns = loop.size(0);
  t.input_pitch = loop.stride(1, 0);
  t.out_pitch = loop.stride(0, across);

  std::fill_n(t.batch, kernel::kMaxBatchDims, kernel::Divider::by(1));
  int64_t blocks = 1;
  int64_t steps = t.rows | t.columns | t.input_pitch | t.out_pitch;
  for (int dim = 1, next = 0; dim < loop.rank(); ++dim) {
    if (dim == across) continue;
    t.batch[next] = kernel::Divider::by(loop.size(dim));
    steps |= t.input_strides[next] = loop.stride(1, dim);
    steps |= t.out_strides[next++] = loop.stride(0, dim);
    blocks *= loop.size(dim);
  }
  const auto width = static_cast<int>(16 / std::max<size_t>({input.itemsize(), out.itemsize(), 2}));
  const bool aligned =
      steps % width == 0 && alignment_of(t.input, 16) == 16 && alignment_of(t.out, 16) == 16;
  const bool moves = input.scalar_type() == out.scalar_type();
  const auto type = [&](const Tensor& side) {
    return moves ? bits_dtype(side.scalar_type()) : side.scalar_type();
  };
  const int64_t side = aligned ? 16 * width : kernel::kTile;
  t.row_tiles = kernel::Divider::by(ceil_div(t.rows, side));
  t.column_tiles = kernel::Divider::by(ceil_div(t.columns, side));
  const bool wide = kernel::needs_wide_index(loop.reach());
  cuda::launch(
      aligned ? cuda::find_kernel("transpose_packs", {type(input), type(out), width, 8}, wide)
              : cuda::find_kernel("transpose", {type(input), type(out)}, wide),
      {blocks * t.row_tiles.divisor * t.column_tiles.divisor, kernel::kTransposeThreads}, {&t});
  return true;
}

}  // namespace

CacheKey key_of(const Expression& expression, const PointwiseShape& shape) {
  CacheKey key{0, shape.rank, shape.width, shape.unroll, shape.wide_index ? 1 : 0};
  key.push_back(static_cast<int64_t>(shape.operands.size()));
  for (const auto& operand : shape.operands) {
    key.push_back(static_cast<int64_t>(operand.dtype) * 8 + static_cast<int64_t>(operand.access));
  }
  for (const Expression::Node& node : expression.nodes()) {
    int64_t operands = 0;
    std::memcpy(&operands, node.operands, sizeof(node.operands));
    key.append({node.formula->body, operands, static_cast<int64_t>(expression.dtype()),
                static_cast<int64_t>(expression.result())});
  }
  return key;
}

cuda::KernelSource expression_source(const char* kernel, const std::string& before,
                                     const std::string& after, const Expression& expression,
                                     const PointwiseShape& shape) {
  constexpr const char* kAccessNames[] = {"kDense",  "kRepeated", "kStrided",
                                          "kNumber", "kFlat",     "kScattered"};
  std::string instance =
      fmt::format("{}<{}Expression, {}, {}{}", kernel, before, shape.rank, shape.width, after);
  for (size_t i = 0; i < shape.operands.size(); ++i) {
    instance += fmt::format(", Operand<{}, {}, {}>", cuda::type_name(shape.operands[i].dtype),
                            kAccessNames[static_cast<int>(shape.operands[i].access)], i);
  }
  return {std::string(cuda::embedded_source(kernel)) + expression_struct(expression, shape),
          instance + ">", shape.wide_index};
}

cuda::KernelSource pointwise_source(const Expression& expression, const PointwiseShape& shape) {
  return expression_source("pointwise", "", fmt::format(", {}", shape.unroll), expression, shape);
}

PointwiseLaunch::PointwiseLaunch(const Expression& expression, const Loop& loop, const Tensor& out)
    : shape{loop.rank(), 1, 1, kernel::needs_wide_index(loop.reach()), {}}, words{loop.numel()} {
  const bool copies = expression.nodes().empty();
  const auto add_tensor = [&](const Tensor& tensor) {
    const int64_t stride = loop.stride(static_cast<int>(shape.operands.size()), 0);
    shape.operands.push_back({impl(tensor).dtype, access_of(stride)});
    words.push_back(reinterpret_cast<intptr_t>(cuda::address(tensor)));
  };
  add_tensor(out);
  for (const Expression::Input& input : expression.inputs()) {
    if (input.tensor != nullptr) {
      add_tensor(*input.tensor);
      continue;
    }
    const ScalarType dtype = copies ? out.scalar_type() : device_compute_dtype(expression.dtype());
    shape.operands.push_back({dtype, Access::kNumber});
    words.push_back(bits_of(input.number, dtype));
  }
  if (copies && shape.operands[0].dtype == shape.operands[1].dtype) {
    shape.operands[0].dtype = shape.operands[1].dtype = bits_dtype(out.scalar_type());
  }
  shape.width = widest(shape, loop, IntArrayRef(words).slice(1));
  for (int dim = 0; dim < loop.rank(); ++dim) {
    words.append(std::bit_cast<std::array<int64_t, 2>>(kernel::Divider::by(loop.size(dim))));
  }
  for (int i = 0; i < static_cast<int>(shape.operands.size()); ++i) {
    for (int dim = 0; dim < loop.rank(); ++dim) words.push_back(loop.stride(i, dim));
  }
}

void evaluate_cuda(const Expression& expression, const Loop& loop, const Tensor& out) {
  const Tensor* source = expression.inputs()[0].tensor;
  if (expression.nodes().empty() && source != nullptr && try_transpose(loop, *source, out)) return;

  PointwiseLaunch work(expression, loop, out);
  PointwiseShape& shape = work.shape;
  run_over_ends(shape, loop, IntArrayRef(work.words).slice(1));
  const size_t bytes = shape.width * out.itemsize();
  shape.unroll = bytes >= 8 ? 2 : bytes >= 4 ? 4 : 8;
  const cuda::Kernel kernel = cuda::find_kernel(
      key_of(expression, shape), [&] { return pointwise_source(expression, shape); });
  const int64_t per_block = int64_t{kThreads} * shape.width * shape.unroll;
  cuda::launch(kernel, {ceil_div(loop.numel(), per_block), kThreads}, {work.words.data()});
}

}  // namespace tenon::native
