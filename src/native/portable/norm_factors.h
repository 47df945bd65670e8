// What batch norm and group norm compute for each channel, between their two passes over the image.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

/// Folds the statistics and the parameters into a scale and a shift, and updates the running
/// statistics. It runs over [sample, channel], and T is the parameters' dtype.
struct NormFactors {
  TENON_PORTABLE_KERNEL(NormFactors, 2, kFloatingDtypes);
  enum Variant : int { kStatisticsInComputeDtype, kStatisticsInParameterDtype };
  static constexpr Variant kVariants[] = {kStatisticsInComputeDtype, kStatisticsInParameterDtype};

  /// These are [samples, groups, parts], where the parts of a group have equally many elements.
  View<3> mean, variance;
  View<1> weight, bias, running_mean, running_var;  ///< Each is optional.
  /// This is [3, samples, channels] in the compute dtype, and receives the three factors of
  /// (x - center) * scale + shift. Unless `centered`, the shift is for x * scale + shift.
  View<3> factors;
  /// These optional results are [samples, groups] in the compute dtype.
  View<2> group_mean, group_rstd;
  Divider group_size;
  double eps, momentum, correction;
  bool centered;

  template <class T, Variant kVariant>
  TENON_INLINE void run(const index_t* at) const {
    using A = Acc<T>;
    using Statistic = typename Choose<kVariant == kStatisticsInParameterDtype, T, A>::Type;
    const index_t sample = at[0], channel = at[1];
    index_t group = channel;
    const bool is_first_in_group = group_size.split(group) == 0;
    const auto part_of = [&](const View<3>& values, index_t part) {
      return widen(*values.at<Statistic>(sample, group, part));
    };
    const index_t parts = mean.size(2);
    A center = part_of(mean, 0);
    A spread = part_of(variance, 0);
    if (parts > 1) {
      A offsets = 0;
      for (index_t part = 1; part < parts; ++part) offsets += part_of(mean, part) - center;
      center += offsets / static_cast<A>(parts);
      spread = 0;
      for (index_t part = 0; part < parts; ++part)
        spread += part_of(variance, part) +
                  (part_of(mean, part) - center) * (part_of(mean, part) - center);
      spread /= static_cast<A>(parts);
    }

    const auto parameter = [&](const View<1>& values, A absent) {
      return values.data != nullptr ? widen(*values.at<T>(channel)) : absent;
    };
    const A rstd = 1 / sqrt(spread + static_cast<A>(eps));
    const A scale = rstd * parameter(weight, 1);
    *factors.at<A>(0, sample, channel) = center;
    *factors.at<A>(1, sample, channel) = scale;
    *factors.at<A>(2, sample, channel) = parameter(bias, 0) - (centered ? 0 : center * scale);
    if (is_first_in_group && group_mean.data != nullptr) {
      *group_mean.at<A>(sample, group) = center;
      *group_rstd.at<A>(sample, group) = rstd;
    }
    if (running_mean.data == nullptr) return;
    const auto kept = static_cast<A>(1 - momentum);
    *running_mean.at<T>(channel) =
        cast<T>(parameter(running_mean, 0) * kept + center * static_cast<A>(momentum));
    *running_var.at<T>(channel) =
        cast<T>(parameter(running_var, 0) * kept + spread * static_cast<A>(momentum * correction));
  }
};

/// Runs over the channels. With u = (x - mean) * invstd and means over a channel, training has
///   grad_input = (g - mean(g) - u * mean(g * u)) * invstd * weight,
/// which is g * scale + (x - mean) * slope + shift. Unless `centered`, the shift includes the mean.
/// T is the dtype of the weight and its gradient, and the rest are in its compute dtype.
struct BatchNormGradientFactors {
  TENON_PORTABLE_KERNEL(BatchNormGradientFactors, 1, kFloatingDtypes);

  View<2> sums;  ///< The rows are the sums of g * (x - mean) and of g.
  View<1> mean, invstd;
  View<1> weight, grad_weight, grad_bias;  ///< Each is optional.
  View<2> factors;                         ///< The rows receive the scales, slopes and shifts.
  double count;
  bool centered;

  template <class T>
  TENON_INLINE void run(const index_t* at) const {
    using A = Acc<T>;
    const index_t c = at[0];
    const A dot = *sums.at<A>(0, c), sum = *sums.at<A>(1, c), unit = *invstd.at<A>(c);
    if (grad_weight.data != nullptr) *grad_weight.at<T>(c) = cast<T>(dot * unit);
    if (grad_bias.data != nullptr) *grad_bias.at<T>(c) = cast<T>(sum);
    const A scale = unit * (weight.data != nullptr ? widen(*weight.at<T>(c)) : 1);
    const A slope = -dot * unit * unit * scale / static_cast<A>(count);
    *factors.at<A>(0, c) = scale;
    *factors.at<A>(1, c) = slope;
    *factors.at<A>(2, c) =
        -sum * scale / static_cast<A>(count) - (centered ? 0 : *mean.at<A>(c) * slope);
  }
};

}  // namespace tenon::kernel
