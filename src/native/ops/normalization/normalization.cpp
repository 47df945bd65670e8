// The steps that batch norm, group norm and layer norm share.
#include "native/ops/normalization/normalization.h"

#include "native/engines/each.h"
#include "native/engines/expression.h"
#include "native/formulas.h"
#include "native/portable/norm_factors.h"

namespace tenon::native {
namespace {

// The weight, the bias and the running statistics have one dtype, and each is optional.
ScalarType parameter_dtype(const ChannelNorm& norm) {
  for (const Tensor* parameter : {&norm.weight, &norm.bias, &norm.running_mean}) {
    if (parameter->defined()) return parameter->scalar_type();
  }
  return norm.mean.scalar_type();
}

}  // namespace

void update_running(const Tensor& running, const Tensor& batch, double momentum,
                    double correction) {
  if (!running.defined()) return;
  Expression expression(batch.scalar_type(), running.scalar_type());
  const Term kept = expression.input(running) * expression.input(1 - momentum);
  (kept + expression.input(batch) * expression.input(momentum * correction)).write_to(running);
}

void normalize_channels(const Tensor& input, const ChannelNorm& norm, const Tensor& out) {
  const ScalarType compute = compute_dtype(input.scalar_type());
  const int64_t samples = norm.mean.size(0);
  const int64_t channels = input.size(1);
  const Tensor factors = input.new_empty({3, samples, channels}, compute);
  const auto wide = [&](const Tensor& statistic) {
    return !statistic.defined() || statistic.scalar_type() == compute
               ? statistic
               : statistic.new_empty(statistic.sizes(), compute);
  };
  const Tensor mean = wide(norm.save_mean);
  const Tensor rstd = wide(norm.save_rstd);
  const bool centered = needs_centering(input);
  Each each(input.device(), parameter_dtype(norm));
  const kernel::NormFactors work{
      each.view<3>(norm.mean),
      each.view<3>(norm.variance),
      each.view<1>(norm.weight),
      each.view<1>(norm.bias),
      each.view<1>(norm.running_mean),
      each.view<1>(norm.running_var),
      each.view<3>(factors),
      each.view<2>(mean),
      each.view<2>(rstd),
      kernel::Divider::by(channels / std::max<int64_t>(norm.mean.size(1), 1)),
      norm.eps,
      norm.momentum,
      norm.correction,
      centered};
  each.run(work, {samples, channels},
           norm.mean.scalar_type() == compute ? kernel::NormFactors::kStatisticsInComputeDtype
                                              : kernel::NormFactors::kStatisticsInParameterDtype,
           {.cost = 32});
  if (mean.defined()) {
    norm.save_mean.copy_(mean);
    norm.save_rstd.copy_(rstd);
  }

  Shape sizes(input.dim(), 1);
  sizes[0] = samples;
  sizes[1] = channels;
  const Shape strides = dense_strides(sizes);
  const auto factor = [&](int64_t which) {
    return make_view(factors, sizes, strides, which * samples * channels);
  };
  const Tensor centers = factor(0), scales = factor(1), shifts = factor(2);
  Expression e(compute, out.scalar_type());
  const Term x = e.input(input);
  const Term center = centered ? e.input(centers) : e.input(0);
  e.apply(formulas::affine_difference, {x, center, e.input(scales), e.input(shifts)}).write_to(out);
}

}  // namespace tenon::native
