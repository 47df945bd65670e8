// Attention runs here one tile of queries at a time, against all the keys that the tile may see.
// A tile holds a bounded number of scores, unless 32 queries already have more keys than that.
#include "native/ops/attention/tiled_attention.h"

#include <tenon/functions.h>

#include "core/parallel.h"
#include "native/dispatch/layer_arguments.h"
#include "native/dispatch/tensor_spec.h"
#include "native/engines/each.h"
#include "native/engines/expression.h"
#include "native/engines/gemm_routing.h"
#include "native/engines/rows.h"
#include "native/portable/attention.h"

namespace tenon::native {
namespace {

struct Span {
  int64_t first, count;
};

// A block is a range of samples and a range of key heads, which share each batched GEMM.
struct HeadBlock {
  Span batches, heads;

  Tensor part_of(const Tensor& keys) const {
    return keys.narrow(0, batches.first, batches.count).narrow(1, heads.first, heads.count);
  }
};

// Cuts a problem into blocks, and the queries of each block into tiles.
class Tiling {
 public:
  explicit Tiling(const Attention& problem)
      : batches_(problem.key.size(0)), heads_(problem.key.size(1)), rows_(problem.query.size(2)) {
    // On the CPU a tile stays in a core's cache, and on a GPU it fills the chip.
    const bool cpu = problem.query.is_cpu();
    const int64_t scores = cpu ? 1 << 17 : 1 << 25;
    const int64_t keys = problem.key.size(2);
    const int64_t per_row = problem.query.size(1) / heads_ * keys;
    // Short tiles let causal attention skip most of the masked half of the scores.
    const int64_t causal_rows = cpu ? 128 : 512;
    tile_rows_ = std::min({std::max<int64_t>(scores / per_row / 32 * 32, 32), rows_,
                           problem.causal ? causal_rows : rows_});
    const int64_t per_head = tile_rows_ * per_row;
    tile_heads_ = std::clamp<int64_t>(scores / per_head, 1, heads_);
    // A block of several samples may need a copy of their keys, which counts against the bound.
    const int64_t per_batch = heads_ * (per_head + keys * problem.key.size(3));
    tile_batches_ = std::clamp<int64_t>(scores / per_batch, 1, batches_);
  }

  int64_t blocks() const {
    return ceil_div(batches_, tile_batches_) * ceil_div(heads_, tile_heads_);
  }
  int64_t tiles_per_block() const { return ceil_div(rows_, tile_rows_); }

  HeadBlock block(int64_t index) const {
    const int64_t per_batch = ceil_div(heads_, tile_heads_);
    return {span(index / per_batch, tile_batches_, batches_),
            span(index % per_batch, tile_heads_, heads_)};
  }
  Span rows(int64_t index) const { return span(index, tile_rows_, rows_); }

 private:
  static Span span(int64_t index, int64_t step, int64_t total) {
    return {index * step, std::min(step, total - index * step)};
  }

  int64_t batches_, heads_, rows_;
  int64_t tile_batches_, tile_heads_, tile_rows_;
};

// A tile is a range of the queries of one block. The query heads that share a key head are stacked
// as the rows of one matrix.
class Tile {
 public:
  Tile(const Attention& problem, const HeadBlock& block, Span rows)
      : problem_(problem),
        block_(block),
        rows_(rows),
        group_(problem.query.size(1) / problem.key.size(1)),
        keys_(problem.causal ? std::min(rows.first + rows.count, problem.key.size(2))
                             : problem.key.size(2)) {}

