// Runs a kernel plan on the CPU, one instruction at a time over blocks that fit in the first-level
// cache.
#include <bit>
#include <cmath>
#include <memory>

#include "core/parallel.h"
#include "native/cpu/block_code.h"
#include "native/cpu/convert.h"
#include "native/cpu/instructions.h"
#include "native/dispatch/tensor_spec.h"
#include "native/portable/reducers.h"

namespace tenon::native {
namespace {

// Says how the work is cut up, from the sizes alone. A step is one position within a row. A tile is
// some rows, and a block is some steps of a tile. Along rows, a block holds its rows one after
// another. Otherwise it holds one step of each.
struct Tiling {
  explicit Tiling(const KernelPlan& plan)
      : capacity(static_cast<int64_t>(sizeof(Block) / elementSize(plan.dtype))),
        tile_rows(capacity) {
    constexpr int64_t kFewTiles = 16, kEnoughTasks = 64, kNarrow = 8, kCached = 1 << 15;
    const int64_t rows = plan.rows.numel(), steps = plan.steps.numel();
    is_along_rows = plan.is_along_rows || (plan.rows.size(0) < kNarrow && steps >= kMaxLanes);
    if (is_along_rows) {
      block_steps = std::clamp<int64_t>(steps, 1, capacity);
      // Expanding a value overshoots the end of a row that is not whole vectors.
      tile_rows = std::max<int64_t>(
          (capacity - (block_steps % kMaxLanes == 0 ? 0 : kMaxLanes)) / block_steps, 1);
      if (tile_rows > kMaxLanes) tile_rows -= tile_rows % kMaxLanes;
    }
    tile_rows = std::min(tile_rows, rows);
    tiles = ceil_div(rows, tile_rows);
    blocks = ceil_div(steps, block_steps);
    if (tiles < kFewTiles && blocks > 1 && !plan.has_stores(KernelStore::kTotals))
      parts = std::clamp<int64_t>(tile_rows * steps * 4 / kGrain, 1,
                                  std::min(kEnoughTasks / tiles, blocks));
    has_cached_tiles =
        blocks == 1 || (plan.passes > 0 && parts == 1 && tile_rows * steps <= kCached);
  }

  bool is_along_rows, has_cached_tiles;
  int64_t capacity;  // A block holds this many values.
  int64_t tile_rows, block_steps = 1;
  int64_t tiles, blocks;
  int64_t parts = 1;  // With few tiles, each pass over a tile is divided into this many tasks.
};

// Holds one thread's values.
class Interpreter {
 public:
  Interpreter(const KernelPlan& plan, const Tiling& tiling, const Instructions& code)
      : plan_(plan),
        tiling_(tiling),
        code_(code),
        functions_(block_code(plan.dtype)),
        itemsize_(static_cast<int64_t>(elementSize(plan.dtype))),
        from_double_(converter(kDouble, plan.dtype)),
        blocks_(new Block[code.blocks]),
        accumulators_(code.reductions.size() * tiling.tile_rows) {
    for (const Tensor* tensor : plan.tensors) {
      const TensorImpl& fields = impl(*tensor);
      tensors_.push_back({fields.data(), static_cast<int64_t>(elementSize(fields.dtype)),
                          converter(fields.dtype, plan.dtype), converter(plan.dtype, fields.dtype),
                          fields.dtype == plan.dtype});
    }
    enter_tile(0);
    enter_block(0);
    execute(code.constants);
  }

  double* accumulators() { return accumulators_.data(); }
  void add_totals_to(double* totals) { totals_ = totals; }

  void start_tile(int64_t tile) {
    enter_tile(tile);
    for (size_t i = 0; i < code_.reductions.size(); ++i) {
      const bool sums = plan_.nodes[code_.reductions[i]].kind == KernelNode::kSum;
      std::fill_n(accumulators() + i * tiling_.tile_rows, rows_, sums ? 0 : -HUGE_VAL);
    }
  }

