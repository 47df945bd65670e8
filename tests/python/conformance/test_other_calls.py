"""Calls of the overloads that OpInfo's samples do not reach, or whose tags they do not show.

On the CPU each call is compared with PyTorch's. On a GPU, and where PyTorch has no CPU kernel, it
is checked against its other forms and its tags, and other files check its values.
"""

import contextlib

import pytest
import tenon
import torch
from calls import TORCH_DTYPES, Caller
from entries import PLAIN
from runner import Runner
from torch import rand, randn, tensor
from trial import Trial, by_name

from codegen.model import Kind

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def call(device):
    return Caller(device)


@pytest.fixture(params=["meta", pytest.param("cuda", marks=pytest.mark.cudnn)])
def call_cudnn(request):
    return Caller(request.param).alone


def takes_a_number(entry):
    operands = [a for a in entry.schema.arguments if a.name in entry.operands]
    return entry.kind is Kind.POINTWISE and any(a.type.base == "Scalar" for a in operands)


@pytest.mark.parametrize("name", [n for n, o in PLAIN.items() if takes_a_number(o.entry)])
def test_formulas_of_numbers(call, name):
    entry = PLAIN[name].entry
    for dtype, number in [(torch.float32, 1.5), (torch.int64, 2)]:
        if any(str(dtype).removeprefix("torch.") in case.dtypes for case in entry.cases):
            values = (1 + 3 * rand(3, 7)).to(dtype)
            special = {"condition": values > 2, "max": number + 1}
            args = [
                special.get(a.name, values if a.type.base == "Tensor" else number)
                for a in entry.schema.arguments
                if a.name in entry.operands or a.name == "condition"
            ]
            call(name, *args, **({"rounding_mode": "floor"} if name.endswith("mode") else {}))


def test_copies_of_views(call):
    x = randn(3, 1, 4)
    call("detach_copy", x)
    call("select_copy.int", x, 2, -1)
    call("slice_copy.Tensor", x, 2, 1, None, 2)
    call("squeeze_copy.dims", x, [0, 1])
    call("view_copy.dtype", x, torch.int16)


def test_other_arithmetic(call):
    x = rand(3, 4).double()
    call("float_power.Tensor_Tensor", x, x + 1)
    call("float_power.Tensor_Scalar", x, 1.5)
    call("float_power.Scalar", 1.5, x)
    call("_prelu_kernel", randn(3, 4), randn(4))
    call("softplus_backward", randn(3, 4), randn(3, 4), 1, 0.5)
    call.alone("log_sigmoid_forward", randn(3, 4))
    for name in ("_softmax", "_log_softmax"):
        call(name, randn(3, 4), 1, False)


def test_random_numbers(call):
    x, generator = rand(8, 8), {"generator": None}
    for name in ("rand", "randn"):
        call(f"{name}.generator", [8, 8], **generator)
        call(f"{name}_like", x)
        call(f"{name}_like.generator", x, **generator)
    call("randint.generator", 9, [8, 8], **generator)
    call("randint.low_generator", 2, 9, [8, 8], **generator)
    call("randint_like.generator", x, 9, **generator)
    call("randint_like.low_generator_dtype", x, 2, 9, **generator)
    call("randint_like.Tensor", x, tensor(9))
    call("randint_like.Tensor_generator", x, tensor(9), **generator)
    call("randperm", 20)
    call("randperm.generator", 20, **generator)
    call("normal.float_Tensor", 2.0, x)
    call("bernoulli.p", x, 0.5)
    call("bernoulli.Tensor", x, x)
    for name, args in {
        "bernoulli_.Tensor": [x],
        "bernoulli_.float": [0.5],
        "random_": [],
        "random_.to": [9],
        "random_.from": [2, 9],
    }.items():
        call(name, x.clone(), *args)


@pytest.mark.parametrize("training", [False, True])
def test_dropout_and_rrelu(call, training):
    for name in ("dropout_", "feature_dropout_", "alpha_dropout_", "feature_alpha_dropout_"):
        call(name, randn(8, 8, 2), 0.5, training)
    call("native_dropout", randn(8, 8), 0.5, training)
    call("rrelu_with_noise", randn(8, 8), rand(8, 8), 0.1, 0.3, training)


