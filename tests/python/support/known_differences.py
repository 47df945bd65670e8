"""Where Tenon is allowed to differ from PyTorch, and why. docs/from-libtorch.md tells users."""

import itertools
import re
from dataclasses import dataclass

import torch
from bridge import leaves


class Call:
    """Holds an ATen call, whose arguments can be looked up by name."""

    def __init__(self, name, schema, args, kwargs):
        self.name = name
        self.values = {argument.name: argument.default_value for argument in schema.arguments}
        self.values |= dict(zip(self.values, args, strict=False)) | kwargs
        self.tensors = [t for t in leaves([args, kwargs]) if isinstance(t, torch.Tensor)]
        devices = [t.device for t in self.tensors] + [kwargs.get("device")]
        self.on_cuda = any(device is not None and device.type == "cuda" for device in devices)

    def __getitem__(self, name):
        return self.values.get(name)

    @property
    def overlaps(self):
        return any(torch._C._is_alias_of(a, b) for a, b in itertools.combinations(self.tensors, 2))

    @property
    def dtype(self):
        return self.tensors[0].dtype if self.tensors else self["dtype"]

    def picked(self, indices):
        """Returns the elements of self at these indices along dim."""
        source = self["self"].cpu()
        if source.dim() == 0:
            return source.expand(indices.shape)
        kept = indices if indices.dim() == source.dim() else indices.unsqueeze(self["dim"])
        return source.gather(self["dim"], kept)


@dataclass(frozen=True)
class Difference:
    operators: str  # This pattern must match the whole of "name.overload".
    aspect: str
    reason: str
    when: object = lambda call: True