  void run_for_rows(int pass, bool stores = true) {
    if (code_.passes[pass].for_rows.instructions.empty()) return;
    is_for_rows_ = true;
    locate(0, 1);
    execute(code_.passes[pass].for_rows, stores);
  }

  void run_for_elements(int pass, int64_t begin, int64_t end) {
    const Phase& phase = code_.passes[pass].for_elements;
    for (int64_t block = begin; block < end && !phase.instructions.empty(); ++block) {
      enter_block(block);
      execute(phase);
    }
  }

  void run_tile(int64_t tile) {
    start_tile(tile);
    for (int pass = 0; pass <= plan_.passes; ++pass) {
      run_for_rows(pass);
      run_for_elements(pass, 0, tiling_.blocks);
    }
  }

 private:
  struct Side {
    char* data;
    int64_t itemsize;
    Converter load, store;
    bool has_compute_dtype;
    // The rest describes the current tile and block.
    char *tile = nullptr, *block = nullptr;
    bool is_dense = false;  // The block is consecutive elements of the tensor.
    bool is_part = false;   // It is every other element, as a part of complex numbers is.
    // Formulas, which work in whole vectors, can use the block where it lies.
    bool is_in_place = false;
  };

  static bool is_in_one_line(const Loop& loop, int64_t first, int64_t count) {
    return loop.rank() == 1 || first % loop.size(0) + count <= loop.size(0);
  }

  void enter_tile(int64_t tile) {
    row_ = tile * tiling_.tile_rows;
    rows_ = std::min(tiling_.tile_rows, plan_.rows.numel() - row_);
    for (int i = 0; i < std::ssize(tensors_); ++i)
      tensors_[i].tile = tensors_[i].data + plan_.rows.offset(i, row_) * tensors_[i].itemsize;
  }

  void enter_block(int64_t block) {
    is_for_rows_ = false;
    const int64_t step = block * tiling_.block_steps;
    locate(step, std::min(tiling_.block_steps, plan_.steps.numel() - step));
  }

  bool is_along_rows() const { return tiling_.is_along_rows && !is_for_rows_; }

  // Finds a block of the current tile in each tensor.
  void locate(int64_t step, int64_t steps) {
    step_ = step;
    steps_ = steps;
    const bool is_one_run =
        is_in_one_line(plan_.rows, row_, rows_) && is_in_one_line(plan_.steps, step_, steps_);
    const bool is_along = is_along_rows(), is_whole_vectors = rows_ * steps_ % kMaxLanes == 0;
    for (int i = 0; i < std::ssize(tensors_); ++i) {
      Side& side = tensors_[i];
      const int64_t row_stride = plan_.rows.stride(i, 0), step_stride = plan_.steps.stride(i, 0);
      side.block = side.tile +
                   (step < plan_.steps.size(0) ? step * step_stride : plan_.steps.offset(i, step)) *
                       side.itemsize;
      const int64_t stride = is_along ? step_stride : row_stride;
      const bool is_even = is_one_run && (!is_along || rows_ == 1 || row_stride == stride * steps_);
      side.is_dense = is_even && stride == 1;
      side.is_part = is_even && stride == 2 && side.has_compute_dtype;
      side.is_in_place = side.is_dense && side.has_compute_dtype && is_whole_vectors;
    }
  }

