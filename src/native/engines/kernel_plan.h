// A kernel program in the form that its back ends take.
#pragma once

#include "native/engines/formula.h"
#include "native/engines/loop.h"
#include "native/portable/random.h"

namespace tenon::native {

/// A set of nodes has one bit for each, so a program has at most this many.
inline constexpr int kMaxKernelNodes = 64;
using NodeSet = uint64_t;

/// Defines one value. Its operands are earlier nodes.
struct KernelNode {
  enum Kind : uint8_t { kLoad, kNumber, kFormula, kSum, kMax };

  Kind kind;
  bool is_per_row = true;  ///< The value is the same for all the elements of a row.
  uint8_t pass = 0;        ///< This many passes over the row must finish before the value is known.
  uint8_t tensor = 0;      ///< A load reads this one.
  uint8_t arity = 0;
  uint8_t operands[kMaxArity] = {};
  const Formula* formula = nullptr;
  double number = 0;

  bool is_reduction() const { return kind == kSum || kind == kMax; }
  ArrayRef<uint8_t> inputs() const { return {operands, arity}; }
};

struct KernelStore {
  enum Kind : uint8_t {
    kElements,
    kRows,    ///< The tensor has one element for each row.
    kTotals,  ///< The tensor receives the value's sum over all the rows.
  };

  Kind kind;
  uint8_t tensor, node;
};

/// On a GPU, one tensor of a program may be on the meta device, and stand for random values.
struct KernelDraw {
  int tensor = -1;
  kernel::Distribution distribution = kernel::kUniform;
  kernel::Counters counters = {};
};

/// Returns `nodes` and everything that they are computed from. With `within_pass`, it neither
/// includes nor looks behind the per-row values.
NodeSet with_inputs(ArrayRef<KernelNode> all, NodeSet nodes, bool within_pass);

/// A back end makes `passes` passes over each row to compute the reductions, and then one more for
/// the stores. Each pass computes anew the elements' values that it needs.
struct KernelPlan {
  ScalarType dtype;
  ArrayRef<KernelNode> nodes;
  ArrayRef<KernelStore> stores;
  SmallVector<const Tensor*, 12> tensors;
  Loop rows;           ///< This runs over the kept dimensions.
  Loop steps;          ///< This runs over the reduced dimensions, so over the elements of a row.
  bool is_along_rows;  ///< The elements of a row, rather than the rows, are neighbours in memory.
  KernelDraw draw;
  NodeSet live = 0;  ///< The stores depend on these nodes.
  int passes = 0;

  /// Returns the per-row nodes that are first known before a pass.
  NodeSet row_nodes(int pass) const;
  /// Returns the reductions that a pass computes.
  NodeSet reductions(int pass) const;
  /// Returns the other nodes that a pass computes, which have a value for each element.
  NodeSet element_nodes(int pass) const;

  bool has_stores(KernelStore::Kind kind) const {
    return std::ranges::count(stores, kind, &KernelStore::kind) > 0;
  }
};

// KernelProgram::run() chooses between these back ends. Only the CPU's takes totals, and only in a
// plan that is along its rows.
void run_plan_cpu(const KernelPlan& plan);
void run_plan_cuda(const KernelPlan& plan);

}  // namespace tenon::native
