// Linear layers, and layers that only reshape or compare.
#pragma once

#include <tenon/nn/module.h>

namespace tenon::nn {

struct LinearOptions {
  LinearOptions(int64_t in_features, int64_t out_features)
      : in_features_(in_features), out_features_(out_features) {}

  TENON_OPTION(int64_t, in_features);
  TENON_OPTION(int64_t, out_features);
  TENON_OPTION(bool, bias) = true;
};

struct BilinearOptions {
  BilinearOptions(int64_t in1_features, int64_t in2_features, int64_t out_features)
      : in1_features_(in1_features), in2_features_(in2_features), out_features_(out_features) {}

  TENON_OPTION(int64_t, in1_features);
  TENON_OPTION(int64_t, in2_features);
  TENON_OPTION(int64_t, out_features);
  TENON_OPTION(bool, bias) = true;
};

struct FlattenOptions {
  TENON_OPTION(int64_t, start_dim) = 1;
  TENON_OPTION(int64_t, end_dim) = -1;
};

struct UnflattenOptions {
  UnflattenOptions(int64_t dim, std::vector<int64_t> sizes) : dim_(dim), sizes_(std::move(sizes)) {}

  TENON_OPTION(int64_t, dim);
  TENON_OPTION(std::vector<int64_t>, sizes);
};

struct CosineSimilarityOptions {
  TENON_OPTION(int64_t, dim) = 1;
  TENON_OPTION(double, eps) = 1e-8;
};

struct PairwiseDistanceOptions {
  TENON_OPTION(double, p) = 2;
  TENON_OPTION(double, eps) = 1e-6;
  TENON_OPTION(bool, keepdim) = false;
};

namespace functional {

using tenon::bilinear, tenon::linear;

using CosineSimilarityFuncOptions = CosineSimilarityOptions;
using PairwiseDistanceFuncOptions = PairwiseDistanceOptions;
inline Tensor cosine_similarity(const Tensor& x1, const Tensor& x2,
                                const CosineSimilarityOptions& options = {}) {
  return tenon::cosine_similarity(x1, x2, options.dim(), options.eps());
}
inline Tensor pairwise_distance(const Tensor& x1, const Tensor& x2,
                                const PairwiseDistanceOptions& options = {}) {
  return tenon::pairwise_distance(x1, x2, options.p(), options.eps(), options.keepdim());
}
using tenon::pdist;

}  // namespace functional

class TENON_API LinearImpl : public Cloneable<LinearImpl> {
 public:
  LinearImpl(int64_t in_features, int64_t out_features)
      : LinearImpl(LinearOptions(in_features, out_features)) {}
  explicit LinearImpl(const LinearOptions& given) : options(given) { LinearImpl::reset(); }

  void reset() override;
  void reset_parameters();
  Tensor forward(const Tensor& input) { return tenon::linear(input, weight, bias); }

  LinearOptions options;
  Tensor weight, bias;
};
TENON_MODULE(Linear);

class TENON_API BilinearImpl : public Cloneable<BilinearImpl> {
 public:
  BilinearImpl(int64_t in1_features, int64_t in2_features, int64_t out_features)
      : BilinearImpl(BilinearOptions(in1_features, in2_features, out_features)) {}
  explicit BilinearImpl(const BilinearOptions& given) : options(given) { BilinearImpl::reset(); }

  void reset() override;
  void reset_parameters();
  Tensor forward(const Tensor& input1, const Tensor& input2) {
    return tenon::bilinear(input1, input2, weight, bias);
  }

  BilinearOptions options;
  Tensor weight, bias;
};
TENON_MODULE(Bilinear);

TENON_LAYER(Flatten, FlattenOptions, (const Tensor& input),
            input.flatten(options.start_dim(), options.end_dim()));
TENON_LAYER(Unflatten, UnflattenOptions, (const Tensor& input),
            input.unflatten(options.dim(), options.sizes()));
TENON_LAYER(CosineSimilarity, CosineSimilarityOptions, (const Tensor& x1, const Tensor& x2),
            functional::cosine_similarity(x1, x2, options));
TENON_LAYER(PairwiseDistance, PairwiseDistanceOptions, (const Tensor& x1, const Tensor& x2),
            functional::pairwise_distance(x1, x2, options));

}  // namespace tenon::nn
