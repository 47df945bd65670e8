// The engine, views and in-place operators, hooks and custom functions. The operators' own
// gradients are compared with PyTorch's in tests/python/conformance.
#include <tenon/autograd.h>
#include <tenon/extension.h>

#include <thread>

#include "support.h"

namespace tenon::test {
namespace {

using autograd::AutogradContext, autograd::variable_list;

class Autograd : public OnEachDevice {
 protected:
  static Tensor leaf(IntArrayRef sizes) { return counting(sizes).requires_grad_(); }
  static Values gradient(const Tensor& output, const Tensor& input) {
    return values_of(autograd::grad({output.sum()}, {input}, {}, /*retain_graph=*/true)[0]);
  }
};
INSTANTIATE_TEST_SUITE_P(, Autograd, testing::Values(kCPU, kCUDA), device_name);

TEST_P(Autograd, GradientsAccumulateInTheLeafsLayout) {
  const Tensor x = counting({2, 3}).t().requires_grad_(),
               scale = ones({}, here(kDouble).requires_grad(true));
  for (int pass = 0; pass < 2; ++pass) (x * x * scale).sum().backward();
  EXPECT_EQ(values_of(x.grad()), (Values{0, 12, 4, 16, 8, 20}));
  EXPECT_EQ(x.grad().strides(), x.strides());
  EXPECT_EQ(scale.grad().scalar_type(), kDouble);
  EXPECT_EQ(scale.grad().item<double>(), 110);
  EXPECT_FALSE(x.grad().requires_grad());
}

TEST_P(Autograd, TwoLeavesNeverShareAGradient) {
  const Tensor a = leaf(2), b = leaf(2), given = ones(2, here());
  (a + b).backward(given);
  a.grad().zero_();
  EXPECT_EQ(values_of(b.grad()), (Values{1, 1}));
  EXPECT_EQ(values_of(given), (Values{1, 1}));
}

TEST_P(Autograd, ModesAndDetachingStopTheRecording) {
  const Tensor x = leaf(2);
  EXPECT_EQ((x * 2).grad_fn()->name(), "MulBackward");
  EXPECT_FALSE(x.detach().requires_grad());
  EXPECT_FALSE(x.gt(0).requires_grad());
  EXPECT_TRUE((x * 2).detach_().is_leaf());
  const InferenceMode inference;
  EXPECT_FALSE((x * 2).requires_grad());
  x.add_(1);
  std::thread([&] { EXPECT_TRUE((x * 2).requires_grad()); }).join();
}

TEST_P(Autograd, DerivativesOfAnyOrder) {
  const Tensor x = full({}, 2, here().requires_grad(true));
  Tensor y = x.pow(4) + (x - 2).sin();
  for (const double expected : {33, 48, 47, 24}) {
    y = autograd::grad({y}, {x}, {}, nullopt, /*create_graph=*/true)[0];
    EXPECT_NEAR(y.item<double>(), expected, 1e-5);
  }
}

TEST_P(Autograd, AWriteThroughAViewReachesItsBaseAndItsSiblings) {
  const Tensor x = leaf(2), base = zeros(6, here()).view({3, 2}), column = base.select(1, 1);
  const Tensor detached = base.detach();
  base[0] = x * 2;
  base[2] = x * 3;
  base[2][0].zero_();
  EXPECT_EQ(gradient(base, x), (Values{2, 5}));
  EXPECT_EQ(gradient(column, x), (Values{0, 5}));
  EXPECT_FALSE(detached.requires_grad());
  base.t().mul_(10);
  EXPECT_EQ(gradient(column, x), (Values{0, 50}));
}

TEST_P(Autograd, ABroadcastViewAndAComplexOneFollowAWrite) {
  const Tensor x = leaf(2), y = x * 1, repeated = y.expand({3, 2});
  y[0].mul_(5);
  EXPECT_EQ(gradient(repeated, x), (Values{15, 3}));
  const Tensor z = zeros(2, here(kComplexFloat)), conjugated = z.conj();
  imag(z).copy_(x * 2);
  EXPECT_EQ(gradient(imag(conjugated), x), (Values{-2, -2}));
}

TEST_P(Autograd, InPlaceAndOutFormsKeepWhatTheyOverwrite) {
  const Tensor x = leaf(3), y = x + 1, out = empty(0, here());
  y.mul_(y).square_().unsqueeze_(0);
  EXPECT_EQ(gradient(y, x), (Values{4, 32, 108}));
  mul_out(out, x, x);
  EXPECT_EQ(gradient(out, x), (Values{0, 2, 4}));
  const Tensor rows = ones({2, 3}, here());
  rows.index_put_({1, indexing::Slice(1)}, x.slice(0, 1) * 7);
  EXPECT_EQ(gradient(rows, x), (Values{0, 7, 7}));
}

TEST_P(Autograd, AsStridedScatterGivesEachElementToItsSource) {
  const Tensor base = leaf(4), source = leaf(2),
               result = base.as_strided_scatter(source, 2, 2, 1) * counting(4);
  EXPECT_EQ(gradient(result, base), (Values{0, 0, 2, 0}));
  EXPECT_EQ(gradient(result, source), (Values{1, 3}));
}

TEST_P(Autograd, RandomOperatorsUseTheirOwnDraw) {
  const Tensor x = ones({20, 30, 2}, here()).neg_().requires_grad_();
  for (const Tensor& y : {dropout(x, 0.3, true), feature_dropout(x, 0.3, true),
                          rrelu(x, 0.1, 0.5, true), dropout_(x.clone(), 0.5, true)}) {
    EXPECT_GT(y.std().item<double>(), 0.05);
    EXPECT_EQ(gradient(y, x), values_of(-y));
  }
  const Tensor y = alpha_dropout(x, 0.3, true), slope = autograd::grad({y.sum()}, {x})[0];
  EXPECT_TRUE(slope.eq(0).equal(y.eq(y.min())));
}

TEST_P(Autograd, MisuseIsAClearError) {
  const Tensor x = leaf(2), y = x.exp(), freed = (x * x).sum();
  EXPECT_ERROR(x.add_(1), "leaf that requires a gradient");
  EXPECT_ERROR(x[0].zero_(), "or to a view of one");
  EXPECT_EQ(values_of(x), (Values{0, 1}));
  EXPECT_ERROR(y.backward(), "expected a gradient for the float32 output of shape [2]");
  y.detach().add_(1);
  EXPECT_ERROR(
      y.sum().backward(),
      "ExpBackward: a float32 tensor of shape [2] that the gradient needs has been modified");
  freed.backward();
  EXPECT_ERROR(freed.backward(), "retain_graph=true");
  EXPECT_ERROR(special_airy_ai(x).sum().backward(), "special_airy_ai has no gradient");
  EXPECT_ERROR(autograd::grad({x.sum()}, {leaf(1)}), "allow_unused");
  EXPECT_ERROR(counting(1).backward(), "does not require a gradient");
  EXPECT_ERROR(zeros(1, here(kLong).requires_grad(true)), "expected a floating or complex tensor");
}

TEST_P(Autograd, ForeignResultsOfAnyShapesSayThatTheyHaveNoGradient) {
  const Tensor a = counting(2), b = counting(3);
  extension::mark_without_gradient("pair", {a, b}, TensorList(leaf(1)));
  EXPECT_ERROR((a.sum() + b.sum()).backward(), "pair: it has no gradient");
}

TEST_P(Autograd, HooksSeeAndReplaceGradients) {
  const Tensor x = leaf(2), y = x * 3;
  int calls = 0;
  const unsigned doubling = y.register_hook([](const Tensor& grad) { return grad * 2; });
  x.register_hook([&](const Tensor&) { ++calls; });
  y.retain_grad();
  y.sum().backward({}, /*retain_graph=*/true);
  y.remove_hook(doubling);
  y.sum().backward();
  EXPECT_EQ(values_of(y.grad()), (Values{3, 3}));
  EXPECT_EQ(values_of(x.grad()), (Values{9, 9}));
  EXPECT_EQ(calls, 2);
}

TEST_P(Autograd, OnlyTheNamedInputsAccumulate) {
  const Tensor a = leaf(2), b = leaf(2);
  (a * b + special_airy_ai(b)).sum().backward({}, nullopt, false, TensorList{a, a});
  EXPECT_EQ(values_of(a.grad()), (Values{0, 1}));
  EXPECT_FALSE(b.grad().defined());
}

struct ScaledSquare : autograd::Function<ScaledSquare> {
  static variable_list forward(AutogradContext* context, const Tensor& x, double scale) {
    const Tensor flags = ones_like(x);
    context->save_for_backward({x});
    context->saved_data["scale"] = scale;
    context->mark_non_differentiable({flags});
    return {x * x * scale, flags, x};
  }
  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    return {
        grads[0] * context->get_saved_variables()[0] * 2 * context->saved_data["scale"].toDouble() -
            grads[2],
        {}};
  }
};

// It runs a backward pass within another, as activation checkpointing does.
struct ExpInPlace : autograd::Function<ExpInPlace> {
  static Tensor forward(AutogradContext* context, const Tensor& x) {
    context->save_for_backward({x.clone()});
    context->mark_dirty({x});
    return x.exp_();
  }
  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    const AutoGradMode records(true);
    const Tensor x = context->get_saved_variables()[0].requires_grad_();
    return autograd::grad({x.exp()}, {x}, grads);
  }
};

