// Looking up rows of a table, singly or in bags.
#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/bags.h"
#include "native/engines/gather_scatter.h"
#include "native/engines/kernel_program.h"

namespace tenon::native {
namespace {

constexpr auto kSum = static_cast<int64_t>(BagMode::kSum),
               kMean = static_cast<int64_t>(BagMode::kMean),
               kMax = static_cast<int64_t>(BagMode::kMax);

void check_table(const char* name, const Tensor& table, const Tensor& indices) {
  TENON_CHECK(table.dim() == 2, "expected {} to have 2 dimensions, got shape {}", name,
              table.sizes());
  check_index_dtype("indices", indices);
}

void check_mode(int64_t mode) {
  TENON_CHECK(mode >= kSum && mode <= kMax,
              "expected a mode of 0 (sum), 1 (mean) or 2 (max), got {}", mode);
}

void check_bags(const Tensor& weight, const Tensor& indices, const Tensor& offsets, int64_t mode,
                const Tensor& per_sample_weights, bool include_last_offset) {
  check_table("weight", weight, indices);
  check_index_dtype("offsets", offsets);
  TENON_CHECK(indices.dim() == 1 && offsets.dim() == 1,
              "expected 1-d indices and offsets, got shapes {} and {}", indices.sizes(),
              offsets.sizes());
  check_mode(mode);
  TENON_CHECK(!include_last_offset || offsets.numel() > 0,
              "expected the last offset in offsets, got none");
  if (per_sample_weights.defined()) {
    check_same_dtype("per_sample_weights", per_sample_weights, "weight", weight);
    TENON_CHECK(mode == kSum && per_sample_weights.sizes() == indices.sizes(),
                "expected per_sample_weights of shape {} and mode 0, got shape {} and mode {}",
                indices.sizes(), per_sample_weights.sizes(), mode);
  }
}

Tensor dense_longs(const Tensor& integers) { return integers.to(kLong).contiguous(); }

// Returns the bag that each index belongs to, which ATen calls offset2bag. Its forward pass may
// leave that empty.
Tensor bags_of(const Tensor& indices, const Tensor& offsets, const Tensor& offset2bag) {
  if (offset2bag.numel() > 0) return offset2bag;
  check_index_dtype("offsets", offsets);
  return number_bags(dense_longs(offsets).view(-1), indices.numel());
}

// Returns, for each index, its bag's row of `grad`. An index beyond the last bag gets zeros.
Tensor gradient_of_each(const Tensor& grad, const Tensor& indices, const Tensor& offset2bag) {
  check_table("grad", grad, indices);
  check_shape("offset2bag", offset2bag, indices.sizes());
  return tenon::constant_pad_nd(widened(grad), {0, 0, 0, 1}).index_select(0, offset2bag);
}

void check_dense(bool sparse) {
  TENON_CHECK(!sparse, "expected sparse to be false, as Tenon has no sparse tensors");
}

}  // namespace

TensorSpec embedding_meta(const Tensor& weight, const Tensor& indices, int64_t, bool, bool) {
  check_table("weight", weight, indices);
  TensorSpec spec{indices.sizes(), weight.scalar_type()};
  spec.shape.push_back(weight.size(1));
  return spec;
}

void embedding_kernel(const Tensor& weight, const Tensor& indices, int64_t, bool, bool,
                      const Tensor& out) {
  gather_indexed(
      along("embedding", out.view({-1, weight.size(1)}), weight, 0, indices.reshape({-1, 1})));
}

// A row that is indexed twice is written twice with the same values, so the order does not matter.
void embedding_renorm_(const Tensor& self, const Tensor& indices, double max_norm,
                       double norm_type) {
  check_table("self", self, indices);
  const Tensor flat_indices = indices.reshape(-1);
  const Tensor rows = tenon::index(self, {flat_indices});
  KernelProgram program(rows, /*reduced=*/0b10);
  const KernelValue x = program.load(rows);
  const KernelValue norm =
      norm_type == 2 ? sqrt(row_sum(x * x))
                     : program.load(tenon::linalg_vector_norm(rows, norm_type, 1, /*keepdim=*/true,
                                                              compute_dtype(rows.scalar_type())));
  program.store(rows, x * select(max_norm < norm, max_norm / (norm + 1e-7), 1));
  program.run();
  tenon::index_put_(self, {flat_indices}, rows);
}

Tensor embedding_dense_backward(const Tensor& grad_output, const Tensor& indices,
                                int64_t num_weights, int64_t padding_idx, bool scale_grad_by_freq) {
  check_index_dtype("indices", indices);
  TENON_CHECK(grad_output.dim() == indices.dim() + 1 &&
                  grad_output.sizes().slice(0, indices.dim()) == indices.sizes(),
              "expected grad_output with a row for each of indices of shape {}, got shape {}",
              indices.sizes(), grad_output.sizes());
  const Tensor flat_indices = indices.reshape(-1);
  const Tensor rows = widened(grad_output).reshape({flat_indices.numel(), grad_output.size(-1)});
  const Tensor sums = rows.new_zeros({num_weights, rows.size(1)}).index_add_(0, flat_indices, rows);
  if (scale_grad_by_freq) {
    const Tensor counts = flat_indices.new_zeros(num_weights)
                              .index_add_(0, flat_indices, tenon::ones_like(flat_indices));
    sums.div_(counts.clamp_min_(1).unsqueeze(1));
  }
  if (padding_idx >= 0 && padding_idx < num_weights) sums[padding_idx].zero_();
  return sums.to(grad_output.scalar_type());
}

std::tuple<Tensor, Tensor, Tensor, Tensor> embedding_bag_with_padding(
    const Tensor& weight, const Tensor& indices, const Tensor& offsets, bool, int64_t mode, bool,
    const Tensor& per_sample_weights, bool include_last_offset, int64_t padding_idx) {
  check_bags(weight, indices, offsets, mode, per_sample_weights, include_last_offset);
  const int64_t bags = offsets.numel() - (include_last_offset ? 1 : 0);
  const ScalarType index_dtype = promoteTypes(indices.scalar_type(), offsets.scalar_type());
  const Tensor starts = dense_longs(offsets);
  const Tensor bag_of = number_bags(starts, indices.numel());
  const Bags work{
      .mode = static_cast<BagMode>(mode),
      .table = weight,
      .indices = dense_longs(indices),
      .offsets = starts,
      .weights = per_sample_weights.defined() ? widened(per_sample_weights).contiguous() : Tensor(),
      .padding_index = padding_idx,
      .out = weight.new_empty({bags, weight.size(1)}),
      .sizes = starts.new_empty(bags),
      .max_indices = mode == kMax ? starts.new_empty({bags, weight.size(1)}) : Tensor()};
  reduce_bags(work);
  return {work.out, bag_of.to(index_dtype), work.sizes.to(index_dtype),
          (mode == kMax ? work.max_indices : work.sizes.clone()).to(index_dtype)};
}

std::tuple<Tensor, Tensor, Tensor, Tensor> embedding_bag(
    const Tensor& weight, const Tensor& indices, const Tensor& offsets, bool scale_grad_by_freq,
    int64_t mode, bool sparse, const Tensor& per_sample_weights, bool include_last_offset,
    std::optional<int64_t> padding_idx) {
  check_table("weight", weight, indices);
  const int64_t padding = padding_idx ? wrap_dim(*padding_idx, weight.size(0), "padding_idx") : -1;
  return embedding_bag_with_padding(weight, indices, offsets, scale_grad_by_freq, mode, sparse,
                                    per_sample_weights, include_last_offset, padding);
}

std::tuple<Tensor, Tensor, Tensor, Tensor> embedding_bag(
    const Tensor& weight, const Tensor& indices, const Tensor& offsets, bool scale_grad_by_freq,
    int64_t mode, bool sparse, const Tensor& per_sample_weights, bool include_last_offset) {
  return embedding_bag_with_padding(weight, indices, offsets, scale_grad_by_freq, mode, sparse,
                                    per_sample_weights, include_last_offset, -1);
}

Tensor embedding_backward(const Tensor& grad, const Tensor& indices, int64_t num_weights,
                          int64_t padding_idx, bool scale_grad_by_freq, bool sparse) {
  check_dense(sparse);
  return native::embedding_dense_backward(grad, indices, num_weights, padding_idx,
                                          scale_grad_by_freq);
}

Tensor embedding_bag_dense_backward(const Tensor& grad, const Tensor& indices,
                                    const Tensor& offset2bag, const Tensor& bag_size,
                                    const Tensor& maximum_indices, int64_t num_weights,
                                    bool scale_grad_by_freq, int64_t mode,
                                    const Tensor& per_sample_weights, int64_t padding_idx) {
  check_table("grad", grad, indices);
  check_mode(mode);
  check_shape("per_sample_weights", per_sample_weights, indices.sizes());
  Tensor bags = widened(grad);
  const auto sizes = [&] { return bag_size.narrow(0, 0, grad.size(0)).unsqueeze(1); };
  if (mode == kMax) {
    check_shape("maximum_indices", maximum_indices, grad.sizes());
    const Tensor empty = sizes() == 0;
    return bags.new_zeros({num_weights, grad.size(1)})
        .scatter_add_(0, maximum_indices.to(kLong).masked_fill(empty, 0),
                      bags.masked_fill(empty, 0))
        .to(grad.scalar_type());
  }
  if (mode == kMean) bags = bags / sizes().clamp_min(1);
  const Tensor rows = gradient_of_each(bags, indices, offset2bag);
  if (per_sample_weights.defined()) rows.mul_(per_sample_weights.unsqueeze(1));
  return native::embedding_dense_backward(rows, indices, num_weights, padding_idx,
                                          scale_grad_by_freq)
      .to(grad.scalar_type());
}

Tensor embedding_bag_backward(const Tensor& grad, const Tensor& indices, const Tensor& offsets,
                              const Tensor& offset2bag, const Tensor& bag_size,
                              const Tensor& maximum_indices, int64_t num_weights,
                              bool scale_grad_by_freq, int64_t mode, bool sparse,
                              const Tensor& per_sample_weights, int64_t padding_idx) {
  check_dense(sparse);
  return embedding_bag_dense_backward(grad, indices, bags_of(indices, offsets, offset2bag),
                                      bag_size, maximum_indices, num_weights, scale_grad_by_freq,
                                      mode, per_sample_weights, padding_idx);
}

Tensor embedding_bag_per_sample_weights_backward(const Tensor& grad, const Tensor& weight,
                                                 const Tensor& indices, const Tensor& offsets,
                                                 const Tensor& offset2bag, int64_t mode,
                                                 int64_t padding_idx) {
  TENON_CHECK(mode == kSum, "expected mode 0 (sum), got {}", mode);
  check_table("grad", grad, indices);
  check_table("weight", weight, indices);
  check_same_dtype("weight", weight, "grad", grad);
  TENON_CHECK(indices.dim() == 1 && weight.size(1) == grad.size(1),
              "expected 1-d indices and a weight with {} columns like grad, got shapes {} and {}",
              grad.size(1), indices.sizes(), weight.sizes());
  const Tensor bag_of = bags_of(indices, offsets, offset2bag);
  check_index_dtype("offset2bag", bag_of);
  check_shape("offset2bag", bag_of, indices.sizes());
  return dot_with_bags(weight, indices.contiguous(), grad, bag_of.contiguous(), padding_idx);
}

}  // namespace tenon::native