  void move(int tensor, char* block, bool loads) const {
    const Side& side = tensors_[tensor];
    const auto move_run = [&](char* elements, const Loop::Run& run, int64_t place) {
      elements += run.offset * side.itemsize;
      char* values = block + (place + run.place) * itemsize_;
      if (loads) return side.load(elements, run.stride, values, run.spacing, run.count);
      side.store(values, run.spacing, elements, run.stride, run.count);
    };
    if (side.is_dense || side.is_part)
      return move_run(side.block, {0, side.is_part ? 2 : 1, 0, 1, rows_ * steps_}, 0);
    // The longer side of the block runs inside.
    const bool by_rows = is_along_rows() && steps_ >= std::min<int64_t>(rows_, 8);
    const Loop &inner = by_rows ? plan_.steps : plan_.rows,
               &outer = by_rows ? plan_.rows : plan_.steps;
    for (int64_t i = 0; i < (by_rows ? rows_ : steps_); ++i) {
      char* line = side.data + outer.offset(tensor, (by_rows ? row_ : step_) + i) * side.itemsize;
      inner.for_each_run(tensor, by_rows ? step_ : row_, by_rows ? steps_ : rows_,
                         [&](Loop::Run run) {
                           if (by_rows) return move_run(line, run, i * steps_);
                           run.place *= steps_;
                           run.spacing *= steps_;
                           move_run(line, run, i);
                         });
    }
  }

  // Returns the address of the block to prefetch, or null if a block is not dense. That is the same
  // block of the next tile if all the passes share the fetching, and otherwise one that comes soon.
  const char* later(int tensor) const {
    const bool is_along = is_along_rows();
    if ((is_along ? plan_.steps : plan_.rows).stride(tensor, 0) != 1) return nullptr;
    const int64_t next_tile = tiling_.tile_rows * plan_.rows.stride(tensor, 0);
    const int64_t soon = 2 * (is_along ? tiling_.capacity : plan_.steps.stride(tensor, 0));
    const int64_t distance =
        tiling_.has_cached_tiles ? next_tile * (tiling_.blocks > 1 ? 1 : 2) : soon;
    return tensors_[tensor].block + distance * tensors_[tensor].itemsize;
  }

  // The lanes past the end of a block get zeros, since leftovers could be slow subnormals.
  void clear_tail(char* block) const {
    const int64_t count = rows_ * steps_;
    if (count % kMaxLanes != 0)
      std::memset(block + count * itemsize_, 0, (-count & (kMaxLanes - 1)) * itemsize_);
  }

  // Runs an instruction that defines a value, and returns the value's address.
  const void* define(const Instruction& instruction) {
    char* block = blocks_[instruction.block].bytes;
    const int tensor = instruction.tensor;
    const bool in_place = tensor >= 0 && tensors_[tensor].is_in_place;
    if (in_place) block = tensors_[tensor].block;
    if (instruction.kind == Instruction::kApply) {
      const void* operands[kMaxArity];
      for (int i = 0; i < instruction.arity; ++i) operands[i] = values_[instruction.operands[i]];
      instruction.function(operands, instruction.repeated, block, rows_ * steps_, block);
    } else if (instruction.kind == Instruction::kExpand) {
      functions_.expand(values_[instruction.operands[0]], rows_,
                        instruction.fills_block ? tiling_.block_steps : kMaxLanes, block);
    } else if (instruction.kind == Instruction::kNumber) {
      from_double_(&plan_.nodes[instruction.slot].number, 0, block, 1,
                   round_up(tiling_.tile_rows * tiling_.block_steps, kMaxLanes));
    } else if (instruction.kind == Instruction::kTakeResult) {
      from_double_(accumulators() + instruction.accumulator * tiling_.tile_rows, 1, block, 1,
                   rows_);
      clear_tail(block);
    } else if (!in_place) {
      move(tensor, block, /*loads=*/true);
      clear_tail(block);
    }
    return block;
  }

