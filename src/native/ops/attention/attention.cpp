// The attention operators: their checks, and the choice of back end.
#include "native/ops/attention/attention.h"

#include <tenon/context.h>
#include <tenon/functions.h>

#include <cmath>

#include "autograd/recording.h"
#include "core/backend.h"
#include "cuda/runtime.h"
#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/cudnn_wrappers.h"
#include "native/engines/flash_attention.h"
#include "native/ops/attention/tiled_attention.h"
#include "native/portable/heads.h"

namespace tenon::native {
namespace {

using Scale = std::optional<double>;

// A policy says how an operator chooses between cuDNN and the native kernels. The two drop
// different weights, so with dropout both passes must use the same back end.
enum class Policy {
  kFastest,           // No backward pass follows, so the faster back end runs.
  kNativeForDropout,  // The faster back end runs, but dropout always uses the native kernels.
  kPreferCudnn,       // cuDNN runs wherever it can, whatever the size.
};

void check_inputs(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                  double dropout) {
  check_same_dtype("key", key, "query", query);
  check_same_dtype("value", value, "query", query);
  TENON_CHECK(
      query.dim() >= 2 && key.dim() >= 2 && value.dim() >= 2 && query.size(-1) == key.size(-1) &&
          key.size(-2) == value.size(-2),
      "expected query [..., L, D], key [..., S, D] and value [..., S, E], got shapes {}, {} and {}",
      query.sizes(), key.sizes(), value.sizes());
  if (mask.defined()) check_dtype("the mask", mask, dtype_set(kBool, kFloat, query.scalar_type()));
  TENON_CHECK(dropout >= 0 && dropout <= 1, "expected dropout_p in [0, 1], got {}", dropout);
}

Tensor expanded_mask(const Tensor& mask, IntArrayRef scores, Device device) {
  if (!mask.defined()) return {};
  TENON_CHECK(broadcasts_to(mask.sizes(), scores),
              "expected a mask that broadcasts to {}, got shape {}", scores, mask.sizes());
  return mask.to(device).expand(scores);
}

// Whether the tensors are [B, H, L, D], [B, G, S, D] and [B, G, S, E], where G divides H.
bool has_grouped_heads(const Tensor& query, const Tensor& key, const Tensor& value) {
  if (query.dim() != 4 || key.dim() != 4 || value.dim() != 4) return false;
  if (key.size(0) != query.size(0)) return false;
  if (key.sizes().slice(0, 2) != value.sizes().slice(0, 2)) return false;
  const int64_t heads = query.size(1), key_heads = key.size(1);
  return key_heads > 0 ? heads % key_heads == 0 : heads == 0;
}

// Checks the arguments, and returns the problem without its results.
Attention describe(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                   double dropout, bool causal, Scale scale) {
  check_inputs(query, key, value, mask, dropout);
  TENON_CHECK(has_grouped_heads(query, key, value),
              "expected query [B, H, L, D], key [B, G, S, D] and value [B, G, S, E] where G "
              "divides H, got shapes {}, {} and {}",
              query.sizes(), key.sizes(), value.sizes());
  const Shape scores{query.size(0), query.size(1), query.size(2), key.size(2)};
  Attention problem{.query = query,
                    .key = key,
                    .value = value,
                    .mask = expanded_mask(mask, scores, query.device()),
                    .causal = causal,
                    .scale = scale.value_or(1 / std::sqrt(std::max<int64_t>(query.size(3), 1))),
                    .dropout = dropout};
  // Back ends take no empty tensor. Heads of a single zero give the same scores as empty heads.
  if (query.size(3) == 0) {
    problem.query = query.new_zeros({scores[0], scores[1], scores[2], 1});
    problem.key = key.new_zeros({scores[0], key.size(1), scores[3], 1});
  }
  return problem;
}

// Allocates a tensor like `model` whose heads have this size. If the model's heads are interleaved
// in memory, so are the result's, and the caller can merge them without a copy.
Tensor new_heads(const Tensor& model, int64_t size) {
  const Shape shape{model.size(0), model.size(1), model.size(2), size};
  const Shape order = stride_order(model.sizes(), {model.strides()});
  return allocate(
      {shape, model.scalar_type(), order[0] == 3 ? dense_strides(shape, order) : Shape()},
      model.device());
}

// cuDNN compiles a kernel for each shape, which is worth its time only for a large problem.
bool is_large_enough_for_cudnn(const Attention& problem) {
  constexpr int64_t kLeastMultiplications = int64_t{1} << 31;
  const int64_t keys = problem.key.size(2);
  return keys > 0 && problem.query.numel() >= kLeastMultiplications / keys;
}

// Whether to try cuDNN before the native kernels.
bool chooses_cudnn(const Attention& problem, Policy policy) {
  if (!problem.query.is_cuda()) return false;
  const bool has_dropout = problem.dropout > 0;
  const bool is_faster = globalContext().userEnabledCuDNN() && is_large_enough_for_cudnn(problem);
  switch (policy) {
    case Policy::kFastest: return is_faster;
    case Policy::kNativeForDropout: return is_faster && !has_dropout;
    case Policy::kPreferCudnn: return !has_dropout || cudnn_has_attention_backward(problem);
  }
  return false;
}

bool try_flash_attention(const Attention& problem) {
  return problem.query.is_cuda() ? try_flash_attention_cuda(problem)
                                 : try_flash_attention_cpu(problem);
}

// Allocates the problem's results and its random state, and runs the forward pass.
void attend(Attention& problem, Policy policy, bool with_logsumexp) {
  const Tensor& query = problem.query;
  problem.out = new_heads(query, problem.value.size(3));
  if (with_logsumexp)
    problem.logsumexp =
        query.new_empty(query.sizes().slice(0, 3), compute_dtype(query.scalar_type()));
  if (policy != Policy::kFastest || problem.dropout > 0) {
    problem.seed = query.new_empty({}, kLong);
    if (problem.dropout > 0) {
      problem.seed.random_();
    } else {
      problem.seed.zero_();
    }
    problem.offset = query.new_zeros({}, kLong);
  }
  if (query.is_meta() || query.numel() == 0) return;
  if (problem.value.numel() == 0) {
    problem.out.zero_();
    if (with_logsumexp) problem.logsumexp.zero_();
    return;
  }
  const DeviceGuard guard(query.device());
  if (chooses_cudnn(problem, policy)) {
    if (try_cudnn_attention(problem)) return;
    TENON_CHECK(policy != Policy::kPreferCudnn || problem.dropout == 0,
                "cuDNN has no engine for dropout on a query of shape {}", query.sizes());
  }
  note_backend(Backend::kNative);
  if (!try_flash_attention(problem)) attend_in_tiles(problem);
}

// The forward pass returns these tensors for the backward pass.
struct SavedTensors {
  const Tensor &out, &logsumexp, &seed, &offset;
};

// Checks the saved tensors and `grad_out`, and puts the former into the problem.
void restore(Attention& problem, const Tensor& grad_out, const SavedTensors& saved) {
  const Tensor& query = problem.query;
  const Shape shape{query.size(0), query.size(1), query.size(2), problem.value.size(3)};
  for (const auto& [name, tensor] : {std::pair("grad_out", &grad_out), {"out", &saved.out}}) {
    check_shape(name, *tensor, shape);
    check_same_dtype(name, *tensor, "query", query);
  }
  const Tensor rows = saved.logsumexp.dim() == 4 ? saved.logsumexp.squeeze(3) : saved.logsumexp;
  TENON_CHECK(rows.dim() == 3 && rows.sizes().slice(0, 2) == query.sizes().slice(0, 2) &&
                  rows.size(2) >= shape[2],
              "expected the logsumexp of a query of shape {}, got shape {}", query.sizes(),
              saved.logsumexp.sizes());
  problem.out = saved.out;
  problem.logsumexp =
      rows.narrow(2, 0, shape[2]).to(compute_dtype(query.scalar_type())).contiguous();
  if (problem.dropout == 0) return;
  for (const Tensor* word : {&saved.seed, &saved.offset}) {
    TENON_CHECK(word->defined() && word->numel() == 1 && word->scalar_type() == kLong,
                "expected the random state of the forward pass, for a dropout_p of {}",
                problem.dropout);
  }
  problem.seed = saved.seed.to(query.device());
  problem.offset = saved.offset.to(query.device());
}

// Runs the backward pass. `query` and `key` are the caller's, since describe() may replace them.
AttentionGradients attend_backward(const Tensor& query, const Tensor& key, Attention problem,
                                   const Tensor& grad_out, const SavedTensors& saved, Policy policy,
                                   bool for_mask = false) {
  restore(problem, grad_out, saved);
  const auto like = [](const Tensor& model) { return new_heads(model, model.size(3)); };
  AttentionGradients gradients{.out = grad_out,
                               .query = like(query),
                               .key = like(key),
                               .value = like(problem.value),
                               .mask = {}};
  if (for_mask) gradients.mask = query.new_empty(problem.mask.sizes());
  if (query.is_meta()) return gradients;
  TENON_CHECK(query.size(3) > 0, "expected heads of a positive size, got a query of shape {}",
              query.sizes());
  if (query.numel() == 0 || problem.value.numel() == 0) {
    for (const Tensor& gradient :
         {gradients.query, gradients.key, gradients.value, gradients.mask}) {
      if (gradient.defined()) gradient.zero_();
    }
    return gradients;
  }
  const DeviceGuard guard(query.device());
  const Context& context = globalContext();
  const bool repeatable = context.deterministicAlgorithms() || context.deterministicCuDNN();
  // With dropout the forward pass has fixed the back end, even if determinism was asked for.
  const bool may_vary = !repeatable || problem.dropout > 0;
  // Only the tiled kernels compute the mask's gradient.
  if (!for_mask && chooses_cudnn(problem, policy) && may_vary) {
    note_nondeterministic("cuDNN's attention adds up the gradient of the query in any order");
    if (try_cudnn_attention_backward(problem, gradients)) return gradients;
    TENON_CHECK(problem.dropout == 0, "cuDNN has no engine for dropout on a query of shape {}",
                query.sizes());
  }
  attend_in_tiles_backward(problem, gradients);
  return gradients;
}

// Calls an operator that returns what its gradient needs. `mask` is not expanded, so that its
// gradient is not either.
Tensor recorded_attention(const Attention& problem, const Tensor& mask) {
  const auto& p = problem;
  if (p.dropout > 0 && !mask.requires_grad() && chooses_cudnn(p, Policy::kFastest) &&
      cudnn_has_attention_backward(p))
    return std::get<0>(tenon::_scaled_dot_product_cudnn_attention(
        p.query, p.key, p.value, mask, /*compute_log_sumexp=*/true, p.dropout, p.causal,
        /*return_debug_mask=*/false, p.scale));
  return std::get<0>(tenon::_scaled_dot_product_efficient_attention(
      p.query, p.key, p.value, mask, /*compute_log_sumexp=*/true, p.dropout, p.causal, p.scale));
}

// Returns the sizes before [heads, length, size], if there are any.
IntArrayRef batch_sizes(const Tensor& tensor) {
  return tensor.sizes().slice(0, std::max<int64_t>(tensor.dim() - 3, 0));
}
int64_t heads_of(const Tensor& tensor) { return tensor.dim() > 2 ? tensor.size(-3) : 1; }

// Broadcasts the tensor to these batch sizes and heads, and merges its batch dimensions into one.
Tensor as_4d(const Tensor& tensor, IntArrayRef batch, int64_t heads) {
  if (tensor.dim() == 4 && batch == tensor.sizes().slice(0, 1) && tensor.size(1) == heads)
    return tensor;
  const int64_t own = heads_of(tensor);
  const Tensor repeated =
      own != heads && own != 1 ? tensor.repeat_interleave(heads / own, -3) : tensor;
  Shape shape(batch);
  shape.append({heads, tensor.size(-2), tensor.size(-1)});
  return repeated.expand(shape).reshape({product(batch), heads, tensor.size(-2), tensor.size(-1)});
}

// A mask that already broadcasts to four dimensions is left alone, since as_4d() may copy it.
Tensor mask_as_4d(const Tensor& mask, IntArrayRef batch) {
  if (!mask.defined() || mask.dim() <= 3 || batch.size() == 1) return mask;
  return as_4d(mask, batch, mask.size(-3));
}

// Returns the number of heads that the three broadcast to. With `enable_gqa` it is the query's.
int64_t result_heads(const Tensor& query, const Tensor& key, const Tensor& value, bool enable_gqa) {
  if (enable_gqa || heads_of(query) != 1) return heads_of(query);
  return heads_of(key) != 1 ? heads_of(key) : heads_of(value);
}

// The host can read the extents, so the CPU's kernels never meet the keys that no query sees.
void drop_unseen_keys(Attention& problem) {
  const Tensor extents = std::exchange(problem.extents, {}).contiguous();
  int64_t begin = problem.key.size(2), end = 0;
  for (const kernel::Extent& row :
       ArrayRef(static_cast<const kernel::Extent*>(extents.data_ptr()), extents.numel() / 3)) {
    begin = std::min<int64_t>(begin, row.begin);
    end = std::max<int64_t>(end, row.end);
  }
  problem.key = problem.key.slice(2, begin, end);
  problem.value = problem.value.slice(2, begin, end);
  problem.mask = problem.mask.slice(3, begin, end);
}

}  // namespace

void attend_into(Attention given, bool shape_repeats) {
  Attention problem =
      describe(given.query, given.key, given.value, given.mask, 0, given.causal, given.scale);
  problem.out = std::move(given.out);
  problem.extents = std::move(given.extents);
  if (problem.extents.defined() && problem.out.is_cpu()) drop_unseen_keys(problem);
  if (problem.value.numel() == 0) {
    problem.out.zero_();
    return;
  }
  const DeviceGuard guard(problem.out.device());
  if (problem.extents.defined()) {
    problem.extents =
        problem.extents.expand({problem.out.size(0), problem.out.size(1), problem.out.size(2), 3});
  } else if (shape_repeats && chooses_cudnn(problem, Policy::kFastest) &&
             try_cudnn_attention(problem)) {
    return;
  }
  note_backend(Backend::kNative);
  if (!try_flash_attention(problem)) attend_in_tiles(problem);
}

Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const Tensor& attn_mask, double dropout_p, bool is_causal,
                                    Scale scale, bool enable_gqa) {
  check_inputs(query, key, value, attn_mask, dropout_p);
  const int64_t heads = result_heads(query, key, value, enable_gqa);
  Shape batch(batch_sizes(query));
  const auto fits = [&](const Tensor& other) {
    const int64_t count = heads_of(other);
    const bool is_grouped = enable_gqa && count > 0 && heads % count == 0;
    return broadcast_into(batch, batch_sizes(other)) &&
           (count == heads || count == 1 || is_grouped);
  };
  TENON_CHECK(fits(key) && fits(value),
              "expected query, key and value to broadcast before their last two dimensions{}, got "
              "shapes {}, {} and {}",
              enable_gqa ? ", with heads that divide the query's" : "", query.sizes(), key.sizes(),
              value.sizes());
  Shape shape(batch);
  if (std::max({query.dim(), key.dim(), value.dim()}) > 2) shape.push_back(heads);
  shape.append({query.size(-2), key.size(-2)});
  expanded_mask(attn_mask, shape, query.device());  // This only checks the mask's shape.
  shape.back() = value.size(-1);

  const int64_t key_heads = heads_of(key) == heads_of(value) ? heads_of(key) : heads;
  Attention problem = describe(as_4d(query, batch, heads), as_4d(key, batch, key_heads),
                               as_4d(value, batch, key_heads), mask_as_4d(attn_mask, batch),
                               dropout_p, is_causal, scale);
  if (autograd::records(query, key, value, attn_mask)) {
    problem.out = recorded_attention(problem, mask_as_4d(attn_mask, batch));
  } else {
    attend(problem, Policy::kFastest, /*with_logsumexp=*/false);
  }
  return shape.size() == 4 ? problem.out : problem.out.contiguous().view(shape);
}

