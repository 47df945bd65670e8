#include "native/cuda/program_source.h"

#include "cuda/runtime.h"

namespace tenon::native {
namespace {

using kernel::Access, kernel::LaneLayout, kernel::kVectorBytes;

// Smaller problems share one general kernel, since a launch takes longer than their work.
constexpr int64_t kLeastSpecialised = 1 << 14;
constexpr int kGeneralRank = 3;
constexpr int kSpacedLanes = 4;

// Returns the lanes that fill a load of the narrowest dense tensor.
int full_width(const KernelPlan& plan) {
  const Loop& lanes = plan.is_along_rows ? plan.steps : plan.rows;
  auto smallest = static_cast<int64_t>(elementSize(plan.dtype));
  for (int tensor = 0; tensor < std::ssize(plan.tensors); ++tensor) {
    if (lanes.stride(tensor, 0) == 1)
      smallest = std::min(smallest, plan.tensors[tensor]->element_size());
  }
  // A value takes at most 32 bytes of a thread's registers.
  return static_cast<int>(std::min<int64_t>(kVectorBytes / smallest, 32 / elementSize(plan.dtype)));
}

// Returns the widest vector that the fastest size, the strides and the addresses all keep aligned.
int aligned_width(const KernelPlan& plan) {
  const Loop& lanes = plan.is_along_rows ? plan.steps : plan.rows;
  int64_t multiple = lanes.size(0) | full_width(plan);
  for (int tensor = 0; tensor < std::ssize(plan.tensors); ++tensor) {
    if (lanes.stride(tensor, 0) != 1) continue;
    multiple |= reinterpret_cast<intptr_t>(impl(*plan.tensors[tensor]).data()) % kVectorBytes /
                plan.tensors[tensor]->element_size();
    for (const Loop* loop : {&plan.rows, &plan.steps}) {
      for (int dim = loop == &lanes ? 1 : 0; dim < loop->rank(); ++dim)
        multiple |= loop->stride(tensor, dim);
    }
  }
  return static_cast<int>(multiple & -multiple);
}

// The tensors that vary along a row must be laid out alike, and their memory must hold whole
// vectors.
bool suits_shifted_lanes(const KernelPlan& plan, int model, int width) {
  if (!plan.is_along_rows || plan.steps.rank() > 1 || plan.steps.numel() < 8 * width) return false;
  for (int tensor = 0; tensor < std::ssize(plan.tensors); ++tensor) {
    if (plan.steps.stride(tensor, 0) == 0) continue;
    const TensorImpl& fields = impl(*plan.tensors[tensor]);
    int64_t end = plan.steps.numel();
    for (int dim = 0; dim < plan.rows.rank(); ++dim) {
      if (plan.rows.stride(tensor, dim) != plan.rows.stride(model, dim)) return false;
      end += (plan.rows.size(dim) - 1) * plan.rows.stride(tensor, dim);
    }
    const int64_t bytes =
        (fields.offset + round_up(end, width)) * static_cast<int64_t>(elementSize(fields.dtype));
    if (plan.steps.stride(tensor, 0) != 1 ||
        alignment_of(fields.data(), kVectorBytes) < kVectorBytes ||
        bytes > fields.storage->memory.bytes)
      return false;
  }
  return true;
}

// Whether two stores of elements write the halves of aligned pairs.
bool are_paired(const KernelPlan& plan, const KernelStore& first, const KernelStore& second) {
  const TensorImpl &real = impl(*plan.tensors[first.tensor]),
                   &imag = impl(*plan.tensors[second.tensor]);
  const auto size = static_cast<int64_t>(elementSize(plan.dtype));
  // In a program that reduces nothing, each element is a row.
  const bool reduces = plan.is_along_rows || plan.steps.numel() > 1;
  return first.kind == (reduces ? KernelStore::kElements : KernelStore::kRows) &&
         second.kind == first.kind && real.dtype == plan.dtype && imag.dtype == plan.dtype &&
         real.strides == imag.strides && imag.data() == real.data() + size &&
         alignment_of(real.data(), 2 * size) == 2 * size &&
         std::ranges::all_of(real.strides, [](int64_t stride) { return stride % 2 == 0; });
}

// Writes the body of Program::run(), in which node i is the variable vi.
class Writer {
 public:
  Writer(const KernelPlan& plan, const ProgramShape& shape) : plan_(plan), shape_(shape) {}

