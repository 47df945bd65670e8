// What each variant refuses. With TENON_EXPECTED_VARIANT set, it checks which library it runs on.
#include <cstdlib>

#include "support.h"

namespace tenon::test {
namespace {

constexpr const char* kNoCuda = "built without CUDA; configure it with -DTENON_USE_CUDA=ON";
constexpr const char* kNoCudnn = "built without cuDNN; configure it with -DTENON_USE_CUDNN=ON";

TEST(Variant, SaysWhatItHas) {
  const BuildInfo info = build_info();
  if (const char* expected = std::getenv("TENON_EXPECTED_VARIANT")) {
    EXPECT_EQ(info.variant, expected);
  }
  EXPECT_EQ(hasCUDA(), info.variant != "cpu");
  EXPECT_EQ(hasCuDNN(), info.variant == "cudnn");
  EXPECT_EQ(hasCUDA(), !info.cuda_version.empty());
  EXPECT_EQ(hasCuDNN(), !info.cudnn_version.empty());
  EXPECT_EQ(cuda::is_available(), !info.gpus.empty());
}

TEST(Variant, CudaIsAStubOnlyWithoutCuda) {
  const std::string expected = !hasCUDA()             ? kNoCuda
                               : cuda::is_available() ? "(no error)"
                                                      : "no usable GPU";
  EXPECT_ERROR(zeros(1, kCUDA), expected);
  EXPECT_ERROR(ones(1).cuda(), expected);
  EXPECT_ERROR(cuda::Stream(), expected);
  EXPECT_ERROR(cuda::synchronize(), expected);
  EXPECT_ERROR(cuda::Graph().capture([] { zeros(1, kCUDA); }), expected);
  if (!hasCUDA()) {
    EXPECT_ERROR(zeros(1, kCUDA), "zeros: ");
  }
}

TEST(Variant, CudnnOperatorsAreStubsOnlyWithoutCudnn) {
  const Device place = cuda::is_available() ? kCUDA : kCPU;
  const std::string expected = !hasCuDNN()       ? kNoCudnn
                               : place.is_cuda() ? "(no error)"
                                                 : "on a CUDA device, got it on cpu";
  const Tensor x = ones({2, 2, 2, 2}, place);
  const Tensor c = ones(2, place);
  const Tensor w = ones({2, 2, 1, 1}, place);
  const Tensor steps = x[0];
  const Tensor state = steps.narrow(0, 0, 1);
  const Tensor no_steps = steps.narrow(1, 0, 0);  // An empty batch needs no reserve.
  const Tensor no_state = state.narrow(1, 0, 0);
  const std::vector<Tensor> weights = {ones({2, 2}, place), ones({2, 2}, place)};
  const Value one = Sizes{1, 1};
  const Value zero = Sizes{0, 0};
  const std::map<std::string, std::vector<Value>> calls = {
      {"cudnn_convolution", {x, w, zero, one, one, 1, false, false, false}},
      {"cudnn_convolution_transpose", {x, w, zero, zero, one, one, 1, false, false, false}},
      {"cudnn_convolution_relu", {x, w, c, one, zero, one, 1}},
      {"cudnn_convolution_add_relu", {x, w, x, 1, c, one, zero, one, 1}},
      {"cudnn_batch_norm", {x, c, c, nullopt, nullopt, true, 0.1, 1e-5}},
      {"cudnn_batch_norm_backward", {x, x, c, nullopt, nullopt, c, c, 1e-5, c}},
      {"cudnn_affine_grid_generator", {ones({2, 2, 3}, place), 2, 2, 2, 2}},
      {"cudnn_affine_grid_generator_backward", {x, 2, 2, 2, 2}},
      {"cudnn_grid_sampler", {x, x}},
      {"cudnn_grid_sampler_backward", {x, x, x}},
      {"_scaled_dot_product_cudnn_attention", {x, x, x, nullopt, false}},
      {"_scaled_dot_product_cudnn_attention_backward",
       {x, x, x, x, x, steps, c, c, nullopt, nullopt, nullopt, 2, 2, 0, false}},
      {"_cudnn_ctc_loss", {steps, ones(2, kInt), one, one, 0, true, false}},
      {"_cudnn_ctc_loss.Tensor",
       {steps, ones(2, kInt), ones(2, kInt), ones(2, kInt), 0, true, false}},
      {"_cudnn_init_dropout_state", {0.5, true, 1}},
      {"_cudnn_rnn_flatten_weight", {weights, 2, 2, 1, 2, 0, 1, false, false}},
      {"_cudnn_rnn",
       {steps, weights, 2, nullopt, state, nullopt, 1, 2, 0, 1, false, 0, false, false, Sizes{},
        nullopt}},
      {"_cudnn_rnn_backward", {no_steps, weights,
                               2,        c,
                               no_state, nullopt,
                               no_steps, nullopt,
                               nullopt,  nullopt,
                               1,        2,
                               0,        1,
                               false,    0,
                               true,     false,
                               Sizes{},  nullopt,
                               c,        Value::List(4, true)}}};
  for (const OperatorInfo& op : operators()) {
    if (op.name.find("cudnn_") == std::string_view::npos || op.name.ends_with(".out")) continue;
    const std::string name(op.name);

    Keywords keywords;
    if (name == "_cudnn_init_dropout_state") keywords = {{"device", place}};
    const std::string message = error_of([&] { call(name, calls.at(name), keywords); });
    EXPECT_THAT(message, testing::HasSubstr(expected)) << name;
    if (!hasCuDNN()) {
      EXPECT_THAT(message, testing::StartsWith(name.substr(0, name.find('.')) + ": "));
    }
  }
}

TEST(Variant, GeneralOperatorsNeedNoCudnn) {
  const Tensor x = ones({2, 2, 2, 2}, cuda::is_available() ? kCUDA : kCPU);
  EXPECT_EQ(values_of(conv2d(x, x)), Values(4, 8));
  EXPECT_EQ(values_of(batch_norm(x, {}, {}, {}, {}, true, 0.1, 1e-5, true)), Values(16, 0));
  EXPECT_EQ(values_of(grid_sampler(x, x, 0, 0, true)), Values(16, 1));
}

}  // namespace
}  // namespace tenon::test