def test_copies(call):
    x, wide = randn(3, 4), randn(3, 4).double()
    call("copy_", x.clone(), wide[0])
    call("copy", x, wide[0])
    call("fill_.Scalar", x.clone(), 2.5)
    call("fill_.Tensor", x.clone(), tensor(2.5))
    call("fill.Tensor", x, tensor(2.5))
    call("lift_fresh_copy", x.t())
    call("contiguous", x.t())
    call("_to_copy", x.t(), dtype=torch.float64)
    call("to.dtype_layout", x, dtype=torch.float16)
    for other in (x.clone(), wide):
        call("to.other", x, other)
        call("type_as", x, other)
    call("_local_scalar_dense", tensor([2.5]))
    for shape in ([3, 3, 3], [3, 5], [7, 3], [8, 3], [9, 2], [0, 3]):
        for wrap in (False, True):
            call("fill_diagonal_", randn(shape), 2.5, wrap)


@pytest.mark.parametrize("accumulate", [False, True])
def test_writing_under_a_mask(device, accumulate):
    x, mask = randn(2, 3, 4, 5), torch.arange(12).view(3, 4) % 5 < 2
    for indices, shapes in [
        ([None, mask], [[], [5], [1, 1], [6, 1], [2, 1, 5], [2, 6, 5]]),
        ([None, mask & False], [[5], [0, 5]]),
        ([x > 0], [[1], [(x > 0).sum()]]),
        ([tensor([1]), mask], [[], [6, 5]]),
    ]:
        for values in map(randn, shapes):
            for name in ("index_put", "index_put_"):
                Caller(device)(name, x.clone(), indices, values, accumulate)
            Runner(device).agrees("index_put", x, indices, values, accumulate)
    with pytest.raises(tenon.Error, match="expected values"):
        Runner(device)("index_put", x, [None, mask], randn(4, 5), accumulate)


def test_pinned_memory():
    """Only a build with CUDA can pin memory, but any can plan for it."""
    call = Caller("meta").alone
    assert call("pin_memory", randn(3))[0].shape == call("zeros", [3], pin_memory=True)[0].shape


def test_dtypes(call):
    byte, half = torch.ones(2, dtype=torch.uint8), tensor(1.0).half()
    call("result_type.Tensor", byte, half)
    call("result_type.Scalar", byte, 1.5)
    call("result_type.Scalar_Tensor", 1, half)
    call("result_type.Scalar_Scalar", True, 1)
    for left in TORCH_DTYPES.values():
        for right in TORCH_DTYPES.values():
            with contextlib.suppress(RuntimeError):  # Then Tenon has refused the pair too.
                call("promote_types", left, right)


def test_views_and_sizes(call):
    x = randn(4, 1, 6)
    call("alias", x)
    call("view.dtype", x, torch.int16)
    call("meshgrid", [randn(2), randn(3)])
    call("movedim.int", x, 0, 2)
    call("adjoint", x)
    call("split.sizes", x, [1, 3])
    for name, args in {
        "as_strided_": [[2, 2], [1, 3]],
        "squeeze_": [],
        "squeeze_.dim": [1],
        "squeeze_.dims": [[0, 1]],
        "unsqueeze_": [1],
        "transpose_": [0, 2],
        "resize_": [[2, 5]],
        "resize_as_": [randn(2, 5)],
    }.items():
        call(name, x.clone(), *args)
    call("t_", randn(2, 3))
    for name in ("sym_size.int", "sym_stride.int"):
        call(name, x, 0)
    for name in ("sym_numel", "sym_storage_offset", "sym_is_contiguous"):
        call(name, x)


ASSERTIONS = {
    "_assert_scalar": ([1, "message"], [0, "message"]),
    "_assert_async": ([tensor(1)], [tensor(0)]),
    "_assert_async.msg": ([tensor(1), "message"], [tensor(0), "message"]),
    "_assert_tensor_metadata": ([torch.ones(2), [2], [1]], [torch.ones(2), [3]]),
    "_functional_assert_scalar": ([1, "message", tensor(0.0)], [0, "message", tensor(0.0)]),
    "_functional_assert_async.msg": tuple([tensor(v), "message", tensor(0.0)] for v in (1, 0)),
    "_functional_sym_constrain_range": tuple([v, 2, 5, tensor(0.0)] for v in (5, 6)),
    "_functional_sym_constrain_range_for_size": tuple([v, None, 5, tensor(0.0)] for v in (0, -1)),
}


