"""The backward operators, on the calls that PyTorch's autograd makes for OpInfo's samples."""

import contextlib

import evidence
import pytest
import torch
from bridge import computed_in, leaves
from entries import OVERLOADS
from opinfo import ENTRIES, dtypes_of, sliced, sliced_dtypes, spread
from shadow import EvidenceShadow, Shadow

# This maps an OpInfo entry to the backward operator that its gradient must call.
REACHES = {
    **{name: f"{name}_backward" for name in ("sigmoid", "tanh", "logit", "native_layer_norm")},
    "softmax": "_softmax_backward_data",
    "softmax.with_dtype": "_softmax_backward_data",
    "log_softmax": "_log_softmax_backward_data",
    **{
        f"nn.functional.{name}": f"{name}_backward"
        for name in """gelu silu mish hardsigmoid hardswish hardtanh leaky_relu elu softplus glu
        hardshrink softshrink threshold mse_loss huber_loss smooth_l1_loss binary_cross_entropy
        adaptive_max_pool2d adaptive_max_pool3d fractional_max_pool2d fractional_max_pool3d
        avg_pool2d avg_pool3d nll_loss""".split()
    },
    **{
        f"nn.functional.{name}": reached
        for name, reached in {
            "relu": "threshold_backward",
            "selu": "elu_backward",
            "celu": "elu_backward",
            "rrelu": "rrelu_with_noise_backward",
            "prelu": "_prelu_kernel_backward",
            "logsigmoid": "log_sigmoid_backward",
            "cross_entropy": "nll_loss2d_backward",
            "group_norm": "native_group_norm_backward",
            "max_pool2d": "max_pool2d_with_indices_backward",
            "max_pool3d": "max_pool3d_with_indices_backward",
            "adaptive_avg_pool2d": "_adaptive_avg_pool2d_backward",
            "adaptive_avg_pool3d": "_adaptive_avg_pool3d_backward",
            "interpolate.nearest": "upsample_nearest3d_backward",
            "interpolate.nearest-exact": "_upsample_nearest_exact2d_backward",
            "interpolate.linear": "upsample_linear1d_backward",
            "interpolate.bilinear": "upsample_bilinear2d_backward",
            "interpolate.bicubic": "upsample_bicubic2d_backward",
            "interpolate.trilinear": "upsample_trilinear3d_backward",
            "pad.reflect": "reflection_pad2d_backward",
            "pad.replicate": "replication_pad2d_backward",
            "embedding": "embedding_dense_backward",
            "ctc_loss": "_ctc_loss_backward",
        }.items()
    },
}
SLICE_DTYPES = 2
SLICE_SAMPLES = 20

pytestmark = pytest.mark.filterwarnings("ignore")


class OnlyGradients:
    def takes(self, name):
        return "backward" in name and name in OVERLOADS and super().takes(name)


class GradientShadow(OnlyGradients, Shadow):
    pass


class GradientEvidenceShadow(OnlyGradients, EvidenceShadow):
    pass


def differentiate(entry, samples, shadow):
    for sample in samples:
        if sample.kwargs.get("sparse"):
            continue
        torch.manual_seed(0)  # A sample has the same gradient in every slice.
        result = leaves(entry(sample.input, *sample.args, **sample.kwargs))[0]
        gradient = torch.randn_like(result)
        with shadow, contextlib.suppress(RuntimeError):
            result.backward(gradient)


@pytest.mark.parametrize("name", REACHES)
def test_entry(name, device, chance):
    entry = ENTRIES[name]
    dtypes = [d for d in dtypes_of(entry, device) if d in entry.supported_backward_dtypes(device)]
    if name.endswith("ctc_loss"):  # In float32, log_alpha lacks the digits to compare such lengths.
        dtypes = [torch.float64]
    for dtype in sliced_dtypes(dtypes, SLICE_DTYPES, chance):
        samples = list(entry.sample_inputs(device, dtype, requires_grad=True))
        if dtype == dtypes[0]:
            shadow = GradientEvidenceShadow()
            differentiate(entry, spread(samples), shadow)
            names = [n for n in OVERLOADS if n.partition(".")[0] == REACHES[name]]
            assert shadow.evidence.intersection(map(evidence.reached, names))
        differentiate(entry, sliced(samples, SLICE_SAMPLES, chance), GradientShadow())