  // Returns the tile's part of a tensor whose sizes start with [B, H, L].
  Tensor part_of(const Tensor& queries) const {
    return queries.narrow(0, block_.batches.first, block_.batches.count)
        .narrow(1, block_.heads.first * group_, block_.heads.count * group_)
        .narrow(2, rows_.first, rows_.count);
  }
  // Returns that part as a batch of matrices, one for each sample and key head.
  Tensor matrices_of(const Tensor& queries) const {
    return part_of(queries).reshape({-1, group_ * rows_.count, queries.size(3)});
  }
  // Views such a batch of matrices as [samples, query heads, rows, columns] again.
  Tensor by_head(const Tensor& matrices) const {
    return matrices.view({block_.batches.count, -1, rows_.count, matrices.size(2)});
  }
  // Returns the rows of a block's keys, values or their gradients that the tile may see.
  Tensor visible(const Tensor& matrices) const { return matrices.narrow(1, 0, keys_); }
  Tensor visible_part_of(const Tensor& mask) const { return part_of(mask).narrow(3, 0, keys_); }

  // Returns the scaled products of the queries and the keys, with the masks applied.
  Tensor scores(const Tensor& queries, const Tensor& keys) const {
    Tensor scores =
        product_of(queries, visible(keys).mT(), compute_dtype(keys.scalar_type()), problem_.scale);
    const Tensor heads = by_head(scores);
    if (problem_.mask.defined()) {
      const Tensor mask = visible_part_of(problem_.mask);
      if (mask.scalar_type() == kBool) {
        heads.masked_fill_(mask.logical_not(), -HUGE_VAL);
      } else {
        heads.add_(mask);
      }
    }
    if (const int64_t later = keys_ - rows_.first; problem_.causal && later > 1) {
      heads.narrow(3, rows_.first, later)
          .masked_fill_(scores.new_ones({rows_.count, later}, kBool).triu_(1), -HUGE_VAL);
    }
    return scores;
  }

  // Applies dropout in place. Every call drops the same positions, in either pass.
  void drop(const Tensor& weights) const {
    if (problem_.dropout == 0) return;
    const int64_t per_head = problem_.query.size(2);
    const int64_t per_batch = problem_.query.size(1) * per_head;
    Each each(weights);
    const kernel::DropWeights work{
        each.view<4>(by_head(weights)),
        block_.batches.first * per_batch + block_.heads.first * group_ * per_head + rows_.first,
        per_batch,
        per_head,
        ceil_div(problem_.key.size(2), 4),
        each.address(problem_.seed),
        each.address(problem_.offset),
        problem_.dropout};
    each.run(work, {work.tile.sizes[0], work.tile.sizes[1], rows_.count, ceil_div(keys_, 4)},
             {.cost = 64});
  }

  static Tensor product_of(const Tensor& a, const Tensor& b, ScalarType dtype, double scale = 1) {
    Tensor out = a.new_empty({a.size(0), a.size(1), b.size(2)}, dtype);
    multiply_into(out, a, b, {.alpha = scale});
    return out;
  }