  std::string body() {
    for (int pass = 0; pass <= plan_.passes; ++pass) {
      define(plan_.row_nodes(pass));
      if (pass < plan_.passes) reduce(pass);
    }
    text_ += "if (thread.stores_rows()) {\n";
    store(KernelStore::kRows);
    text_ += "}\n";
    if (plan_.has_stores(KernelStore::kElements)) {
      open_pass(plan_.passes);
      store(KernelStore::kElements);
      text_ += "}\n";
    }
    return text_;
  }

 private:
  // Returns the template arguments and the arguments of a load or a store.
  std::string place(int tensor, bool is_per_row) const {
    const Access access =
        is_per_row && plan_.is_along_rows ? Access::kRepeated : shape_.accesses[tensor];
    return fmt::format("<{}, Access{{{}}}>({}, {}",
                       tensor == plan_.draw.tensor
                           ? std::to_string(plan_.draw.distribution)
                           : cuda::type_name(plan_.tensors[tensor]->scalar_type()),
                       static_cast<int>(access), tensor, is_per_row ? "0" : "step");
  }

  void define(NodeSet nodes) {
    auto word = std::ssize(plan_.tensors);
    for (int i = 0; i < std::ssize(plan_.nodes); ++i) {
      const KernelNode& node = plan_.nodes[i];
      if (node.kind == KernelNode::kNumber) ++word;
      if (!has_dim(nodes, i)) continue;
      if (node.kind == KernelNode::kLoad) {
        text_ += fmt::format("const V v{} = thread.template {}{});\n", i,
                             node.tensor == plan_.draw.tensor ? "draw" : "load",
                             place(node.tensor, node.is_per_row));
      } else if (node.kind == KernelNode::kNumber) {
        text_ += fmt::format("const V v{} = thread.number({});\n", i, word - 1);
      } else if (node.kind == KernelNode::kFormula) {
        text_ +=
            fmt::format("V v{};\nTENON_UNROLL\nfor (int i = 0; i < {}; ++i) {{\n", i, shape_.width);
        for (int j = 0; j < node.arity; ++j)
          text_ += fmt::format("const T x{} = v{}.at[i];\n", j, int{node.operands[j]});
        text_ += fmt::format("v{}.at[i] = as<T>({});\n}}\n", i, node.formula->floating);
      }
    }
  }

  void open_pass(int pass) {
    text_ += fmt::format(
        "#pragma unroll {}\nfor (index_t step = thread.first_step(), end = thread.end_step({}); "
        "step < end; step += thread.step_stride()) {{\n",
        shape_.accesses[0] == Access::kStrided ? 1
        : shape_.layout == LaneLayout::kSpaced ? 4
                                               : 2,
        pass);
    define(plan_.element_nodes(pass));
  }

  void reduce(int pass) {
    std::string joins, finishes;
    for (int i = 0; i < std::ssize(plan_.nodes); ++i) {
      if (!has_dim(plan_.reductions(pass), i)) continue;
      const char* rule = plan_.nodes[i].kind == KernelNode::kSum ? "Sum<T>" : "Max<T>";
      text_ += fmt::format("V v{} = filled<{}>({}::identity());\n", i, shape_.width, rule);
      joins += fmt::format("thread.template join<{}>(v{}, v{}, step);\n", rule, i,
                           int{plan_.nodes[i].operands[0]});
      finishes +=
          fmt::format("thread.template finish<{}>(v{}, {}, {});\n", rule, i, pass, reductions_++);
    }
    open_pass(pass);
    text_ += fmt::format("{}}}\n{}if (thread.stops_after({})) return;\n", joins, finishes, pass);
  }

  void store(KernelStore::Kind kind) {
    for (int64_t i = 0; i < std::ssize(plan_.stores); ++i) {
      const KernelStore& each = plan_.stores[i];
      if (each.kind != kind) continue;
      const std::string target = place(each.tensor, kind == KernelStore::kRows);
      text_ += has_dim(shape_.paired_stores, i)
                   ? fmt::format("thread.template store_pairs{}, v{}, v{});\n", target,
                                 int{each.node}, int{plan_.stores[++i].node})
                   : fmt::format("thread.template store{}, v{});\n", target, int{each.node});
    }
  }