def test_assertions(device):
    call = Caller(device)
    for name, (true, false) in ASSERTIONS.items():
        call(name, *true)
        with pytest.raises(tenon.Error):
            Trial(name, by_name(name, false, {}), device)
            if device == "cuda":
                tenon.cuda_synchronize()
    assert call.alone("_make_dep_token")[0].shape == ()


def test_constraints():
    call = Caller("cpu")
    for name in ("sym_constrain_range", "sym_constrain_range_for_size"):
        for size in (-1, 0, 1, 2, 5, 6):
            for bounds in ({}, {"min": 2}, {"max": 5}, {"min": 0, "max": 2}, {"min": 6, "max": 5}):
                with contextlib.suppress(RuntimeError):  # Tenon has refused too.
                    call(name, size, **bounds)


def test_products(call):
    a, b, c = randn(2, 3, 4), randn(2, 4, 5), randn(3, 5)
    call("_addmm_activation", c, a[0], b[0])
    call.alone("mm.dtype", a[0], b[0], torch.float32)
    call.alone("bmm.dtype", a, b, torch.float32)
    call.alone("addmm.dtype", c, a[0], b[0], torch.float32)
    call.alone("baddbmm.dtype", c, a, b, torch.float32)
    call.alone("_grouped_mm", a[0], b, tensor([1, 3], dtype=torch.int32))
    call("_trilinear", a[0], randn(2, 4, 5), c, [1, 3], [0], [1, 2], [2, 3])
    call("_trilinear", a[0], a[1], c[0], [2], [2], [0, 1], [1], 0)
    x, weight = randn(2, 4, 5, 6), randn(6, 2, 3, 3)
    geometry = [2, 1], [1, 1], [1, 1], False, [0, 0], 2
    y = call("convolution", x, weight, randn(6), *geometry)
    call("convolution_backward", torch.randn_like(y), x, weight, [6], *geometry, [True] * 3)


def test_norms_and_distances(call):
    x, weight, bias, mean, variance = randn(4, 3, 5), *rand(4, 3)
    _, *saved = call("native_batch_norm", x, weight, bias, mean, variance, True, 0.1, 1e-5)
    statistics = mean, variance, *saved
    call(
        "native_batch_norm_backward", randn(4, 3, 5), x, weight, *statistics, True, 1e-5, [True] * 3
    )
    call("_native_batch_norm_legit_no_training", x, weight, bias, mean, variance, 0.1, 1e-5)
    _, rstd = call.alone("_fused_rms_norm", x, [5], rand(5), 1e-5)
    call.alone("_fused_rms_norm_backward", randn(4, 3, 5), x, [5], rstd, rand(5), [True] * 2)
    call.alone("normalize", x)
    call("_weight_norm", x, rand(4, 1, 1))
    call("norm.Scalar", x, 3)
    call("norm.ScalarOpt_dtype", x, 3, dtype=torch.float64)
    call("norm.ScalarOpt_dim", x, 3, [1])
    call("norm.ScalarOpt_dim_dtype", x, 3, [1], True, dtype=torch.float64)
    call("_cdist_forward", x, x + 1, 3.0, None)


def test_grids(call):
    grid = call("affine_grid_generator", randn(2, 2, 3), [2, 3, 4, 5], False)
    call("affine_grid_generator_backward", grid, [2, 3, 4, 5], False)
    for rank in (2, 3):
        x, gradient = randn(2, 2, 3, *[4] * rank)
        grid = rand(2, *[4] * rank, rank) * 2 - 1
        call(f"grid_sampler_{rank}d_backward", gradient, x, grid, 0, 0, False, [True] * 2)
    call("col2im", randn(2, 8, 6), [3, 4], [2, 2], [1, 1], [0, 0], [1, 1])


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_padding_pooling_and_resampling(call, rank):
    x, size = randn(2, 3, *[5] * rank), [7, 3, 6][:rank]
    call(f"max_pool{rank}d", x, [2] * rank)
    for mode in ("reflection", "replication"):
        call(f"{mode}_pad{rank}d", x, [2, 1] * rank)
    for name in ("upsample_nearest", "_upsample_nearest_exact"):
        call(f"{name}{rank}d", x, size)
    call(f"upsample_{['', 'bi', 'tri'][rank - 1]}linear{rank}d", x, size, False)