 private:
  const Attention& problem_;
  HeadBlock block_;
  Span rows_;
  int64_t group_, keys_;
};

// On the CPU the threads share the range. On a GPU one thread launches all of it.
void for_each(const Attention& problem, int64_t count, FunctionRef<void(int64_t, int64_t)> work) {
  if (problem.query.is_cpu()) return parallel_for(count, 1, work);
  work(0, count);
}

void attend(const Attention& problem, const Tile& tile, const Tensor& keys, const Tensor& values) {
  const Tensor scores = tile.scores(gemm_operand(tile.matrices_of(problem.query)), keys);
  const ScalarType dtype = values.scalar_type();
  const bool narrows = dtype != scores.scalar_type() && problem.dropout == 0;
  const Tensor weights = narrows ? scores.new_empty(scores.sizes(), dtype) : scores;
  Rows rows{RowOperation::kSafeSoftmax, scores.size(2), scores, weights};
  // The safe softmax stores each row's logsumexp in `mean`.
  if (problem.logsumexp.defined())
    rows.mean = scores.new_empty({scores.size(0), scores.size(1), 1});
  map_rows(rows);
  if (rows.mean.defined())
    tile.part_of(problem.logsumexp).copy_(tile.by_head(rows.mean).squeeze(3));
  tile.drop(weights);
  tile.part_of(problem.out)
      .copy_(tile.by_head(Tile::product_of(weights.to(dtype), tile.visible(values), dtype)));
}

// The gradients of a block's keys and values are summed over its tiles, in the compute dtype.
struct BlockGradients {
  Tensor keys, values;
};

void attend_backward(const Attention& problem, const AttentionGradients& gradients,
                     const Tile& tile, const Tensor& keys, const Tensor& values,
                     const BlockGradients& sums) {
  const ScalarType dtype = keys.scalar_type();
  const ScalarType compute = compute_dtype(dtype);
  const Tensor queries = gemm_operand(tile.matrices_of(problem.query));
  const Tensor grad_out = gemm_operand(tile.matrices_of(gradients.out));

  const Tensor weights = tile.scores(queries, keys);
  // Some back ends give -inf for a row that is all masked.
  const Tensor logsumexp =
      tile.matrices_of(problem.logsumexp.unsqueeze(3)).clamp_min(-largest_finite(compute));
  Expression softmax(compute);
  exp(softmax.input(weights) - softmax.input(logsumexp)).write_to(weights);

  const Tensor grad_weights = Tile::product_of(grad_out, tile.visible(values).mT(), compute);
  tile.drop(grad_weights);
  const Tensor expected =
      widened(grad_out).mul(tile.matrices_of(problem.out)).sum(2, /*keepdim=*/true);
  const Tensor grad_scores =
      dtype == compute ? grad_weights : weights.new_empty(weights.sizes(), dtype);
  Expression chain(compute, dtype);
  ((chain.input(grad_weights) - chain.input(expected)) * chain.input(weights))
      .write_to(grad_scores);
  if (gradients.mask.defined())
    tile.visible_part_of(gradients.mask).copy_(tile.by_head(grad_scores));

  tile.drop(weights);
  multiply_into(tile.visible(sums.values), weights.to(dtype).mT(), grad_out, {.beta = 1});
  multiply_into(tile.visible(sums.keys), grad_scores.mT(), queries,
                {.alpha = problem.scale, .beta = 1});
  tile.part_of(gradients.query)
      .copy_(tile.by_head(Tile::product_of(grad_scores, tile.visible(keys), dtype, problem.scale)));
}

}  // namespace

void attend_in_tiles(const Attention& problem) {
  const Tiling tiling(problem);
  const int64_t per_block = tiling.tiles_per_block();
  for_each(problem, tiling.blocks() * per_block, [&](int64_t begin, int64_t end) {
    Tensor keys, values;
    for (int64_t index = begin; index < end; ++index) {
      const HeadBlock block = tiling.block(index / per_block);
      if (index == begin || index % per_block == 0) {
        keys = gemm_operand(block.part_of(problem.key)).flatten(0, 1);
        values = gemm_operand(block.part_of(problem.value)).flatten(0, 1);
      }
      attend(problem, Tile(problem, block, tiling.rows(index % per_block)), keys, values);
    }
  });
}

void attend_in_tiles_backward(const Attention& problem, const AttentionGradients& gradients) {
  const Tiling tiling(problem);
  const ScalarType compute = compute_dtype(problem.query.scalar_type());
  if (gradients.mask.defined() && problem.causal) gradients.mask.zero_();
  for_each(problem, tiling.blocks(), [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      const HeadBlock block = tiling.block(index);
      const Tensor keys = gemm_operand(block.part_of(problem.key)).flatten(0, 1);
      const Tensor values = gemm_operand(block.part_of(problem.value)).flatten(0, 1);
      const BlockGradients sums{keys.new_zeros(keys.sizes(), compute),
                                values.new_zeros(values.sizes(), compute)};
      for (int64_t tile = 0; tile < tiling.tiles_per_block(); ++tile)
        attend_backward(problem, gradients, Tile(problem, block, tiling.rows(tile)), keys, values,
                        sums);
      block.part_of(gradients.key).copy_(sums.keys.unflatten(0, {block.batches.count, -1}));
      block.part_of(gradients.value).copy_(sums.values.unflatten(0, {block.batches.count, -1}));
    }
  });
}

}  // namespace tenon::native