  const KernelPlan& plan_;
  const ProgramShape& shape_;
  std::string text_;
  int reductions_ = 0;
};

}  // namespace

ProgramShape::ProgramShape(const KernelPlan& plan)
    : row_rank(plan.rows.rank()),
      step_rank(plan.steps.rank()),
      wide_index(kernel::needs_wide_index(std::max(
          {plan.rows.reach() + plan.steps.reach(), plan.rows.numel(), plan.steps.numel()}))),
      accesses(plan.tensors.size(), Access::kStrided) {
  if (plan.rows.numel() * plan.steps.numel() < kLeastSpecialised) {
    row_rank = std::max(row_rank, kGeneralRank);
    step_rank = std::max(step_rank, kGeneralRank);
    return;
  }
  const Loop& lanes = plan.is_along_rows ? plan.steps : plan.rows;
  const int full = full_width(plan);
  for (size_t i = 0; i + 1 < plan.stores.size(); ++i) {
    if (are_paired(plan, plan.stores[i], plan.stores[i + 1])) paired_stores |= uint64_t{1} << i++;
  }
  while (model + 1 < std::ssize(accesses) && lanes.stride(model, 0) != 1) ++model;
  // Neighbouring threads must store neighbouring pairs, so then none takes a dense vector.
  const bool has_dense = lanes.stride(model, 0) == 1 && paired_stores == 0;
  width = has_dense ? aligned_width(plan) : 1;
  if (has_dense && width < full && suits_shifted_lanes(plan, model, full)) {
    layout = LaneLayout::kShifted;
    width = full;
  } else if ((4 * width <= full || paired_stores != 0) && lanes.numel() >= 3 * kernel::kWarpSize &&
             (has_dense || accesses.size() <= (paired_stores != 0 ? 6 : 4))) {
    // A thread has too few bytes in flight, and there are enough lanes for a warp.
    layout = LaneLayout::kSpaced;
    width = kSpacedLanes;
    if (lanes.rank() > 1)
      return;  // Its lanes may lie on both sides of the end of the fastest dimension.
  }
  for (int tensor = 0; tensor < std::ssize(accesses); ++tensor) {
    const int64_t stride = lanes.stride(tensor, 0);
    if (stride <= 1) accesses[tensor] = stride == 1 ? Access::kDense : Access::kRepeated;
  }
}

CacheKey key_of(const KernelPlan& plan, const ProgramShape& shape) {
  static constexpr char kIdentity = 0;  // Its address sets these keys apart from other kernels'.
  CacheKey key{reinterpret_cast<intptr_t>(&kIdentity),
               static_cast<int64_t>(plan.dtype),
               plan.is_along_rows ? 1 : 0,
               shape.width,
               static_cast<int64_t>(shape.layout),
               plan.draw.tensor,
               plan.draw.distribution,
               shape.row_rank,
               shape.step_rank,
               shape.wide_index ? 1 : 0,
               static_cast<int64_t>(shape.paired_stores),
               std::ssize(plan.tensors),
               std::ssize(plan.nodes)};
  for (size_t i = 0; i < plan.tensors.size(); ++i)
    key.push_back(static_cast<int64_t>(plan.tensors[i]->scalar_type()) * 8 +
                  static_cast<int64_t>(shape.accesses[i]));
  for (const KernelNode& node : plan.nodes) {
    int64_t operands = 0;
    std::memcpy(&operands, node.operands, sizeof(node.operands));
    const int64_t detail = node.formula != nullptr ? node.formula->body : node.tensor;
    key.append({detail * 16 + node.kind * 2 + (node.is_per_row ? 1 : 0), operands});
  }
  for (const KernelStore& store : plan.stores)
    key.push_back(store.kind << 16 | store.tensor << 8 | store.node);
  return key;
}

cuda::KernelSource program_source(const KernelPlan& plan, const ProgramShape& shape) {
  const auto numbers = std::ranges::count(plan.nodes, KernelNode::kNumber, &KernelNode::kind);
  return {
      fmt::format("{}\nnamespace tenon::kernel {{\nstruct Program {{\nusing T = {};\n"
                  "template <class Thread>\nstatic TENON_INLINE void run(const Thread& thread) {{\n"
                  "using V = typename Thread::Vector;\n{}}}\n}};\n}}\n",
                  cuda::embedded_source("run_program"), cuda::type_name(plan.dtype),
                  Writer(plan, shape).body()),
      fmt::format("run_program<Program, {}, {}, LaneLayout{{{}}}, ProgramOperands<{}, {}, {}, {}>>",
                  plan.is_along_rows, shape.width, static_cast<int>(shape.layout),
                  std::ssize(plan.tensors) + numbers, plan.tensors.size(), shape.row_rank,
                  shape.step_rank),
      shape.wide_index};
}

}  // namespace tenon::native