std::tuple<Tensor, Tensor> attention_for_cpu(const Tensor& query, const Tensor& key,
                                             const Tensor& value, double dropout_p, bool is_causal,
                                             const Tensor& attn_mask, Scale scale) {
  TENON_CHECK(dropout_p == 0,
              "expected a dropout_p of 0, as this form returns no random state, got {}", dropout_p);
  Attention problem = describe(query, key, value, attn_mask, 0, is_causal, scale);
  attend(problem, Policy::kFastest, /*with_logsumexp=*/true);
  return {problem.out, problem.logsumexp};
}

std::tuple<Tensor, Tensor, Tensor> attention_for_cpu_backward(
    const Tensor& grad_out, const Tensor& query, const Tensor& key, const Tensor& value,
    const Tensor& out, const Tensor& logsumexp, double dropout_p, bool is_causal,
    const Tensor& attn_mask, Scale scale) {
  const AttentionGradients gradients = attend_backward(
      query, key, describe(query, key, value, attn_mask, dropout_p, is_causal, scale), grad_out,
      {out, logsumexp, {}, {}}, Policy::kNativeForDropout);
  return {gradients.query, gradients.key, gradients.value};
}

std::tuple<Tensor, Tensor, Tensor, Tensor, int64_t, int64_t, Tensor, Tensor, Tensor>
flash_attention(const Tensor& query, const Tensor& key, const Tensor& value, double dropout_p,
                bool is_causal, bool return_debug_mask, Scale scale) {
  TENON_CHECK(!return_debug_mask, "expected return_debug_mask to be false");
  Attention problem = describe(query, key, value, {}, dropout_p, is_causal, scale);
  attend(problem, Policy::kNativeForDropout, /*with_logsumexp=*/true);
  return {problem.out,    problem.logsumexp, {}, {}, query.size(2), key.size(2), problem.seed,
          problem.offset, query.new_empty(0)};
}