  void execute(const Phase& phase, bool stores = true) {
    struct Stream {
      const char* block;
      int64_t itemsize;
    };
    SmallVector<Stream, 8> streams;
    for (const uint8_t tensor : phase.streams) {
      if (const char* block = later(tensor)) streams.push_back({block, tensors_[tensor].itemsize});
    }
    for (const Instruction& instruction : phase.instructions) {
      for (const auto [block, size] : streams) {
        for (int64_t byte = instruction.first_fetched * size; byte < instruction.end_fetched * size;
             byte += 64)
          prefetch_to_l2(block + byte);
      }
      if (instruction.kind < Instruction::kAddToSum) {
        values_[instruction.slot] = define(instruction);
        continue;
      }
      const void* value = values_[instruction.operands[0]];
      if (instruction.kind == Instruction::kStore) {
        const Side& side = tensors_[instruction.tensor];
        const bool is_in_place = side.is_in_place && value == side.block;
        if (stores && !is_in_place) store(instruction.tensor, value);
      } else if (instruction.kind == Instruction::kAddToTotals) {
        functions_.sum_columns(value, rows_, steps_,
                               totals_ + instruction.accumulator * plan_.steps.numel() + step_);
      } else {
        accumulate(instruction, value);
      }
    }
    store_held();
  }

  // One part of complex numbers is held until the other comes, so that whole vectors are written.
  void store(int tensor, const void* value) {
    const Side& side = tensors_[tensor];
    if (!side.is_part)
      return move(tensor, static_cast<char*>(const_cast<void*>(value)), /*loads=*/false);
    char* other = held_tensor_ >= 0 ? tensors_[held_tensor_].block : nullptr;
    if (other != nullptr && std::abs(other - side.block) == itemsize_) {
      held_tensor_ = -1;
      if (other < side.block)
        return interleave(held_.bytes, value, itemsize_, rows_ * steps_, other);
      return interleave(value, held_.bytes, itemsize_, rows_ * steps_, side.block);
    }
    store_held();
    std::memcpy(held_.bytes, value, rows_ * steps_ * itemsize_);
    held_tensor_ = tensor;
  }

  void store_held() {
    if (held_tensor_ >= 0) move(std::exchange(held_tensor_, -1), held_.bytes, /*loads=*/false);
  }

  void accumulate(const Instruction& instruction, const void* value) {
    const bool sums = instruction.kind == Instruction::kAddToSum;
    double* results = accumulators() + instruction.accumulator * tiling_.tile_rows;
    if (instruction.kind == Instruction::kAddProductsToSum)
      return functions_.dot_rows(value, values_[instruction.operands[1]], rows_, steps_, results);
    if (tiling_.is_along_rows)
      return (sums ? functions_.sum_rows : functions_.max_rows)(value, rows_, steps_, results);
    (sums ? functions_.sum_columns : functions_.max_columns)(value, 1, rows_, results);
  }

  Block held_;
  int held_tensor_ = -1;
  const KernelPlan& plan_;
  const Tiling& tiling_;
  const Instructions& code_;
  BlockCode functions_;
  int64_t itemsize_;
  Converter from_double_;
  SmallVector<Side, 12> tensors_;
  std::unique_ptr<Block[]> blocks_;
  const void* values_[kSlots];
  std::vector<double> accumulators_;  // These are [reductions, rows of a tile].
  double* totals_ = nullptr;          // These are [totals, steps].

