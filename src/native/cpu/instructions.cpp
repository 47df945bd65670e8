#include "native/cpu/instructions.h"

#include <bitset>
#include <utility>

#include "native/cpu/convert.h"
#include "native/formulas.h"

namespace tenon::native {
namespace {

// A tensor of this many elements is taken to be outside the core's caches.
constexpr int64_t kLeastPrefetched = 1 << 16;

class Translator {
 public:
  Translator(const KernelPlan& plan, BlockLayout layout, Instructions& code)
      : plan_(plan), layout_(layout), code_(code) {}

  void run() {
    code_.passes.resize(plan_.passes + 1);
    for (int pass = 0; pass <= plan_.passes; ++pass) {
      define(plan_.row_nodes(pass), code_.passes[pass].for_rows);
      define(plan_.element_nodes(pass), code_.passes[pass].for_elements);
      add_reductions(plan_.reductions(pass), code_.passes[pass].for_elements);
    }
    for (const KernelStore& store : plan_.stores) add_store(store);

    // Later phases read the per-row values, unless the program has only that one phase.
    const bool has_one_phase =
        plan_.passes == 0 && code_.passes[0].for_elements.instructions.empty();
    assign_blocks(code_.constants, /*reuses=*/false);
    for (Instructions::Pass& pass : code_.passes) assign_blocks(pass.for_rows, has_one_phase);
    const int kept = code_.blocks;
    int most = kept;
    for (Instructions::Pass& pass : code_.passes) {
      code_.blocks = kept;
      assign_blocks(pass.for_elements, /*reuses=*/true);
      most = std::max(most, code_.blocks);
    }
    code_.blocks = most;

    SmallVector<Phase*, 4> inner;
    for (Instructions::Pass& pass : code_.passes)
      inner.push_back(has_one_phase ? &pass.for_rows : &pass.for_elements);
    if (layout_.has_cached_tiles) return assign_prefetches(inner);
    for (Phase* phase : inner) assign_prefetches(phase);
  }

 private:
  uint8_t node_count() const { return static_cast<uint8_t>(plan_.nodes.size()); }

  bool is_same_for_all_rows(int tensor) const {
    for (int dim = 0; dim < plan_.rows.rank(); ++dim) {
      if (plan_.rows.stride(tensor, dim) != 0) return false;
    }
    return true;
  }

  // Returns the slot in which a node has a value for each element. A formula may need only one
  // vector of it.
  uint8_t element_slot(uint8_t index, bool needs_block = true) {
    const KernelNode& node = plan_.nodes[index];
    if (!layout_.is_along_rows || !node.is_per_row || node.kind == KernelNode::kNumber)
      return index;
    const auto slot = static_cast<uint8_t>(kMaxKernelNodes + index);
    std::vector<Instruction>& list = code_.passes[node.pass].for_rows.instructions;
    if (!is_defined_[slot]) {
      list.push_back({.kind = Instruction::kExpand,
                      .slot = slot,
                      .arity = 1,
                      .operands = {index},
                      .fills_block = false});
      is_defined_[slot] = true;
    }
    std::ranges::find(list, slot, &Instruction::slot)->fills_block |= needs_block;
    return slot;
  }

  void define(NodeSet nodes, Phase& phase) {
    for (uint8_t i = 0; i < node_count(); ++i) {
      if (!has_dim(nodes, i) || is_defined_[i]) continue;
      const KernelNode& node = plan_.nodes[i];
      if (node.kind == KernelNode::kNumber) {
        code_.constants.instructions.push_back({.kind = Instruction::kNumber, .slot = i});
      } else if (node.kind == KernelNode::kLoad) {
        is_defined_[i] =
            layout_.has_whole_rows && !node.is_per_row && is_same_for_all_rows(node.tensor);
        (is_defined_[i] ? code_.constants : phase)
            .instructions.push_back({.kind = Instruction::kLoad, .slot = i, .tensor = node.tensor});
      } else if (node.is_reduction()) {
        const auto accumulator = std::ranges::find(code_.reductions, i) - code_.reductions.begin();
        phase.instructions.push_back({.kind = Instruction::kTakeResult,
                                      .slot = i,
                                      .accumulator = static_cast<int>(accumulator)});
      } else {
        Instruction apply{.kind = Instruction::kApply,
                          .slot = i,
                          .function = block_function(*node.formula, plan_.dtype)};
        for (const uint8_t input : node.inputs()) {
          const KernelNode& operand = plan_.nodes[input];
          const bool repeats = operand.kind == KernelNode::kNumber ||
                               (layout_.has_one_row && operand.is_per_row && !node.is_per_row);
          apply.repeated |= (repeats ? 1U : 0U) << apply.arity;
          apply.operands[apply.arity++] = node.is_per_row ? input : element_slot(input, !repeats);
        }
        phase.instructions.push_back(apply);
      }
    }
  }