@pytest.mark.parametrize("kind", ["bilinear", "bicubic", "lanczos"])
def test_antialiasing(call, kind):
    x, name = randn(2, 3, 9, 8), f"_upsample_{kind}2d_aa"
    if not hasattr(torch.ops.aten, name):
        pytest.skip("this release of PyTorch has no such operator")
    y = call(name, x, [4, 11], False)
    call(f"{name}.vec", x, [4, 11], False, None)
    call(f"{name}_backward", y, [4, 11], list(x.shape), False)
    call("upsample_bicubic2d", x, [4, 11], False)


def test_searching(call):
    x = tensor([3.0, 1, 1, 4, 3])
    call("where", randn(3, 4) > 0)
    call("repeat_interleave.Tensor", x.long())
    call("bucketize.Scalar", 2, x.sort().values)
    call("isin.Tensor_Scalar", x, 3)
    call("isin.Scalar_Tensor", 3, x)
    call("_unique", x, True, True)
    call("unique_dim_consecutive", x.view(5, 1), 0, True, True)


def test_embeddings(call):
    table, indices, offsets = randn(5, 3), tensor([3, 1, 1, 0, 4]), tensor([0, 2])
    gradient, scales = randn(2, 3), randn(5)
    call("embedding_backward", randn(5, 3), indices, 5, -1, False, False)
    call("embedding_bag", table, indices, offsets)
    _, *saved = call("_embedding_bag", table, indices, offsets, False, 1)
    call("_embedding_bag_backward", gradient, indices, offsets, *saved, 5, False, 1, False, None)
    call("_embedding_bag_dense_backward", gradient, indices, *saved, 5, False, 0, scales)
    name = "_embedding_bag_per_sample_weights_backward"
    call(name, gradient, table, indices, offsets, saved[0], 0)


def ctc_problem():
    return randn(6, 2, 4).log_softmax(2), tensor([[1, 2], [3, 3]]), [6, 5], [2, 2]


def test_losses(call):
    for suffix, rest in (("", []), ("2d", [2, 2])):
        scores, classes = randn(3, 4, *rest), torch.randint(4, [3, *rest])
        call(f"nll_loss{suffix}", scores, classes)
        call(f"nll_loss{suffix}_forward", scores, classes, rand(4), 1, -100)
    log_probs, targets, *lengths = ctc_problem()
    call.alone("_ctc_loss", log_probs, targets, *lengths)
    problem = log_probs, targets, *map(tensor, lengths)
    saved = call.alone("_ctc_loss.Tensor", *problem)
    call.alone("_ctc_loss_backward.Tensor", rand(2), *problem, *saved, 0)


@pytest.mark.parametrize("dropout", [0.0, 0.5])
def test_attention(call, dropout):
    gradient, *inputs = randn(4, 2, 2, 5, 8)
    name = "_scaled_dot_product_flash_attention"
    saved = call.alone(f"{name}_for_cpu", *inputs)
    call.alone(f"{name}_for_cpu_backward", gradient, *inputs, *saved, 0.0, False)
    saved = call.alone(name, *inputs, dropout)
    call.alone(f"{name}_backward", gradient, *inputs, *saved[:6], dropout, False, *saved[6:8])
    name, bias = "_scaled_dot_product_efficient_attention", randn(2, 2, 5, 5)
    saved = call.alone(name, *inputs, bias, True, dropout)
    call.alone(f"{name}_backward", gradient, *inputs, bias, *saved, dropout, [True] * 4)


def recurrent_weights(gates, layers):
    shapes = [[4 * gates, 4], [4 * gates, 4], [4 * gates], [4 * gates]] * layers
    return [randn(shape) / 2 for shape in shapes]


