#include "network.h"

using tenon::Tensor;

namespace {

constexpr int64_t kChannels = 8;
constexpr int64_t kFeatures = kChannels * (kSide / 2) * (kSide / 2);
constexpr double kEps = 1e-5;
// This scales the predicted transform, which would otherwise move out of the image in one step.
constexpr double kDamping = 0.02;
constexpr int64_t kBilinear = 0, kZeros = 0, kMean = 1, kNoIgnoredClass = -100;

// A tower is a convolution, batch norm, ReLU, max pooling and a linear layer. It keeps the tensors
// that the gradients need.
class Tower {
 public:
  Tower(const Tensors& parameters, std::string name, Tensor images)
      : parameters_(parameters), name_(std::move(name)), images_(std::move(images)) {
    convolved_ = tenon::conv2d(images_, parameter("kernel"), {}, /*stride=*/1, /*padding=*/1);
    std::tie(active_, mean_, invstd_) =
        tenon::native_batch_norm(convolved_, parameter("scale"), parameter("shift"), {}, {},
                                 /*training=*/true, /*momentum=*/0, kEps);
    std::tie(pooled_, winners_) = tenon::max_pool2d_with_indices(active_.relu_(), 2);
    out = tenon::linear(pooled_.flatten(1), parameter("weight"), parameter("bias"));
  }

  // Returns the gradient for the images.
  Tensor backward(const Tensor& grad_out, Tensors& gradients) const {
    const auto gradient = [&](const char* part) -> Tensor& {
      return gradients[name_ + "." + part];
    };
    gradient("weight") = grad_out.t().mm(pooled_.flatten(1));
    gradient("bias") = grad_out.sum(0);
    Tensor grad = grad_out.mm(parameter("weight")).view_as(pooled_);
    grad = tenon::max_pool2d_with_indices_backward(grad, active_, /*kernel_size=*/2, /*stride=*/2,
                                                   /*padding=*/0, /*dilation=*/1,
                                                   /*ceil_mode=*/false, winners_);
    grad = tenon::threshold_backward(grad, active_, 0);
    std::tie(grad, gradient("scale"), gradient("shift")) =
        tenon::native_batch_norm_backward(grad, convolved_, parameter("scale"), {}, {}, mean_,
                                          invstd_, /*train=*/true, kEps, {true, true, true});
    std::tie(grad, gradient("kernel"), std::ignore) =
        tenon::convolution_backward(grad, images_, parameter("kernel"), std::nullopt, /*stride=*/1,
                                    /*padding=*/1, /*dilation=*/1, /*transposed=*/false,
                                    /*output_padding=*/0, /*groups=*/1, {true, true, false});
    return grad;
  }

  Tensor out;

 private:
  const Tensor& parameter(const char* part) const { return parameters_.at(name_ + "." + part); }

  const Tensors& parameters_;
  std::string name_;
  Tensor images_, convolved_, mean_, invstd_, active_, pooled_, winners_;
};

}  // namespace

Tensors initial_parameters(tenon::TensorOptions options) {
  Tensors parameters;
  for (const std::string tower : {"locate", "classify"}) {
    parameters[tower + ".kernel"] = tenon::randn({kChannels, 1, 3, 3}, options) / 3;
    parameters[tower + ".scale"] = tenon::ones(kChannels, options);
    parameters[tower + ".shift"] = tenon::zeros(kChannels, options);
  }
  parameters["locate.weight"] = tenon::randn({6, kFeatures}, options) * 1e-2;
  parameters["locate.bias"] = tenon::eye(2, 3, options).flatten() / kDamping;
  parameters["classify.weight"] = tenon::randn({kClasses, kFeatures}, options) * 1e-2;
  parameters["classify.bias"] = tenon::zeros(kClasses, options);
  return parameters;
}

Tensor loss_and_gradients(const Tensors& parameters, const Tensor& images, const Tensor& labels,
                          Tensors& gradients) {
  constexpr bool kAligned = true;
  const Tower locate(parameters, "locate", images);
  const Tensor grid = tenon::affine_grid_generator(locate.out.view({-1, 2, 3}) * kDamping,
                                                   images.sizes(), kAligned);
  const Tower classify(parameters, "classify",
                       tenon::grid_sampler_2d(images, grid, kBilinear, kZeros, kAligned));
  const Tensor scores = classify.out.log_softmax(1);
  const auto [loss, count] = tenon::nll_loss_forward(scores, labels, {}, kMean, kNoIgnoredClass);

  Tensor grad = tenon::nll_loss_backward(tenon::ones_like(loss), scores, labels, {}, kMean,
                                         kNoIgnoredClass, count);
  grad = classify.backward(tenon::_log_softmax_backward_data(grad, scores, 1, scores.scalar_type()),
                           gradients);
  grad = std::get<1>(tenon::grid_sampler_2d_backward(grad, images, grid, kBilinear, kZeros,
                                                     kAligned, {false, true}));
  locate.backward(
      tenon::affine_grid_generator_backward(grad, images.sizes(), kAligned).flatten(1) * kDamping,
      gradients);
  return loss;
}