  // These describe the current block.
  int64_t row_ = 0, rows_ = 0, step_ = 0, steps_ = 0;
  bool is_for_rows_ = false;
};

int64_t cost_of_tile(const KernelPlan& plan, const Tiling& tiling) {
  return tiling.tile_rows * (plan.steps.numel() + 1) * (1 + std::ssize(plan.nodes) / 8);
}

// Each group of tiles has totals of its own, and these are added in order at the end.
void run_with_totals(const KernelPlan& plan, const Tiling& tiling, const Instructions& code) {
  const int64_t steps = plan.steps.numel(), size = std::ssize(code.totals) * steps;
  const int64_t groups = std::clamp<int64_t>(std::min(plan.rows.numel() / 16, tiling.tiles), 1, 32);
  const Tensor partials = allocate({{groups, size}, kDouble}, kCPU);
  auto* totals = partials.data_ptr<double>();
  parallel_for(groups, grain_for(cost_of_tile(plan, tiling) * tiling.tiles / groups),
               [&](int64_t begin, int64_t end) {
                 Interpreter interpreter(plan, tiling, code);
                 for (int64_t group = begin; group < end; ++group) {
                   std::fill_n(totals + group * size, size, 0);
                   interpreter.add_totals_to(totals + group * size);
                   for (int64_t tile = tiling.tiles * group / groups;
                        tile < tiling.tiles * (group + 1) / groups; ++tile)
                     interpreter.run_tile(tile);
                 }
               });
  block_code(kDouble).sum_columns(totals + size, groups - 1, size, totals);
  for (const uint8_t tensor : code.totals) {
    const Tensor& out = *plan.tensors[tensor];
    const Converter narrow = converter(kDouble, out.scalar_type());
    plan.steps.for_each_run(tensor, 0, steps, [&](const Loop::Run& run) {
      narrow(totals + run.place, run.spacing, impl(out).data() + run.offset * out.element_size(),
             run.stride, run.count);
    });
    totals += steps;
  }
}

// The threads meet after each pass, to join the results of its parts in order.
void run_in_parts(const KernelPlan& plan, const Tiling& tiling, const Instructions& code) {
  const int64_t parts = tiling.parts, size = std::ssize(code.reductions) * tiling.tile_rows;
  std::vector<double> results(tiling.tiles * size), partials(tiling.tiles * parts * size);
  int64_t known = 0;  // The earlier passes computed this many of a tile's accumulators.
  for (int pass = 0; pass <= plan.passes; ++pass) {
    const int64_t tasks = code.passes[pass].for_elements.instructions.empty() ? 1 : parts;
    parallel_for(tiling.tiles * tasks,
                 tasks == 1 ? tiling.tiles : grain_for(cost_of_tile(plan, tiling) / parts),
                 [&](int64_t begin, int64_t end) {
                   Interpreter interpreter(plan, tiling, code);
                   for (int64_t task = begin; task < end; ++task) {
                     const int64_t tile = task / tasks, part = task % tasks;
                     interpreter.start_tile(tile);
                     std::copy_n(results.data() + tile * size, known, interpreter.accumulators());
                     for (int earlier = 0; earlier <= pass; ++earlier)
                       interpreter.run_for_rows(earlier, part == 0);
                     interpreter.run_for_elements(pass, tiling.blocks * part / parts,
                                                  tiling.blocks * (part + 1) / parts);
                     std::copy_n(interpreter.accumulators(), size, partials.data() + task * size);
                   }
                 });
    const int64_t end = known + std::popcount(plan.reductions(pass)) * tiling.tile_rows;
    for (; known < end; ++known) {
      const bool sums =
          plan.nodes[code.reductions[known / tiling.tile_rows]].kind == KernelNode::kSum;
      for (int64_t tile = 0; tile < tiling.tiles; ++tile) {
        const double* own = &partials[tile * parts * size + known];
        double& result = results[tile * size + known] = own[0];
        for (int64_t part = 1; part < parts; ++part)
          result = sums ? result + own[part * size]
                        : kernel::Max<double>::join(result, own[part * size]);
      }
    }
  }
}

}  // namespace

void run_plan_cpu(const KernelPlan& plan) {
  const Tiling tiling(plan);
  const Instructions code(plan, {.is_along_rows = tiling.is_along_rows,
                                 .has_one_row = tiling.is_along_rows && tiling.tile_rows == 1,
                                 .has_whole_rows = tiling.is_along_rows && tiling.blocks == 1,
                                 .has_cached_tiles = tiling.has_cached_tiles,
                                 .size = tiling.tile_rows * tiling.block_steps});
  if (!code.totals.empty()) return run_with_totals(plan, tiling, code);
  if (tiling.parts > 1) return run_in_parts(plan, tiling, code);
  parallel_for(tiling.tiles, grain_for(cost_of_tile(plan, tiling)),
               [&](int64_t begin, int64_t end) {
                 Interpreter interpreter(plan, tiling, code);
                 for (int64_t tile = begin; tile < end; ++tile) interpreter.run_tile(tile);
               });
}

}  // namespace tenon::native
