#include "native/cuda/expression_source.h"

#include <bit>

#include "native/engines/each.h"

namespace tenon::native {
namespace {

using kernel::kVectorBytes;

// Narrow integers compute in 32 bits, which a GPU does four times as fast as 64.
ScalarType device_compute_dtype(ScalarType dtype) {
  const bool fits_int32 = compute_dtype(dtype) == kLong && largest_finite(dtype) <= INT32_MAX;
  return fits_int32 ? kInt : compute_dtype(dtype);
}

// Writes the struct `Expression`, whose `apply` computes one element. Slot i is the variable vi.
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
  if (stride == 1) return Access::kDense;
  return stride == 0 ? Access::kRepeated : Access::kStrided;
}

// Returns the widest vector that the fastest size, the strides and the addresses all keep aligned.
// That is the lowest bit that is set in any of them.
int aligned_width(const PointwiseShape& shape, const Loop& loop, IntArrayRef addresses) {
  if (shape.operands[0].access != Access::kDense) return 1;
  int64_t multiple = loop.rank() > 1 ? loop.size(0) | kVectorBytes : kVectorBytes;
  for (int i = 0; i < static_cast<int>(shape.operands.size()); ++i) {
    if (shape.operands[i].access != Access::kDense) continue;
    const auto size = static_cast<int64_t>(elementSize(shape.operands[i].dtype));
    bool broadcast = false;
    for (int dim = 1; dim < loop.rank(); ++dim) {
      multiple |= loop.stride(i, dim);
      broadcast |= loop.stride(i, dim) == 0;
    }
    // A broadcast operand comes from the cache, where several 16-byte loads cost little.
    const int64_t misalignment = addresses[i] % kVectorBytes;
    if (misalignment != 0 || !broadcast) multiple |= (misalignment | kVectorBytes) / size;
  }
  return static_cast<int>(multiple & -multiple);
}

int64_t bits_of(const Scalar& number, ScalarType dtype) {
  int64_t word = 0;
  visit_dtype<kRealDtypes>(dtype, [&]<class T>(T) {
    const T value = narrowed(number, dtype).to<T>();
    std::memcpy(&word, &value, sizeof(T));
  });
  return word;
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
  std::string instance =
      fmt::format("{}<{}Expression, {}, {}{}", kernel, before, shape.rank, shape.width, after);
  for (size_t i = 0; i < shape.operands.size(); ++i) {
    instance +=
        fmt::format(", Operand<{}, Access{{{}}}, {}>", cuda::type_name(shape.operands[i].dtype),
                    static_cast<int>(shape.operands[i].access), i);
  }
  return {std::string(cuda::embedded_source(kernel)) + expression_struct(expression, shape),
          instance + ">", shape.wide_index};
}

cuda::KernelSource pointwise_source(const Expression& expression, const PointwiseShape& shape) {
  return expression_source("pointwise", "", fmt::format(", {}", shape.unroll), expression, shape);
}

PointwiseLaunch::PointwiseLaunch(const Expression& expression, const Loop& loop, const Tensor& out,
                                 bool takes_any_layout)
    : shape{.rank = takes_any_layout ? std::max(loop.rank(), 4) : loop.rank(),
            .width = 1,
            .unroll = 1,
            .wide_index = kernel::needs_wide_index(loop.reach()),
            .operands = {}},
      words{loop.numel()} {
  const bool copies = expression.nodes().empty();
  const auto add_tensor = [&](const Tensor& tensor) {
    const int64_t stride = loop.stride(static_cast<int>(shape.operands.size()), 0);
    shape.operands.push_back(
        {impl(tensor).dtype, takes_any_layout ? Access::kStrided : access_of(stride)});
    words.push_back(reinterpret_cast<intptr_t>(device_address(tensor)));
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
  shape.width = aligned_width(shape, loop, IntArrayRef(words).slice(1));
  for (int dim = 0; dim < shape.rank; ++dim) {
    words.append(std::bit_cast<std::array<int64_t, 2>>(
        kernel::Divider::by(dim < loop.rank() ? loop.size(dim) : 1)));
  }
  for (int i = 0; i < static_cast<int>(shape.operands.size()); ++i) {
    for (int dim = 0; dim < shape.rank; ++dim)
      words.push_back(dim < loop.rank() ? loop.stride(i, dim) : 0);
  }
}

}  // namespace tenon::native
