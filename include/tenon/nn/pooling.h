// Pooling layers.
#pragma once

#include <tenon/nn/module.h>

namespace tenon::nn {

template <size_t kRank>
struct MaxPoolOptions {
  MaxPoolOptions(ExpandingArray<kRank> kernel_size)
      : kernel_size_(kernel_size), stride_(kernel_size) {}

  TENON_OPTION(ExpandingArray<kRank>, kernel_size);
  TENON_OPTION(ExpandingArray<kRank>, stride);
  TENON_OPTION(ExpandingArray<kRank>, padding) = 0;
  TENON_OPTION(ExpandingArray<kRank>, dilation) = 1;
  TENON_OPTION(bool, ceil_mode) = false;
};

template <size_t kRank>
struct AvgPoolOptions {
  AvgPoolOptions(ExpandingArray<kRank> kernel_size)
      : kernel_size_(kernel_size), stride_(kernel_size) {}

  TENON_OPTION(ExpandingArray<kRank>, kernel_size);
  TENON_OPTION(ExpandingArray<kRank>, stride);
  TENON_OPTION(ExpandingArray<kRank>, padding) = 0;
  TENON_OPTION(bool, ceil_mode) = false;
  TENON_OPTION(bool, count_include_pad) = true;
  TENON_OPTION(std::optional<int64_t>, divisor_override);
};

/// A size of nullopt keeps the input's.
template <size_t kRank>
struct AdaptiveAvgPoolOptions {
  using Sizes = ExpandingArray<kRank, std::optional<int64_t>>;
  AdaptiveAvgPoolOptions(Sizes output_size) : output_size_(output_size) {}

  std::array<int64_t, kRank> sizes_for(const Tensor& input) const {
    std::array<int64_t, kRank> sizes;
    for (size_t i = 0; i < kRank; ++i)
      sizes[i] = (*output_size_)[i].value_or(input.size(static_cast<int64_t>(i - kRank)));
    return sizes;
  }

  TENON_OPTION(Sizes, output_size);
};
template <size_t kRank>
using AdaptiveMaxPoolOptions = AdaptiveAvgPoolOptions<kRank>;

namespace functional {

#define TENON_POOLINGS(rank)                                                                       \
  using MaxPool##rank##dFuncOptions = MaxPoolOptions<rank>;                                        \
  using AvgPool##rank##dFuncOptions = AvgPoolOptions<rank>;                                        \
  using AdaptiveAvgPool##rank##dFuncOptions = AdaptiveAvgPoolOptions<rank>;                        \
  using AdaptiveMaxPool##rank##dFuncOptions = AdaptiveAvgPoolOptions<rank>;                        \
  inline Tensor max_pool##rank##d(const Tensor& input, const MaxPoolOptions<rank>& o) {            \
    return tenon::max_pool##rank##d(input, o.kernel_size(), o.stride(), o.padding(), o.dilation(), \
                                    o.ceil_mode());                                                \
  }                                                                                                \
  inline auto max_pool##rank##d_with_indices(const Tensor& input, const MaxPoolOptions<rank>& o) { \
    return tenon::max_pool##rank##d_with_indices(input, o.kernel_size(), o.stride(), o.padding(),  \
                                                 o.dilation(), o.ceil_mode());                     \
  }                                                                                                \
  inline Tensor adaptive_avg_pool##rank##d(const Tensor& input,                                    \
                                           const AdaptiveAvgPoolOptions<rank>& o) {                \
    return tenon::adaptive_avg_pool##rank##d(input, o.sizes_for(input));                           \
  }                                                                                                \
  inline auto adaptive_max_pool##rank##d_with_indices(const Tensor& input,                         \
                                                      const AdaptiveAvgPoolOptions<rank>& o) {     \
    return tenon::adaptive_max_pool##rank##d(input, o.sizes_for(input));                           \
  }                                                                                                \
  inline Tensor adaptive_max_pool##rank##d(const Tensor& input,                                    \
                                           const AdaptiveAvgPoolOptions<rank>& o) {                \
    return std::get<0>(adaptive_max_pool##rank##d_with_indices(input, o));                         \
  }
TENON_POOLINGS(1)
TENON_POOLINGS(2)
TENON_POOLINGS(3)
#undef TENON_POOLINGS

inline Tensor avg_pool1d(const Tensor& input, const AvgPoolOptions<1>& o) {
  return tenon::avg_pool1d(input, o.kernel_size(), o.stride(), o.padding(), o.ceil_mode(),
                           o.count_include_pad());
}
inline Tensor avg_pool2d(const Tensor& input, const AvgPoolOptions<2>& o) {
  return tenon::avg_pool2d(input, o.kernel_size(), o.stride(), o.padding(), o.ceil_mode(),
                           o.count_include_pad(), o.divisor_override());
}
inline Tensor avg_pool3d(const Tensor& input, const AvgPoolOptions<3>& o) {
  return tenon::avg_pool3d(input, o.kernel_size(), o.stride(), o.padding(), o.ceil_mode(),
                           o.count_include_pad(), o.divisor_override());
}

}  // namespace functional

#define TENON_POOLING(Name, rank, function, ...)                                                  \
  using Name##rank##dOptions = Name##Options<rank>;                                               \
  struct Name##rank##dImpl : Layer<Name##rank##dImpl, Name##Options<rank>> {                      \
    using Layer::Layer;                                                                           \
    Name##rank##dImpl(int64_t size) : Layer(Name##Options<rank>(size)) {}                         \
    Tensor forward(const Tensor& input) { return functional::function##rank##d(input, options); } \
    __VA_ARGS__                                                                                   \
  };                                                                                              \
  TENON_MODULE(Name##rank##d)
#define TENON_WITH_INDICES(function)                            \
  auto forward_with_indices(const Tensor& input) {              \
    return functional::function##_with_indices(input, options); \
  }
#define TENON_POOLINGS(rank)                                                     \
  TENON_POOLING(AvgPool, rank, avg_pool);                                        \
  TENON_POOLING(AdaptiveAvgPool, rank, adaptive_avg_pool);                       \
  TENON_POOLING(MaxPool, rank, max_pool, TENON_WITH_INDICES(max_pool##rank##d)); \
  TENON_POOLING(AdaptiveMaxPool, rank, adaptive_max_pool,                        \
                TENON_WITH_INDICES(adaptive_max_pool##rank##d))
TENON_POOLINGS(1);
TENON_POOLINGS(2);
TENON_POOLINGS(3);
#undef TENON_POOLINGS
#undef TENON_WITH_INDICES
#undef TENON_POOLING

}  // namespace tenon::nn