TEST_P(Autograd, CustomFunctions) {
  const Tensor x = leaf(2);
  const variable_list results = ScaledSquare::apply(x, 3);
  EXPECT_FALSE(results[1].requires_grad());
  EXPECT_TRUE(x.is_leaf());
  EXPECT_EQ(gradient(results[2], x), (Values{-1, -1}));
  const Tensor slope =
      autograd::grad({results[0].sum()}, {x}, {}, nullopt, /*create_graph=*/true)[0];
  EXPECT_EQ(values_of(slope), (Values{0, 6}));
  EXPECT_EQ(gradient(slope, x), (Values{6, 6}));
  const Tensor y = x * 4;
  ExpInPlace::apply(y[0]);
  EXPECT_EQ(gradient(y, x), (Values{4, 4}));
}

TEST_P(Autograd, AutocastChoosesEachOperatorsDtype) {
  const Tensor x = leaf({4, 8}), w = leaf({8, 8});
  Tensor loss;
  {
    const autocast::Guard guard(GetParam(), kBFloat16);
    const Tensor y = linear(x, w);
    EXPECT_EQ(y.scalar_type(), kBFloat16);
    EXPECT_EQ(y.softmax(1).scalar_type(), kFloat);
    EXPECT_EQ(x.to(kDouble).mm(w.to(kDouble)).scalar_type(), kDouble);
    EXPECT_EQ(linalg_matrix_power(w, 2).scalar_type(), kFloat);
    loss = y.sum();
  }
  loss.backward();
  EXPECT_EQ(w.grad().scalar_type(), kFloat);
  EXPECT_TRUE(is_near(w.grad(), x.sum(0).expand({8, 8}), 1e-2));
  EXPECT_EQ(linear(x, w).scalar_type(), kFloat);
}

TEST(AutogradGraphs, ALongChainNeedsNoDeepStack) {
  const Tensor x = ones({}, requires_grad());
  for (const bool runs : {true, false}) {
    Tensor y = x;
    for (int i = 0; i < 200000; ++i) y = y * 1;
    if (runs) y.backward();
  }
  EXPECT_EQ(x.grad().item<double>(), 1);
}

TEST(AutogradGraphs, NoCycleKeepsMemoryAlive) {
  float values[4] = {};
  bool is_freed = false;
  {
    const Tensor y = from_blob(values, 4, [&](void*) { is_freed = true; }), half = y.slice(0, 2);
    half.add_(ones(2, requires_grad())).exp_();
    y.sigmoid_();
  }
  EXPECT_TRUE(is_freed);
}

TEST(AutogradGraphs, ThreadsShareALeaf) {
  const Tensor x = ones(3, requires_grad());
  {
    std::vector<std::jthread> threads;
    while (threads.size() < 4)
      threads.emplace_back([&] {
        for (int i = 0; i < 200; ++i) (x * 2).sum().backward();
      });
  }
  EXPECT_EQ(values_of(x.grad()), (Values{1600, 1600, 1600}));
}

}  // namespace
}  // namespace tenon::test
