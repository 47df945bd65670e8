"""Creation, random numbers and elementwise operators."""

from typing import Any

import torch

from .case import COLUMNS, ROWS, Family, Make, Maker

creation = Family("creation")
random = Family("random")
arithmetic = Family("arithmetic")
functions = Family("functions")
logic = Family("logic")
activations = Family("activations")


def shape(t: Maker) -> list[int]:
    return [t.few(ROWS), COLUMNS]


def matrices(count: int, *rest: Any) -> Make:
    return lambda t: (*(t.matrix() for _ in range(count)), *rest)


def units(count: int, *rest: Any) -> Make:
    return lambda t: (*(t.unit() for _ in range(count)), *rest)


def whole_numbers(*limits: int) -> Make:
    return lambda t: tuple(t.integers(limit, ROWS, COLUMNS).int() + 1 for limit in limits)


creation("zeros ones", lambda t: (shape(t), t.options()))
creation("full", lambda t: (shape(t), 2.0, t.options()))
creation("zeros_like ones_like zero_", matrices(1))
creation("full_like fill_.Scalar fill.Scalar", matrices(1, 2.0))
creation("new_zeros new_ones", lambda t: (t(1), shape(t)))
creation("new_full", lambda t: (t(1), shape(t), 2.0))
creation("eye.m", lambda t: (*shape(t), t.options()))
creation("arange", lambda t: (t.few(1 << 24), t.options() | {"dtype": torch.int64}))
creation("linspace logspace", lambda t: (0, 1, t.few(1 << 24), t.options()))
creation("tril_indices triu_indices", lambda t: (*shape(t), {"device": torch.device(t.device)}))

random("uniform_ normal_ exponential_ cauchy_ log_normal_ rand_like randn_like", matrices(1))
random("rand randn", lambda t: (shape(t), t.options()))
random("randn", lambda t: (shape(t), t.options() | {"dtype": torch.float32}), "float32")
random("random_.to randint_like", lambda t: (t.integers(2, ROWS, COLUMNS), 1000))
random("randint", lambda t: (1000, shape(t), {"device": torch.device(t.device)}))
random("bernoulli", units(1))
random("bernoulli_.float geometric_", matrices(1, 0.3))
random("normal.Tensor_Tensor", units(2))
random("randperm", lambda t: (t.few(1 << 22), {"device": torch.device(t.device)}))
random("multinomial", lambda t: (t.unit(64, 131072).float(), 1), "one of 128k")
random("multinomial", lambda t: (t.unit(4096, 1000).float(), 64, True), "with replacement")
random("native_dropout dropout_ alpha_dropout_", matrices(1, 0.1, True))
random("feature_dropout_ feature_alpha_dropout_", lambda t: (t(64, 256, 32, 32), 0.1, True))
random("native_dropout_backward", lambda t: (t.matrix(), t.mask(), 1.25))
random("rrelu", matrices(1, 0.1, 0.3, True))
random("rrelu_with_noise", matrices(2, 0.1, 0.3, True))

arithmetic("add.Tensor sub.Tensor rsub.Tensor mul.Tensor copysign.Tensor", matrices(2))
arithmetic("maximum minimum fmax fmin heaviside", matrices(2))
arithmetic("div.Tensor floor_divide remainder.Tensor fmod.Tensor pow.Tensor_Tensor", units(2))
arithmetic("add.Tensor", lambda t: (t.matrix(), t.weight(COLUMNS)), "a row")
arithmetic("add.Tensor", lambda t: (t.matrix(), t(ROWS, 1)), "a column")
arithmetic("add.Tensor", lambda t: (t(1 << 22, 3), t.weight(3)), "rows of 3")
arithmetic("add.Tensor", lambda t: (t(64, 512, 512), t(64, 512, 512).mT), "transposed")
arithmetic("add.Tensor", whole_numbers(1000, 1000), "int32")
arithmetic("mul.Tensor", lambda t: (t(64, 256, 32, 32), t(64, 256, 1, 1)), "a gate")
arithmetic("mul.Tensor", lambda t: (t.matrix(), t.mask()), "a mask")
arithmetic("mul.Scalar", matrices(1, 0.5), "a number")
arithmetic("pow.Tensor_Scalar", matrices(1, 3), "a cube")
arithmetic("float_power.Tensor_Scalar", units(1, 1.5))
arithmetic("addcmul addcdiv lerp.Tensor", units(3))
arithmetic("clamp", matrices(1, -1, 1))
arithmetic("clamp_min clamp_max", matrices(1, 0.5))
arithmetic("neg abs sign square floor ceil trunc round frac nan_to_num diff", matrices(1))
arithmetic("gradient.array", matrices(1, {"dim": [1]}))
arithmetic("gcd lcm", whole_numbers(1000, 1000))