std::tuple<Tensor, Tensor, Tensor> flash_attention_backward(
    const Tensor& grad_out, const Tensor& query, const Tensor& key, const Tensor& value,
    const Tensor& out, const Tensor& logsumexp, const Tensor&, const Tensor&, int64_t, int64_t,
    double dropout_p, bool is_causal, const Tensor& philox_seed, const Tensor& philox_offset,
    Scale scale) {
  const AttentionGradients gradients = attend_backward(
      query, key, describe(query, key, value, {}, dropout_p, is_causal, scale), grad_out,
      {out, logsumexp, philox_seed, philox_offset}, Policy::kNativeForDropout);
  return {gradients.query, gradients.key, gradients.value};
}

std::tuple<Tensor, Tensor, Tensor, Tensor> efficient_attention(
    const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& attn_bias,
    bool compute_log_sumexp, double dropout_p, bool is_causal, Scale scale) {
  Attention problem = describe(query, key, value, attn_bias, dropout_p, is_causal, scale);
  attend(problem, Policy::kNativeForDropout, compute_log_sumexp);
  // As in ATen, the logsumexp is padded to a multiple of 32 rows.
  const int64_t rows = query.size(2);
  const Tensor padded =
      compute_log_sumexp
          ? tenon::constant_pad_nd(problem.logsumexp, {0, round_up(rows, 32) - rows}, HUGE_VAL)
          : query.new_empty({query.size(0), query.size(1), 0}, compute_dtype(query.scalar_type()));
  return {problem.out, padded, problem.seed, problem.offset};
}