def autograd(function, inputs, gradient):
    """Returns PyTorch's gradients, computed in float64."""
    wide = [tensor.double().requires_grad_() for tensor in inputs]
    return torch.autograd.grad(function(*wide), wide, gradient.double())


def test_rms_norm(run, dtype):
    x, weight, gradient = (
        torch.randn(shape).to(dtype) for shape in ([3, 5, 4, 9], [4, 9], [3, 5, 4, 9])
    )
    mean_square = x.double().square().mean((2, 3), keepdim=True)
    expected = [
        torch.rms_norm(x.double(), [4, 9], weight.double(), 0.1),
        (mean_square + 0.1).rsqrt(),
    ]
    _, rstd = run.agrees(
        "_fused_rms_norm",
        x,
        [4, 9],
        weight,
        0.1,
        expected=expected,
        dtypes=[dtype, computed_in(dtype)],
    )
    expected = autograd(lambda x, w: torch.rms_norm(x, [4, 9], w, 0.1), [x, weight], gradient)
    run.agrees(
        "_fused_rms_norm_backward",
        gradient,
        x,
        [4, 9],
        rstd,
        weight,
        [True, True],
        expected=expected,
    )


@pytest.mark.parametrize("size", [(1, 1), (3, 40), (23, 17), (64, 5)])
@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize(
    "name",
    [
        "upsample_bilinear2d",
        "upsample_bicubic2d",
        "_upsample_bilinear2d_aa",
        "_upsample_bicubic2d_aa",
        "_upsample_lanczos2d_aa",
    ],
)
def test_resizing_gradients_are_the_transposes(run, name, aligned, size):
    """The gradient f' of a linear f is its adjoint, so <f(x), g> equals <x, f'(g)>."""
    x, gradient = torch.randn(2, 3, 23, 11).double(), torch.randn(2, 3, *size).double()
    forward = run(name, x, size, aligned) * gradient
    backward = run(f"{name}_backward", gradient, size, x.shape, aligned) * x
    torch.testing.assert_close(forward.sum((2, 3)), backward.sum((2, 3)), rtol=1e-10, atol=1e-10)


def test_hardsigmoid_in_float64(run):
    x = torch.tensor([-4, -3, 0, 2.5, 3], dtype=torch.float64)
    assert run("hardsigmoid_backward", torch.ones_like(x), x).tolist() == [0, 0, 1 / 6, 1 / 6, 0]


def test_dropout(run, dtype):
    gradient = torch.randn(4, 33).to(dtype)
    _, mask = run("native_dropout", gradient, 0.25, True)
    run.agrees("native_dropout_backward", gradient, mask, 1 / 0.75)


@pytest.mark.parametrize("mode", [0, 1, 2])
@pytest.mark.parametrize("padding", [-1, 3])
def test_embedding_bag(run, dtype, mode, padding):
    table, gradient = torch.randperm(42).view(7, 6).to(dtype), torch.randn(4, 6).to(dtype)
    indices, offsets = torch.tensor([3, 1, 1, 6, 0, 3, 2, 3]), torch.tensor([0, 3, 3, 7])
    scales = [torch.randn(8).to(dtype)] if mode == 0 else []
    scale = scales[0] if scales else None

    def bag(table, scale=None):
        return torch.ops.aten._embedding_bag(
            table, indices, offsets, False, mode, False, scale, False, padding
        )[0]

    expected = autograd(bag, [table, *scales], gradient)
    _, *saved = run(
        "_embedding_bag", table, indices, offsets, False, mode, False, scale, False, padding
    )
    arguments = indices, offsets, *saved, 7, False, mode, False, scale, padding
    run.agrees("_embedding_bag_backward", gradient, *arguments, expected=expected[0])
    if scales:
        arguments = table, indices, offsets, saved[0], mode, padding
        run.agrees(
            "_embedding_bag_per_sample_weights_backward", gradient, *arguments, expected=expected[1]
        )
