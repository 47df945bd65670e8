// The attention operators: their checks, and the choice of back end.
#include "native/ops/attention/attention.h"

#include <tenon/context.h>
#include <tenon/functions.h>

#include <cmath>

#include "core/backend.h"
#include "cuda/runtime.h"
#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/cudnn_wrappers.h"
#include "native/engines/flash_attention.h"

namespace tenon::native {
namespace {

using Scale = std::optional<double>;

// cuDNN and the native kernels drop different weights, so both passes must take the same one.
enum class Route {
  kFastest,        // Forward only.
  kNativeDropout,  // The fastest, but native with dropout.
  kCudnn,          // cuDNN wherever it can.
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

Attention describe(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                   double dropout, bool causal, Scale scale) {
  check_inputs(query, key, value, mask, dropout);
  TENON_CHECK(query.dim() == 4 && key.dim() == 4 && value.dim() == 4 &&
                  key.size(0) == query.size(0) &&
                  key.sizes().slice(0, 2) == value.sizes().slice(0, 2) &&
                  (key.size(1) > 0 ? query.size(1) % key.size(1) : query.size(1)) == 0,
              "expected query [B, H, L, D], key [B, G, S, D] and value [B, G, S, E] where G "
              "divides H, got shapes {}, {} and {}",
              query.sizes(), key.sizes(), value.sizes());
  const Shape scores{query.size(0), query.size(1), query.size(2), key.size(2)};
  Attention problem{query,  key,
                    value,  expanded_mask(mask, scores, query.device()),
                    causal, scale.value_or(1 / std::sqrt(std::max<int64_t>(query.size(3), 1))),
                    dropout};
  if (query.size(3) == 0) {  // Every product is 0.
    problem.query = query.new_zeros({scores[0], scores[1], scores[2], 1});
    problem.key = key.new_zeros({scores[0], key.size(1), scores[3], 1});
  }
  return problem;
}

// Heads that are interleaved in `model` are in the result too, so merging them copies nothing.
Tensor new_heads(const Tensor& model, int64_t size) {
  const Shape shape{model.size(0), model.size(1), model.size(2), size};
  const Shape order = stride_order(model.sizes(), {model.strides()});
  return allocate(
      {shape, model.scalar_type(), order[0] == 3 ? dense_strides(shape, order) : Shape()},
      model.device());
}

bool takes_cudnn(const Attention& problem, Route route) {
  if (!problem.query.is_cuda()) return false;
  if (route == Route::kFastest) return repays_cudnn(problem.query, problem.key);
  if (problem.dropout == 0)
    return route == Route::kCudnn || repays_cudnn(problem.query, problem.key);
  return route == Route::kCudnn && cudnn_has_attention_backward(problem);
}

void attend(Attention& problem, Route route, bool with_logsumexp) {
  const Tensor& query = problem.query;
  problem.out = new_heads(query, problem.value.size(3));
  if (with_logsumexp)
    problem.logsumexp =
        query.new_empty(query.sizes().slice(0, 3), compute_dtype(query.scalar_type()));
  if (route != Route::kFastest || problem.dropout > 0) {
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
  const cuda::DeviceGuard guard(query.device());
  if (takes_cudnn(problem, route)) {
    if (try_cudnn_attention(problem)) return;
    TENON_CHECK(route != Route::kCudnn || problem.dropout == 0,
                "cuDNN has no engine for dropout on a query of shape {}", query.sizes());
  }
  note_backend(Backend::kNative);
  if (!(query.is_cuda() ? try_flash_attention_cuda : try_flash_attention_cpu)(problem))
    attend_in_tiles(problem);
}

// What the forward pass left.
struct Saved {
  const Tensor &out, &logsumexp, &seed, &offset;
};

void restore(Attention& problem, const Tensor& grad_out, const Saved& saved) {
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

AttentionGradients attend_backward(const Tensor& query, const Tensor& key, Attention problem,
                                   const Tensor& grad_out, const Saved& saved, Route route,
                                   bool for_mask = false) {
  restore(problem, grad_out, saved);
  const auto like = [](const Tensor& model) { return new_heads(model, model.size(3)); };
  AttentionGradients gradients{grad_out, like(query), like(key), like(problem.value), {}};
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
  const cuda::DeviceGuard guard(query.device());
  const Context& context = globalContext();
  const bool repeatable = context.deterministicAlgorithms() || context.deterministicCuDNN();
  if (!for_mask && takes_cudnn(problem, route) && (!repeatable || problem.dropout > 0)) {
    note_nondeterministic("cuDNN's attention adds up the gradient of the query in any order");
    if (try_cudnn_attention_backward(problem, gradients)) return gradients;
    TENON_CHECK(problem.dropout == 0, "cuDNN has no engine for dropout on a query of shape {}",
                query.sizes());
  }
  attend_in_tiles_backward(problem, gradients);
  return gradients;
}

// The dimensions before the last two, less one of heads if there is any.
IntArrayRef batch_sizes(const Tensor& tensor) {
  return tensor.sizes().slice(0, std::max<int64_t>(tensor.dim() - 3, 0));
}
int64_t heads_of(const Tensor& tensor) { return tensor.dim() > 2 ? tensor.size(-3) : 1; }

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

// The mask's broadcast dimensions stay so where they can.
Tensor mask_as_4d(const Tensor& mask, IntArrayRef batch) {
  if (!mask.defined() || mask.dim() <= 3 || batch.size() == 1) return mask;
  return as_4d(mask, batch, mask.size(-3));
}

}  // namespace

bool repays_cudnn(const Tensor& query, const Tensor& key) {
  constexpr int64_t kLeastProducts = int64_t{1} << 31;
  return globalContext().userEnabledCuDNN() && key.size(-2) > 0 &&
         query.numel() >= kLeastProducts / key.size(-2);
}

Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const Tensor& attn_mask, double dropout_p, bool is_causal,
                                    Scale scale, bool enable_gqa) {
  check_inputs(query, key, value, attn_mask, dropout_p);
  const int64_t own[] = {heads_of(query), heads_of(key), heads_of(value)};
  const int64_t heads = own[0] != 1 || enable_gqa ? own[0] : own[1] != 1 ? own[1] : own[2];
  Shape batch(batch_sizes(query));
  const auto fits = [&](const Tensor& other) {
    const int64_t count = heads_of(other);
    return broadcast_into(batch, batch_sizes(other)) &&
           (count == heads || count == 1 || (enable_gqa && count > 0 && heads % count == 0));
  };
  TENON_CHECK(fits(key) && fits(value),
              "expected query, key and value to broadcast before their last two dimensions{}, got "
              "shapes {}, {} and {}",
              enable_gqa ? ", with heads that divide the query's" : "", query.sizes(), key.sizes(),
              value.sizes());
  Shape shape(batch);
  if (std::max({query.dim(), key.dim(), value.dim()}) > 2) shape.push_back(heads);
  shape.append({query.size(-2), key.size(-2)});
  expanded_mask(attn_mask, shape, query.device());
  shape.back() = value.size(-1);

  const int64_t shared = own[1] == own[2] ? own[1] : heads;
  Attention problem =
      describe(as_4d(query, batch, heads), as_4d(key, batch, shared), as_4d(value, batch, shared),
               mask_as_4d(attn_mask, batch), dropout_p, is_causal, scale);
  attend(problem, Route::kFastest, /*with_logsumexp=*/false);
  return shape.size() == 4 ? problem.out : problem.out.contiguous().view(shape);
}

std::tuple<Tensor, Tensor> attention_for_cpu(const Tensor& query, const Tensor& key,
                                             const Tensor& value, double dropout_p, bool is_causal,
                                             const Tensor& attn_mask, Scale scale) {
  TENON_CHECK(dropout_p == 0,
              "expected a dropout_p of 0, as this form returns no random state, got {}", dropout_p);
  Attention problem = describe(query, key, value, attn_mask, 0, is_causal, scale);
  attend(problem, Route::kFastest, /*with_logsumexp=*/true);
  return {problem.out, problem.logsumexp};
}

std::tuple<Tensor, Tensor, Tensor> attention_for_cpu_backward(
    const Tensor& grad_out, const Tensor& query, const Tensor& key, const Tensor& value,
    const Tensor& out, const Tensor& logsumexp, double dropout_p, bool is_causal,
    const Tensor& attn_mask, Scale scale) {
  const AttentionGradients gradients = attend_backward(
      query, key, describe(query, key, value, attn_mask, dropout_p, is_causal, scale), grad_out,
      {out, logsumexp, {}, {}}, Route::kNativeDropout);
  return {gradients.query, gradients.key, gradients.value};
}

std::tuple<Tensor, Tensor, Tensor, Tensor, int64_t, int64_t, Tensor, Tensor, Tensor>
flash_attention(const Tensor& query, const Tensor& key, const Tensor& value, double dropout_p,
                bool is_causal, bool return_debug_mask, Scale scale) {
  TENON_CHECK(!return_debug_mask, "expected return_debug_mask to be false");
  Attention problem = describe(query, key, value, {}, dropout_p, is_causal, scale);
  attend(problem, Route::kNativeDropout, /*with_logsumexp=*/true);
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
      {out, logsumexp, philox_seed, philox_offset}, Route::kNativeDropout);
  return {gradients.query, gradients.key, gradients.value};
}

std::tuple<Tensor, Tensor, Tensor, Tensor> efficient_attention(
    const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& attn_bias,
    bool compute_log_sumexp, double dropout_p, bool is_causal, Scale scale) {
  Attention problem = describe(query, key, value, attn_bias, dropout_p, is_causal, scale);
  attend(problem, Route::kNativeDropout, compute_log_sumexp);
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
      {out, logsumexp, philox_seed, philox_offset}, Route::kNativeDropout, for_bias);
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
  attend(problem, Route::kCudnn, compute_log_sumexp);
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
      {out, logsumexp, philox_seed, philox_offset}, Route::kCudnn);
  return {gradients.query, gradients.key, gradients.value};
}

}  // namespace tenon::native
