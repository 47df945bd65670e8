// The helper functions of derivatives.yaml. They are made of operators, so they can be
// differentiated in turn. A complex gradient is the conjugate of the derivative, as in PyTorch.
#pragma once

#include <tenon/tensor_operators.h>

#include <cmath>
#include <numbers>

#include "autograd/metadata.h"
#include "core/function_ref.h"

namespace tenon::autograd {

using TensorPair = std::tuple<Tensor, Tensor>;
using TensorTriple = std::tuple<Tensor, Tensor, Tensor>;

// These view an argument that a node has kept, as the operator took it.
inline IntArrayRef borrowed(const std::vector<int64_t>& list) { return list; }
inline std::string_view borrowed(const std::string& text) { return text; }
template <class T>
auto borrowed(const std::optional<T>& kept) {
  return kept ? std::optional(borrowed(*kept)) : nullopt;
}

// elementwise.cpp

inline constexpr double kPi = std::numbers::pi;
inline constexpr double kSeluAlpha = 1.6732632423543772, kSeluScale = 1.0507009873554805;
inline constexpr Scalar kImaginary = Complex(0., 1.);

inline const Tensor& as_tensor(const Tensor& tensor) { return tensor; }
/// An absent number gives an undefined tensor.
Tensor as_tensor(const std::optional<Scalar>& number);
/// These apply the chain rule for a slope, or for its inverse.
Tensor times(const Tensor& grad, const Tensor& slope);
Tensor times(const Tensor& grad, const Scalar& slope);
Tensor over(const Tensor& grad, const Tensor& divisor);
Tensor over(const Tensor& grad, const Scalar& divisor);
/// These give 0 at the other places, even for a NaN.
Tensor only_where(const Tensor& condition, const Tensor& values);
Tensor except_where(const Tensor& condition, const Tensor& values);
/// A bound may be undefined.
Tensor only_within(const Tensor& grad, const Tensor& x, const Tensor& low, const Tensor& high);
/// Equal operands get half each.
Tensor share_of_larger(const Tensor& grad, const Tensor& own, const Tensor& other);
Tensor base_gradient(const Tensor& grad, const Tensor& base, const Tensor& exponent);
Tensor base_gradient(const Tensor& grad, const Tensor& base, const Scalar& exponent);
Tensor exponent_gradient(const Tensor& grad, const Tensor& base, const Tensor& exponent,
                         const Tensor& power);
Tensor inverse_or_zero(const Tensor& x);
/// Returns y / x, or at x = 0 the limit of that quotient for the Bessel functions of order 1.
Tensor quotient_or_half(const Tensor& y, const Tensor& x);
Tensor normal_density(const Tensor& x);
Tensor gamma_density(const Tensor& shape, const Tensor& x);
Tensor multivariate_log_gamma(const Tensor& x, int64_t dimension);
Tensor gelu_slope(const Tensor& x, std::string_view approximate);
Tensor elu_slope(const Tensor& given, double alpha, double scale, double input_scale,
                 bool is_result);
Tensor glu_gradient(const Tensor& grad, const Tensor& x, int64_t dim);
Tensor with_random_slopes(const Tensor& x, const Tensor& noise, const Scalar& lower,
                          const Scalar& upper, bool training,
                          const std::optional<Generator>& generator);
/// Returns ones of the shape [N, C, 1...].
Tensor channel_ones(const Tensor& input);
/// The mask has the shape of `ones`.
Tensor alpha_dropped(const Tensor& input, const Tensor& ones, double p);

// layout.cpp

Shape negated(IntArrayRef numbers);
Shape with_leading_ones(IntArrayRef numbers, int64_t count);
/// Returns `first`, followed by the numbers.
Shape after(int64_t first, IntArrayRef numbers);
Shape numbers_of(const Tensor& integers);
/// Views a vector so that it broadcasts over dimension 1 of a tensor of this rank.
Tensor per_channel(const Tensor& vector, int64_t rank);
Tensor unpermuted(const Tensor& grad, IntArrayRef dims);
/// Returns zeros, with `values` in the view that `part` takes of them.
Tensor into_zeros(const Tensor& values, IntArrayRef sizes, FunctionRef<Tensor(const Tensor&)> part);
/// Adds zeros at the end of each dimension, or cuts it.
Tensor padded_to(const Tensor& values, IntArrayRef sizes);
/// Applies a real linear function to the two parts of complex values, or to real ones.
Tensor by_parts(const Tensor& values, FunctionRef<Tensor(const Tensor&)> function);
Tensor padded(const Tensor& self, IntArrayRef amounts, std::string_view mode,
              std::optional<double> value);
Tensor as_strided_gradient(const Tensor& grad, const Metadata& input, IntArrayRef sizes,
                           IntArrayRef strides, std::optional<int64_t> offset);
Tensor scattered_by_strides(const Tensor& self, const Tensor& src, IntArrayRef sizes,
                            IntArrayRef strides, std::optional<int64_t> offset);
Tensor unfold_gradient(const Tensor& grad, IntArrayRef sizes, int64_t dim, int64_t size,
                       int64_t step);
Tensor repeat_gradient(const Tensor& grad, IntArrayRef sizes, IntArrayRef repeats);
std::vector<Tensor> cat_gradients(const Tensor& grad, const std::vector<Metadata>& pieces,
                                  int64_t dim);
std::vector<Tensor> split_at(const Tensor& self, IntArrayRef places, int64_t dim);
std::vector<Tensor> split_at(const Tensor& self, const Tensor& places_or_count, int64_t dim);
/// Doubles the bins of a one-sided spectrum that stand for their mirror images too.
Tensor with_mirrored_bins(const Tensor& spectrum, int64_t dim, int64_t length);

// indexing.cpp

/// Adds `values` to zeros at `indices` along a dimension.
Tensor scattered(const Tensor& values, int64_t dim, const Tensor& indices, IntArrayRef sizes);
/// Reads the pixels at a pooling's indices, which count over the last `rank` dimensions.
Tensor picked(const Tensor& images, const Tensor& indices, int64_t rank);
Tensor gathered_broadcasting(const Tensor& self, int64_t dim, const Tensor& indices);
/// Expands a vector of indices along `dim` to the shape of `source`.
Tensor index_like(const Tensor& index, const Tensor& source, int64_t dim);
TensorPair scatter_reduce_gradients(const Tensor& grad, const Tensor& self, int64_t dim,
                                    const Tensor& index, const Tensor& src, std::string_view reduce,
                                    bool include_self, const Tensor& result);
Tensor masked_select_gradient(const Tensor& grad, IntArrayRef sizes, const Tensor& mask);
Tensor looked_up_gradient(const Tensor& table, const Tensor& indices, int64_t padding,
                          bool by_frequency);

// reductions.cpp

/// Describes a reduction of a shape over some dimensions, or over all if none are given.
class Reduced {
 public:
  Reduced(IntArrayRef sizes, OptionalIntArrayRef dims);