std::tuple<Tensor, Tensor, Tensor, Tensor> efficient_attention_backward(
    const Tensor& grad_out, const Tensor& query, const Tensor& key, const Tensor& value,
    const Tensor& attn_bias, const Tensor& out, const Tensor& logsumexp, const Tensor& philox_seed,
    const Tensor& philox_offset, double dropout_p, std::array<bool, 4> grad_input_mask,
    bool is_causal, Scale scale) {
  const bool for_bias = grad_input_mask[3] && attn_bias.defined() && attn_bias.is_floating_point();
  const AttentionGradients gradients = attend_backward(
      query, key, describe(query, key, value, attn_bias, dropout_p, is_causal, scale), grad_out,
      {out, logsumexp, philox_seed, philox_offset}, Policy::kNativeForDropout, for_bias);
  return {gradients.query, gradients.key, gradients.value,
          for_bias ? gradients.mask.sum_to_size(attn_bias.sizes()).to(attn_bias.scalar_type())
                   : Tensor()};
}

std::tuple<Tensor, Tensor, Tensor, Tensor, int64_t, int64_t, Tensor, Tensor, Tensor>
cudnn_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                const Tensor& attn_bias, bool compute_log_sumexp, double dropout_p, bool is_causal,
                bool return_debug_mask, Scale scale) {
  check_cudnn_device("query", query.device());
  TENON_CHECK(!return_debug_mask, "expected return_debug_mask to be false");
  Attention problem = describe(query, key, value, attn_bias, dropout_p, is_causal, scale);
  attend(problem, Policy::kPreferCudnn, compute_log_sumexp);
  return {problem.out,
          compute_log_sumexp ? problem.logsumexp.unsqueeze(3) : Tensor(),
          {},
          {},
          query.size(2),
          key.size(2),
          problem.seed,
          problem.offset,
          {}};
}

std::tuple<Tensor, Tensor, Tensor> cudnn_attention_backward(
    const Tensor& grad_out, const Tensor& query, const Tensor& key, const Tensor& value,
    const Tensor& out, const Tensor& logsumexp, const Tensor& philox_seed,
    const Tensor& philox_offset, const Tensor& attn_bias, const Tensor&, const Tensor&, int64_t,
    int64_t, double dropout_p, bool is_causal, Scale scale) {
  check_cudnn_device("query", query.device());
  const AttentionGradients gradients = attend_backward(
      query, key, describe(query, key, value, attn_bias, dropout_p, is_causal, scale), grad_out,
      {out, logsumexp, philox_seed, philox_offset}, Policy::kPreferCudnn);
  return {gradients.query, gradients.key, gradients.value};
}

}  // namespace tenon::native