@pytest.mark.parametrize(
    ("name", "gates"), [("lstm", 4), ("gru", 3), ("rnn_tanh", 1), ("rnn_relu", 1)]
)
def test_recurrent_layers(call, name, gates):
    def states(*shape):
        return [randn(shape), randn(shape)] if name == "lstm" else randn(shape)

    x, weights = randn(3, 2, 4), recurrent_weights(gates, 2)
    call(f"{name}_cell", x[0], states(2, 4), *weights[:4])
    for caller, dropout in ((call, 0.0), (call.alone, 0.5)):
        rest = states(2, 2, 4), weights, True, 2, dropout, True, False
        caller(f"{name}.input", x, *rest, False)
        caller(f"{name}.data", randn(5, 4), tensor([2, 2, 1]), *rest)


def test_packed_sequences(call):
    data, sizes = call("_pack_padded_sequence", randn(3, 2, 4), tensor([3, 2]), False)
    call("_pad_packed_sequence", data, sizes, False, -1, 4)
    call("_pack_padded_sequence_backward", data, [3, 2, 4], sizes, False)


def test_cudnn_convolutions(call_cudnn):
    x, weight, bias = randn(2, 8, 5, 5), randn(8, 8, 3, 3), randn(8)
    one, policy = [1, 1], (False, False, False)
    call_cudnn("cudnn_convolution", x, weight, one, one, one, 1, *policy)
    call_cudnn("cudnn_convolution_transpose", x, weight, one, [0, 0], one, one, 1, *policy)
    call_cudnn("cudnn_convolution_relu", x, weight, bias, one, one, one, 1)
    call_cudnn("cudnn_convolution_add_relu", x, weight, x + 1, 0.5, bias, one, one, one, 1)


def test_cudnn_norms_and_grids(call_cudnn):
    x, gradient, values = randn(2, 8, 5, 5), randn(2, 8, 5, 5), rand(4, 8)
    _, *saved, reserve = call_cudnn("cudnn_batch_norm", x, *values, True, 0.1, 1e-5)
    statistics = *values[2:], *saved
    call_cudnn("cudnn_batch_norm_backward", x, gradient, values[0], *statistics, 1e-5, reserve)
    [grid] = call_cudnn("cudnn_affine_grid_generator", rand(2, 2, 3), *x.shape)
    call_cudnn("cudnn_affine_grid_generator_backward", grid, *x.shape)
    call_cudnn("cudnn_grid_sampler", x, grid)
    call_cudnn("cudnn_grid_sampler_backward", x, grid, gradient)


def test_cudnn_attention(call_cudnn):
    gradient, *inputs = randn(4, 1, 2, 64, 64).half()
    name = "_scaled_dot_product_cudnn_attention"
    out, rows, _, _, queries, keys, seed, offset, _ = call_cudnn(name, *inputs, None, True)
    saved = out, rows, seed, offset, None, None, None, queries, keys
    call_cudnn(f"{name}_backward", gradient, *inputs, *saved, 0.0, False)


def test_cudnn_ctc(call_cudnn):
    log_probs, targets, *lengths = ctc_problem()
    call_cudnn("_cudnn_ctc_loss", log_probs, targets, *lengths, 0, False, False)
    problem = log_probs, targets, *map(tensor, lengths)
    call_cudnn("_cudnn_ctc_loss.Tensor", *problem, 0, False, False)


def test_cudnn_recurrent_layers(call_cudnn):
    x, hx, weights = randn(3, 2, 4), randn(1, 2, 4), recurrent_weights(3, 1)
    plan = Caller("meta").alone  # Only cuDNN knows the true sizes of these two results.
    plan("_cudnn_init_dropout_state", 0.5, True, 1, dtype=torch.uint8)
    plan("_cudnn_rnn_flatten_weight", weights, 4, 4, 3, 4, 0, 1, False, False)
    options = 3, 4, 0, 1, False, 0.0, True, False, [], None
    y, _, _, reserve, packed = call_cudnn("_cudnn_rnn", x, weights, 4, None, hx, None, *options)
    saved = x, weights, 4, packed, hx, None, y, randn(3, 2, 4), None, None
    call_cudnn("_cudnn_rnn_backward", *saved, *options, reserve, [True] * 4)