  void add_reductions(NodeSet nodes, Phase& phase) {
    for (uint8_t i = 0; i < node_count(); ++i) {
      if (!has_dim(nodes, i)) continue;
      const KernelNode& node = plan_.nodes[i];
      phase.instructions.push_back(
          {.kind = node.kind == KernelNode::kSum ? Instruction::kAddToSum : Instruction::kAddToMax,
           .arity = 1,
           .operands = {element_slot(node.operands[0])},
           .accumulator = static_cast<int>(code_.reductions.size())});
      code_.reductions.push_back(i);
      if (layout_.is_along_rows && node.kind == KernelNode::kSum) fuse_product(phase.instructions);
    }
  }

  // If the last instruction sums a product that no other node reads, it takes the factors.
  void fuse_product(std::vector<Instruction>& list) const {
    const uint8_t slot = list.back().operands[0];
    if (slot >= kMaxKernelNodes || plan_.nodes[slot].formula != &formulas::mul_Tensor ||
        plan_.nodes[slot].is_per_row)
      return;
    int readers = 0;
    for (const KernelNode& node : plan_.nodes)
      readers += static_cast<int>(std::ranges::count(node.inputs(), slot));
    if (readers > 1) return;
    const auto product = std::ranges::find(list, slot, &Instruction::slot);
    if (product->repeated != 0) return;
    list.back().kind = Instruction::kAddProductsToSum;
    list.back().arity = 2;
    std::copy_n(product->operands, 2, list.back().operands);
    list.erase(product);
  }

  void add_store(const KernelStore& store) {
    const bool is_for_rows = store.kind == KernelStore::kRows;
    const uint8_t slot = is_for_rows ? store.node : element_slot(store.node);
    Phase& phase = is_for_rows ? code_.passes.back().for_rows : code_.passes.back().for_elements;
    if (store.kind == KernelStore::kTotals) {
      phase.instructions.push_back({.kind = Instruction::kAddToTotals,
                                    .arity = 1,
                                    .operands = {slot},
                                    .accumulator = static_cast<int>(code_.totals.size())});
      return code_.totals.push_back(store.tensor);
    }
    // Several threads may compute a per-row value that a pass reads, and only one may store it.
    const bool may_write_directly = !is_for_rows || plan_.steps.numel() == 1;
    for (Instruction& each : phase.instructions) {
      if (may_write_directly && each.kind == Instruction::kApply && each.slot == slot)
        each.tensor = store.tensor;
    }
    phase.instructions.push_back(
        {.kind = Instruction::kStore, .arity = 1, .operands = {slot}, .tensor = store.tensor});
  }

  // With `reuses`, a block is free again after the last use of its value, which keeps the blocks in
  // the first-level cache.
  void assign_blocks(Phase& phase, bool reuses) {
    const Instruction* last_use[kSlots] = {};
    for (const Instruction& each : phase.instructions) {
      for (int i = 0; i < each.arity; ++i) last_use[each.operands[i]] = &each;
    }
    const Instruction* definition[kSlots] = {};
    SmallVector<int, 16> free;
    for (Instruction& each : phase.instructions) {
      for (int i = 0; reuses && i < each.arity; ++i) {
        const uint8_t slot = each.operands[i];
        if (last_use[slot] == &each && definition[slot] != nullptr)
          free.push_back(std::exchange(definition[slot], nullptr)->block);
      }
      if (each.kind >= Instruction::kAddToSum) continue;
      if (free.empty()) free.push_back(code_.blocks++);
      each.block = free.back();
      free.pop_back();
      definition[each.slot] = &each;
    }
  }

  // Memory would idle while the instructions work in the cache, and they would stall in a burst of
  // prefetches. So all the instructions of these phases share the fetching of one block.
  void assign_prefetches(ArrayRef<Phase*> phases) const {
    SmallVector<uint8_t, 8> streams;
    const auto does_work = [](const Instruction& each) {
      return each.kind != Instruction::kLoad && each.kind != Instruction::kStore;
    };
    int64_t workers = 0, done = 0;
    for (const Phase* phase : phases) {
      for (const Instruction& each : phase->instructions) {
        workers += does_work(each) ? 1 : 0;
        if (!does_work(each) && plan_.tensors[each.tensor]->numel() >= kLeastPrefetched &&
            std::ranges::count(streams, each.tensor) == 0)
          streams.push_back(each.tensor);
      }
    }
    for (Phase* phase : phases) {
      phase->streams = streams;
      for (Instruction& each : phase->instructions) {
        if (!does_work(each)) continue;
        each.first_fetched =
            static_cast<int16_t>(round_up(layout_.size * done / workers, kMaxLanes));
        each.end_fetched =
            static_cast<int16_t>(round_up(layout_.size * ++done / workers, kMaxLanes));
      }
    }
  }

  const KernelPlan& plan_;
  BlockLayout layout_;
  Instructions& code_;
  std::bitset<kSlots> is_defined_;  // These slots keep their values from one pass to the next.
};

}  // namespace

Instructions::Instructions(const KernelPlan& plan, BlockLayout layout) {
  Translator(plan, layout, *this).run();
}

}  // namespace tenon::native