KNOWN = [
    Difference(
        r".*",
        "acceptance",
        "Where an output overlaps an input, Tenon gives the out-of-place value.",
        lambda call: call.overlaps,
    ),
    Difference(
        r"(rand|(log_)?normal|uniform|bernoulli|multinomial|exponential|cauchy|geometric).*"
        r"|(native_|feature_)?(alpha_)?dropout_?(\.out)?|rrelu(_with_noise)?(_|_functional)?",
        "values",
        "The random stream is Tenon's own. test_random.py checks the distributions.",
        lambda call: call["train"] is not False and call["training"] is not False,
    ),
    Difference(
        r"((cumulative_)?trapezoid|trapz)\..*|margin_ranking_loss",
        "values",
        "ATen's sums and products of bytes wrap around. test_pitfalls.py has the right values.",
        lambda call: call.dtype in (torch.int8, torch.uint8),
    ),
    Difference(
        r"scaled_dot_product_attention",
        "values",
        "The random stream is Tenon's own. test_attention.py checks dropout.",
        lambda call: call["dropout_p"] > 0,
    ),
    Difference(
        r"scaled_dot_product_attention",
        "strides",
        "ATen's depend on the back end that it picks. Tenon's follow the query's.",
    ),
    Difference(
        r"_?upsample_nearest(_exact)?3d_backward",
        "strides",
        "Tenon keeps channels-last, as for the other resizing gradients.",
    ),
    Difference(
        r"hardsigmoid_backward",
        "values",
        "ATen multiplies by a float32 sixth. test_gradients.py checks the exact value.",
        lambda call: call.dtype == torch.float64,
    ),
    Difference(
        r"_?fft_.*|i?stft.*",
        "strides",
        "ATen's depend on its FFT library. Tenon's follow the input's.",
    ),
    Difference(
        r"imag",
        "aliasing",
        "Tenon has no negated views, so it gives a read-only copy.",
        lambda call: call["self"].is_conj(),
    ),
    Difference(
        r"histogramdd.TensorList_bins",
        "aliasing",
        "ATen returns the given edges themselves, and Tenon copies of them.",
    ),
    Difference(r"histogramdd.TensorList_bins", "strides", "The copies of the edges are dense."),
    Difference(
        r"complex|view_as_complex",
        "refusal",
        "Tenon has no complex32.",
        lambda call: call.dtype == torch.float16,
    ),
    Difference(
        r"_?fft_.*",
        "refusal",
        "On CUDA, ATen transforms float16 in complex32, which Tenon lacks.",
        lambda call: call.dtype == torch.float16,
    ),
    Difference(
        r"linalg_lu(_factor(_ex)?)?|_lu_with_info",
        "CUDA's choice",
        "ATen's GPU libraries rank complex pivots by another size than LAPACK's, which Tenon uses.",
        lambda call: call.on_cuda and call.dtype.is_complex and call["pivot"],
    ),
    Difference(
        r"mode",
        "CUDA's choice",
        "Of values that are equally frequent, Tenon takes the least, as ATen does on the CPU.",
        lambda call: call.on_cuda,
    ),
    Difference(
        r"_?logcumsumexp",
        "branch",
        "The order of a scan decides the branch of a complex logarithm.",
        lambda call: call.on_cuda and call.dtype.is_complex,
    ),
    Difference(
        r"cov",
        "kinds of infinity",
        "Without degrees of freedom, an imaginary part is a rounding error divided by 0.",
        lambda call: call.dtype.is_complex,
    ),
    Difference(
        r"_batch_norm_with_update",
        "acceptance",
        "Tenon takes the strided weights that cuDNN refuses.",
        lambda call: call.on_cuda and not all(t.is_contiguous() for t in call.tensors[1:]),
    ),
    Difference(
        r"_?linalg_solve(_ex)?",
        "strides",
        "ATen lays out a batch of vectors as a column-major matrix. Tenon's vectors are dense.",
        lambda call: call["B"].shape == call["A"].shape[:-1],
    ),
    Difference(
        r"linalg_lu(_factor(_ex)?)?|_lu_with_info",
        "acceptance",
        "Tenon factors without pivoting on the CPU too.",
        lambda call: call["pivot"] is False,
    ),
    Difference(
        r"(special_)?polygamma",
        "values",
        "ATen's trigamma has nine digits, and misses poles. test_special.py has the right values.",
        lambda call: call["n"] == 1,
    ),
    Difference(
        r"special_(bessel_[jy][01]|airy_ai)",
        "values",
        "ATen's have seven to ten digits. test_special.py has the right values.",
        lambda call: call.dtype == torch.float64,
    ),
    Difference(
        r"native_group_norm",
        "acceptance",
        "Tenon takes any strides.",
        lambda call: not call["input"].is_contiguous(),
    ),
    Difference(
        r"median\.dim",
        "acceptance",
        "Tenon takes the 25 dimensions and more that ATen refuses on CUDA.",
        lambda call: call.on_cuda and call["self"].dim() >= 25,
    ),
    Difference(
        r"max_unpool2d|unique_dim(_consecutive)?|unique_consecutive|nonzero_static"
        r"|(_?linalg_)?svd|linalg_eig",
        "strides",
        "ATen's strides differ by device, and Tenon has the CPU's on both.",
        lambda call: call.on_cuda,
    ),
    Difference(
        r"embedding_renorm_|batch_norm|instance_norm",
        "strided updates",
        "On CUDA, ATen updates a strided argument wrongly or not at all, so it gets a dense one.",
        lambda call: call.on_cuda,
    ),
    Difference(
        r"(lin|log)space.*",
        "CUDA's integers",
        "On CUDA, ATen computes integers in float32, and some fall one short. The CPU's decide.",
        lambda call: call.on_cuda,
    ),
    Difference(
        r"_unique2?",
        "result 1",
        "On CUDA, ATen leaves the inverse of bools undefined unless asked. Tenon's is then empty.",
        lambda call: call.on_cuda and call.dtype == torch.bool and not call["return_inverse"],
    ),
    Difference(
        r"_unique2",
        "result 2",
        "On CUDA, ATen counts bools even when not asked to. Tenon's counts are then empty.",
        lambda call: call.on_cuda and call.dtype == torch.bool and not call["return_counts"],
    ),
    Difference(
        r"_?upsample_bi.*",
        "rounding",
        "ATen resamples bytes with fixed-point weights, and Tenon in float32.",
    ),
    Difference(
        r"_?embedding_bag.*",
        "later results",
        "ATen fills the three results that serve its backward pass only in some modes.",
    ),
    Difference(
        r"(topk|mode|(nan)?median\.dim|kthvalue|(arg)?sort)(\.\w*values)?",
        "ties",
        "ATen leaves open which of equal elements an index names. Tenon's sort is always stable.",
    ),
]


def excused(call, aspect):
    return any(
        known.aspect == aspect and re.fullmatch(known.operators, call.name) and known.when(call)
        for known in KNOWN
    )
