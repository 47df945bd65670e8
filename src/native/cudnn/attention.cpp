// Attention through cuDNN.
#include "Config.h"
#include "native/engines/cudnn_wrappers.h"
#include "native/engines/expression.h"

#if !TENON_CUDNN_ENABLED()

namespace tenon::native {

bool cudnn_has_attention_backward(const Attention&) { return false; }
bool try_cudnn_attention(const Attention&) { return false; }
bool try_cudnn_attention_backward(const Attention&, const AttentionGradients&) { return false; }

}  // namespace tenon::native

#else

#include <tenon/functions.h>

#include <cmath>

#include "cuda/runtime.h"
#include "cudnn/attention.h"
#include "cudnn/version.h"
#include "native/formulas.h"

namespace tenon::native {
namespace {

bool is_broadcast(const Tensor& tensor, int64_t dim) {
  return tensor.size(dim) > 1 && tensor.stride(dim) == 0;
}

// cuDNN needs a mask with a value for every query and key. A mask that is broadcast over those
// stays with the native kernels, which need no copy of it. So does a float32 mask, which would lose
// digits in a cast.
bool takes_mask(const Tensor& mask, const Tensor& query) {
  if (!mask.defined()) return true;
  const bool has_every_score = !is_broadcast(mask, 2) && !is_broadcast(mask, 3);
  const bool keeps_digits =
      mask.scalar_type() == kBool || mask.scalar_type() == query.scalar_type();
  return mask.size(3) % 8 == 0 && has_every_score && keeps_digits;
}

bool is_supported(const Attention& problem, bool backward) {
  const Tensor& query = problem.query;
  const Tensor& key = problem.key;
  const Tensor& value = problem.value;
  if (!is_16_bit_float(query.scalar_type())) return false;
  const bool aligned_heads = query.size(3) % 8 == 0 && value.size(3) % 8 == 0;
  const bool valid_factors = problem.dropout < 1 && problem.scale > 0;
  const bool long_enough = key.size(2) > 1 && (!backward || query.size(2) > 1);
  const bool small_enough = std::max({query.numel(), key.numel(), value.numel()}) <= INT32_MAX &&
                            std::max(query.size(0), query.size(1)) <= UINT16_MAX;
  if (!aligned_heads || !valid_factors || !long_enough || !small_enough) return false;
  return takes_mask(problem.mask, query) &&
         cudnn::has_attention({.architecture = cuda::properties().architecture,
                               .backward = backward,
                               .dropout = problem.dropout > 0,
                               .head_size = std::max(query.size(3), value.size(3)),
                               .keys = key.size(2)});
}

// Returns a view or a copy that has no zero strides, and whose strides are aligned even in
// dimensions of size 1.
Tensor aligned(const Tensor& tensor) {
  const bool usable = has_aligned_rows(tensor) && !is_broadcast(tensor, 0) &&
                      !is_broadcast(tensor, 1) && !is_broadcast(tensor, 2);
  const Tensor rows = usable ? tensor : tensor.clone(MemoryFormat::Contiguous);
  Shape strides(rows.strides());
  for (int64_t dim = 2; dim >= 0; --dim) {
    if (rows.size(dim) == 1) strides[dim] = strides[dim + 1] * rows.size(dim + 1);
  }
  return make_view(rows, rows.sizes(), strides);
}

// cuDNN scales scores by log2(e), which would take bfloat16's lowest finite value to -inf.
Tensor with_headroom(const Tensor& mask) {
  Tensor out = mask.new_empty(mask.sizes());
  Expression e(kBFloat16);
  const Term given = e.input(mask);
  e.apply(formulas::where_self, {e.apply(formulas::isneginf_default, given), given,
                                 e.apply(formulas::maximum_default, {given, e.input(-0x1p126)})})
      .write_to(out);
  return out;
}

Attention prepared(Attention problem) {
  for (Tensor* tensor : {&problem.query, &problem.key, &problem.value, &problem.out})
    *tensor = aligned(*tensor);
  if (problem.logsumexp.defined() && alignment_of(problem.logsumexp.data_ptr(), 16) < 16)
    problem.logsumexp = problem.logsumexp.clone();
  if (Tensor& mask = problem.mask; mask.defined()) {
    for (const int64_t dim : {0, 1}) {
      if (is_broadcast(mask, dim)) mask = mask.narrow(dim, 0, 1);
    }
    const bool additive = mask.scalar_type() != kBool;
    if (!additive) mask = tenon::where(mask, 0, problem.query.new_full({}, -HUGE_VAL));
    if (problem.query.scalar_type() == kBFloat16 && additive) mask = with_headroom(mask);
    mask = aligned(mask);
  }
  return problem;
}

}  // namespace

bool cudnn_has_attention_backward(const Attention& problem) {
  return is_supported(problem, /*backward=*/true);
}

bool try_cudnn_attention(const Attention& problem) {
  return is_supported(problem, /*backward=*/false) &&
         cudnn::run_attention(prepared(problem), nullptr);
}

bool try_cudnn_attention_backward(const Attention& problem, const AttentionGradients& gradients) {
  if (!cudnn_has_attention_backward(problem)) return false;
  const AttentionGradients rows{.out = aligned(gradients.out),
                                .query = aligned(gradients.query),
                                .key = aligned(gradients.key),
                                .value = aligned(gradients.value),
                                .mask = {}};
  return cudnn::run_attention(prepared(problem), &rows);
}

}  // namespace tenon::native

#endif
