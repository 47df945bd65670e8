// A kernel plan as the instructions that the CPU's interpreter runs over blocks.
#pragma once

#include <vector>

#include "native/cpu/formula_code.h"
#include "native/engines/kernel_plan.h"

namespace tenon::native {

/// An instruction names values by slot. A node's slot is its number. Along rows, a per-row value
/// has a second slot, from kMaxKernelNodes on, where it is repeated for each element.
inline constexpr int kSlots = 2 * kMaxKernelNodes;

struct Instruction {
  enum Kind : uint8_t {
    kLoad,
    kNumber,
    kApply,
    kTakeResult,  ///< A reduction's accumulators become its value.
    kExpand,
    // The instructions from here on define no value.
    kAddToSum,
    kAddProductsToSum,
    kAddToMax,
    kAddToTotals,
    kStore,
  };

  Kind kind;
  uint8_t slot = 0;
  uint8_t arity = 0;
  uint8_t operands[kMaxArity] = {};
  int block = 0;        ///< The value goes to this block, unless it can stay in a tensor.
  int tensor = -1;      ///< A formula may write straight into this one.
  int accumulator = 0;  ///< This counts among the reductions, or among the totals.
  BlockFunction function = nullptr;
  unsigned repeated = 0;    ///< A formula reads one vector of these operands. See BlockFunction.
  bool fills_block = true;  ///< Otherwise an expansion is one vector, which only formulas read.
  /// Before it runs, the instruction prefetches this share of a later block of each stream.
  int16_t first_fetched = 0, end_fetched = 0;
};

struct Phase {
  std::vector<Instruction> instructions;
  SmallVector<uint8_t, 8>
      streams;  ///< These tensors are too large for a cache, and are prefetched.
};

/// Says what the instructions need to know of the way that the work is cut into blocks.
struct BlockLayout {
  bool is_along_rows;
  bool has_one_row;       ///< A per-row value is then the same throughout a block.
  bool has_whole_rows;    ///< A tensor that is the same for all the rows is then loaded only once.
  bool has_cached_tiles;  ///< A tile of rows stays in the cache from one pass to the next.
  int64_t size;           ///< A whole block has this many values.
};

struct Instructions {
  Instructions(const KernelPlan& plan, BlockLayout layout);

  struct Pass {
    Phase for_rows;      ///< This runs once for a tile of rows.
    Phase for_elements;  ///< This then runs for each block of that tile.
  };

  Phase constants;  ///< This runs once on each thread.
  std::vector<Pass> passes;
  int blocks = 0;
  SmallVector<uint8_t, 8> reductions;  ///< This has the node of each accumulator.
  SmallVector<uint8_t, 4> totals;      ///< This has the tensor of each total.
};

}  // namespace tenon::native