functions("reciprocal sqrt rsqrt exp exp2 expm1 log log2 log10 log1p logit", units(1))
functions("sin cos tan asin acos atan sinh cosh tanh asinh atanh sinc deg2rad rad2deg", units(1))
functions("acosh", lambda t: (t.unit() + 1,))
functions("erf erfc erfinv lgamma digamma sigmoid i0", units(1))
functions("mvlgamma", lambda t: (t.unit() + 1, 3))
functions(
    "special_i0e special_i1 special_i1e special_ndtr special_entr", lambda t: (t.unit().float(),)
)
functions("atan2 logaddexp logaddexp2 hypot xlogy.Tensor special_xlog1py", units(2))
functions("tanh_backward sigmoid_backward logit_backward", units(2))
functions("ldexp.Tensor", lambda t: (t.matrix(), t.integers(8, ROWS, COLUMNS).int()))

logic("eq.Tensor ne.Tensor lt.Tensor le.Tensor gt.Tensor ge.Tensor isclose", matrices(2))
logic("gt.Scalar", matrices(1, 0.5), "a number")
logic("isnan isinf isfinite isposinf isneginf signbit", matrices(1))
logic("allclose equal", lambda t: (x := t.matrix(), x.clone()))
logic("logical_not", lambda t: (t.mask(),))
logic("logical_and logical_or logical_xor", lambda t: (t.mask(), t.mask()))
logic("bitwise_and.Tensor", lambda t: (t.mask(), t.mask()), "masks")
logic("bitwise_not", whole_numbers(1000))
logic("bitwise_and.Tensor bitwise_or.Tensor bitwise_xor.Tensor", whole_numbers(1000, 1000))
logic("bitwise_left_shift.Tensor bitwise_right_shift.Tensor", whole_numbers(1000, 8))
logic("where.self", lambda t: (t.mask(), t.matrix(), t.matrix()))
logic("masked_fill.Scalar", lambda t: (t(256, 256, 256), t.mask(1, 256, 256), -1.0))

activations("relu relu6 hardtanh gelu leaky_relu silu mish hardsigmoid hardswish", matrices(1))
activations("elu selu celu softplus log_sigmoid log_sigmoid_forward glu", matrices(1))
activations("hardshrink softshrink", matrices(1))
activations("gelu", matrices(1, {"approximate": "tanh"}), "tanh")
activations("threshold", matrices(1, 0.5, 0.0))
activations("gelu_backward silu_backward mish_backward", matrices(2))
activations("hardsigmoid_backward hardswish_backward", matrices(2))
activations("threshold_backward hardshrink_backward softshrink_backward", matrices(2, 0.5))
activations("hardtanh_backward", matrices(2, -1, 1))
activations("leaky_relu_backward", matrices(2, 0.01, False))
activations("elu_backward", lambda t: (t.matrix(), 1, 1, 1, False, t.matrix()))
activations("softplus_backward", matrices(2, 1, 20))
activations(
    "log_sigmoid_backward",
    lambda t: (t.matrix(), x := t.matrix(), t.call("log_sigmoid_forward", x)[1]),
)
activations("prelu", lambda t: (t(64, 256, 32, 32), t.weight(256)))
activations("_prelu_kernel", lambda t: (t.matrix(), t.weight(1, COLUMNS)))
activations("_prelu_kernel_backward", lambda t: (t.matrix(), t.matrix(), t.weight(1, COLUMNS)))
activations("glu_backward", lambda t: (t(ROWS, COLUMNS // 2), t.matrix(), -1))
activations("rrelu_with_noise_backward", matrices(3, 0.1, 0.3, True, False))