  /// Gives a result the reduced dimensions, with size 1.
  Tensor kept(const Tensor& result) const { return result.reshape(kept_); }
  Tensor spread(const Tensor& result) const { return kept(result).expand(sizes_); }
  int64_t count() const { return count_; }

 private:
  Shape sizes_, kept_;
  int64_t count_ = 1;
};

Shape all_or(std::optional<int64_t> dim);
Tensor shared_among_equals(const Tensor& grad, const Tensor& x, OptionalIntArrayRef dims,
                           const Tensor& result);
Tensor product_of_others(const Tensor& x, int64_t dim);
Tensor variance_gradient(const Tensor& grad, const Tensor& x, OptionalIntArrayRef dims,
                         const std::optional<Scalar>& correction);
Tensor norm_gradient(const Tensor& grad, const Tensor& x, double p, OptionalIntArrayRef dims,
                     const Tensor& norm);
Tensor cumprod_gradient(const Tensor& grad, const Tensor& x, int64_t dim, const Tensor& result);
Tensor logcumsumexp_gradient(const Tensor& grad, const Tensor& x, int64_t dim,
                             const Tensor& result);
Tensor distance_gradient(const Tensor& grad, const Tensor& own, const Tensor& other, double p,
                         const Tensor& distances);
Tensor distances_of_pairs(const Tensor& rows, double p);
Tensor cosine_between(const Tensor& a, const Tensor& b, int64_t dim, double eps);
Tensor norm_except(const Tensor& v, int64_t dim);

// layers.cpp

/// Returns a * b in the layout of `model`, so that a transposed weight's gradient needs no copy.
Tensor product_like(const Metadata& model, const Tensor& a, const Tensor& b);
Tensor linear_weight_gradient(const Tensor& grad, const Tensor& input, IntArrayRef sizes);

struct Convolution {
  IntArrayRef stride, padding, dilation;
  bool transposed;
  IntArrayRef output_padding;
  int64_t groups;
};
TensorTriple convolution_gradients(const Tensor& grad, const Tensor& input, const Tensor& weight,
                                   const Convolution& settings, std::array<bool, 3> wanted);
TensorTriple second_convolution_gradients(const std::vector<Tensor>& grads,
                                          const Tensor& grad_output, const Tensor& input,
                                          const Tensor& weight, const Convolution& settings,
                                          std::array<bool, 3> wanted);

Tensor normalized_by_rms(const Tensor& input, IntArrayRef shape, const Tensor& weight,
                         std::optional<double> eps);
Tensor normalized_groups(const Tensor& input, int64_t groups, const Tensor& weight,
                         const Tensor& bias, double eps);
Tensor normalized_instances(const Tensor& input, const Tensor& weight, const Tensor& bias,
                            const Tensor& running_mean, const Tensor& running_var,
                            bool use_input_stats, double momentum, double eps);
/// These return the gradients of the input, the weight and the bias.
TensorTriple batch_norm_gradients(const Tensor& grad, const Tensor& input, const Tensor& weight,
                                  const Tensor& running_mean, const Tensor& running_var,
                                  const Tensor& rstd, bool train, double eps);
TensorTriple layer_norm_gradients(const Tensor& grad, const Tensor& input, IntArrayRef shape,
                                  const Tensor& rstd, const Tensor& weight, bool is_centered);
TensorTriple group_norm_gradients(const Tensor& grad, const Tensor& input, const Tensor& rstd,
                                  const Tensor& weight, IntArrayRef grouped);
inline TensorPair first_two(const TensorTriple& all) {
  return {std::get<0>(all), std::get<1>(all)};
}

std::tuple<Tensor, Tensor, Tensor, Tensor> attention_gradients(
    const Tensor& grad, const Tensor& query, const Tensor& key, const Tensor& value,
    const Tensor& mask, double dropout, bool is_causal, std::optional<double> scale);
/// Moves the weights' gradients from the end of _cudnn_rnn_backward's results to the second place.
std::tuple<Tensor, std::vector<Tensor>, Tensor, Tensor> in_schema_order(
    const std::tuple<Tensor, Tensor, Tensor, std::vector<Tensor>>& gradients);

// losses.cpp

Tensor reduced(const Tensor& losses, int64_t reduction);
/// Returns the gradient of each of the losses, which have the shape of `like`, before a reduction.
Tensor per_loss(const Tensor& grad, const Tensor& like, int64_t reduction);
/// The weight may be undefined.
Tensor weighted(const Tensor& values, const Tensor& weight);
Tensor cross_entropy(const Tensor& logits, const Tensor& target, const Tensor& weight,
                     int64_t reduction, int64_t ignore_index, double smoothing);
Tensor poisson_losses(const Tensor& input, const Tensor& target, bool is_log, bool is_full,
                      double eps);
Tensor cosine_losses(const Tensor& a, const Tensor& b, const Tensor& target, double margin);
Tensor margin_losses(const Tensor& scores, const Tensor& target, const Scalar& p,
                     const Scalar& margin, const Tensor& weight);
TensorPair label_margin_losses(const Tensor& scores, const Tensor& target, int64_t reduction);
Tensor reduced_ctc_loss(const Tensor& log_probs, const Tensor& targets, IntArrayRef input_lengths,
                        IntArrayRef target_lengths, int64_t blank, int64_t reduction,
                        bool zero_infinity);

// solvers.cpp

/// Lets one number for each matrix broadcast over the matrices.
Tensor per_matrix(const Tensor& numbers);
/// A singular matrix gives infinities or NaN instead of an error.
Tensor inverse_or_nan(const Tensor& a);
Tensor cofactors(const Tensor& a, const Tensor& determinants);
Tensor slogdet_factor(const std::vector<Tensor>& grads, const Tensor& sign);
TensorPair solve_gradients(const Tensor& grad, const Tensor& a, IntArrayRef b_sizes, bool left,
                           const Tensor& x);
TensorPair triangular_solve_gradients(const Tensor& grad, const Tensor& a, bool upper, bool left,
                                      bool is_unit, const Tensor& x);
TensorPair solved_with_coefficients(const Tensor& b, const Tensor& a, bool upper, bool transpose,
                                    bool is_unit);
Tensor cholesky_gradient(const Tensor& grad, const Tensor& lower);
/// Returns the gradient of a Cholesky factor, if that of its matrix is the negative of `of_matrix`.
Tensor factor_gradient(const Tensor& of_matrix, const Tensor& factor, bool upper);
Tensor lu_gradient(const Tensor& grad, const Tensor& packed, const Tensor& pivots);
TensorTriple unpacked_lu(const Tensor& a, bool pivot);
Tensor solved_by_lu(const Tensor& packed, const Tensor& pivots, const Tensor& b, bool left,
                    bool adjoint);
Tensor qr_gradient(const std::vector<Tensor>& grads, std::string_view mode, const Tensor& q,
                   const Tensor& r);
/// Multiplies `c` by the product of Householder's reflectors, or by its adjoint.
Tensor reflected(const Tensor& c, const Tensor& reflectors, const Tensor& tau, bool adjoint);
Tensor first_columns_of_q(const Tensor& reflectors, const Tensor& tau);

// spectra.cpp

Tensor eigh_gradient(const std::vector<Tensor>& grads, const Tensor& values, const Tensor& vectors);
Tensor eig_gradient(const std::vector<Tensor>& grads, const Tensor& values, const Tensor& vectors);
Tensor svd_gradient(const std::vector<Tensor>& grads, const Tensor& u, const Tensor& values,
                    const Tensor& vh);
TensorTriple older_svd(const Tensor& a, bool is_reduced, bool has_vectors);
Tensor pinv_gradient(const Tensor& grad, const Tensor& a, const Tensor& inverse);
TensorPair lstsq_gradients(const std::vector<Tensor>& grads, const Tensor& a, const Tensor& b,
                           const Tensor& x);

}  // namespace tenon::autograd
