"""Language models that take one token at a time: their kernels, their caches, and sessions."""

import copy
from concurrent.futures import ThreadPoolExecutor

import pytest
import tenon
import torch
from decoder import Decoder, step
from exported import Function, both_forms, error_of, export, in_pytorch, in_tenon, load, regions
from torch import nn
from torch.export import Dim
from torch.nn import functional

ANY_COUNT = ({1: Dim.DYNAMIC}, {0: Dim.DYNAMIC})


def assert_follows(program, module, steps, batch=1, tolerance=1e-4):
    for start, count in steps:
        inputs = step(start, count, batch)
        assert error_of(in_tenon(program, inputs)[0], in_pytorch(module, inputs)[0]) < tolerance


def tokens_from(start, count):
    return [(position, 1) for position in range(start, start + count)]


@both_forms
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"by_indexing": True, "batch": 3, "size": 6},
        {"additive": True, "window": 70, "activation": functional.gelu},
        {"more_norms": True, "size": 64, "batch": 2},
        {"more_norms": True, "size": 48},
    ],
)
def test_a_token(device, tmp_path, decomposed, options):
    module, batch = Decoder(**options), options.get("batch", 1)
    program = load(export(tmp_path, module, step(0, 1, batch), decomposed=decomposed), device)
    assert_follows(program, module, tokens_from(0, 160), batch)
    with_caches = [names for names in regions(program, *step(0, 1, batch)) if "index_" in names]
    assert len(with_caches) == 2  # Each layer rotates and caches in one step.
    assert "copy_" not in regions(program, *step(0, 1, batch))


@pytest.mark.sliced(3)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize(("batch", "width"), [(1, 64), (7, 2184), (16, 520), (17, 64)])
@pytest.mark.parametrize("more_norms", [False, True])
def test_a_token_in_16_bits(device, tmp_path, dtype, batch, width, more_norms):
    narrow = Decoder(batch, length=300, width=width, size=32, more_norms=more_norms).to(dtype)
    program = load(export(tmp_path, narrow, step(0, 1, batch)), device)
    steps = [*tokens_from(0, 3), *tokens_from(200, 3)]
    assert_follows(program, copy.deepcopy(narrow).float(), steps, batch, 2 * torch.finfo(dtype).eps)


def test_the_norms_of_heads_and_of_residuals_share_kernels(device, tmp_path):
    program = load(export(tmp_path, Decoder(more_norms=True), step(0)), device)
    assert "rms_norm" not in regions(program, *step(0))


@pytest.mark.parametrize(
    "options", [{}, {"window": 40, "more_norms": True}, {"additive": True, "by_indexing": True}]
)
def test_one_program_takes_prompts_and_tokens(device, tmp_path, options):
    module = Decoder(length=400, **options)
    program = load(export(tmp_path, module, step(0, 3), ANY_COUNT), device)
    steps = [(0, 150), *tokens_from(150, 3), (153, 5), (158, 230), *tokens_from(388, 3)]
    assert_follows(program, module, steps)


def test_the_unused_part_of_a_cache_is_not_read(device, tmp_path):
    module = Decoder(length=512)
    poisoned = copy.deepcopy(module)
    for cache in poisoned.buffers():
        cache[:, :, 128:] = torch.nan
    assert_follows(load(export(tmp_path, poisoned, step(0)), device), module, tokens_from(0, 5))


def test_a_position_past_the_cache_is_an_error(device, tmp_path):
    program = load(export(tmp_path, Decoder(), step(0)), device)
    with pytest.raises(tenon.Error, match="160"):
        in_tenon(program, step(160))


@both_forms
def test_caches_that_are_inputs_stay_in_place(device, tmp_path, decomposed):
    module = Decoder()
    theirs = [cache.clone() for cache in module.buffers()]
    path = export(tmp_path, module, (*step(0), *copy.deepcopy(theirs)), decomposed=decomposed)
    session = load(path, device).session()
    ours = [tenon.ops.zeros.default(list(cache.shape), device=device) for cache in theirs]
    addresses = [torch.from_dlpack(cache).data_ptr() for cache in ours]
    for position in range(6):
        logits, *ours = session(*step(position), *ours)
        expected = in_pytorch(module, (*step(position), *theirs))[0]
        assert error_of(torch.from_dlpack(logits).cpu(), expected) < 1e-4
        assert [torch.from_dlpack(cache).data_ptr() for cache in ours] == addresses
    assert error_of(torch.from_dlpack(ours[3]).cpu(), theirs[3]) < 1e-4


def test_a_decomposed_update_that_is_read_before_stays_a_copy(device, tmp_path):
    def body(self, x):
        new = self.cache.slice_scatter(x, 0, 1, 2)
        old = self.cache * 2
        self.cache.copy_(new)
        self.other[1:2] = x
        return old + new + self.other

    module = Function(body, cache=torch.ones(3, 4), other=torch.ones(3, 4))
    program = load(export(tmp_path, module, (torch.ones(1, 4),), decomposed=True), device)
    for _ in range(4):
        inputs = (torch.randn(1, 4),)
        assert error_of(in_tenon(program, inputs)[0], in_pytorch(module, inputs)[0]) < 1e-6


@both_forms
def test_a_counter_is_kept_only_if_a_later_call_reads_it(device, tmp_path, decomposed):
    def body(self, x):
        self.scratch.copy_(x)
        before = self.scratch * 2
        self.scratch.add_(1)
        self.calls.add_(1)
        return before + self.scratch * self.calls

    module = Function(body, scratch=torch.zeros(2), calls=torch.zeros(2))
    program = load(export(tmp_path, module, (torch.ones(2),), decomposed=decomposed), device)
    for _ in range(4):
        inputs = (torch.randn(2),)
        assert error_of(in_tenon(program, inputs)[0], in_pytorch(module, inputs)[0]) < 1e-6
    assert len([names for names in regions(program, *inputs) if "copy" in names]) <= 1


def greedy_tokens(session, first):
    token, tokens = torch.tensor([[first]]), []
    for position in range(40):
        token = in_tenon(session, (token, torch.tensor([position])))[0].argmax(-1)
        tokens.append(token.item())
    return tokens


def test_eight_sessions_on_eight_threads(device, tmp_path):
    program = load(export(tmp_path, Decoder(), step(0)), device)
    alone = [greedy_tokens(program.session(), first) for first in range(8)]
    assert len({tuple(tokens) for tokens in alone}) > 1
    with ThreadPoolExecutor(8) as pool:
        together = pool.map(lambda first: greedy_tokens(program.session(), first), range(8))
    assert list(together) == alone


def test_a_session_starts_from_the_file_and_outlives_its_program(device, tmp_path):
    module = Function(lambda self, x: self.total.add_(x).clone(), total=torch.tensor([5.0]))
    program, one = load(export(tmp_path, module, (torch.ones(1),)), device), (torch.ones(1),)
    assert [in_tenon(program, one)[0].item() for _ in range(3)] == [6, 7, 8]
    session = program.session()
    assert [in_tenon(session, one)[0].item() for _ in range(3)] == [6, 7, 8]
    session.reset()
    assert in_tenon(program, one)[0].item() == 9
    del program
    assert in_tenon(session, one)[0].item() == 6


def test_a_prompt_and_a_token_share_weights_and_a_cache(device, tmp_path):
    module = Decoder()
    prompt = load(export(tmp_path, module, step(0, 20)), device)
    token = load(export(tmp_path, module, step(0)), device, share_weights_with=prompt)
    first = prompt.session()
    assert_follows(first, module, [(0, 20)])
    assert_follows(token.session(first), module, tokens_from(20, 4))
    other = load(export(tmp_path, Decoder(length=99), step(0)), device, share_weights_with=prompt)
    with pytest.raises(tenon.Error, match="buffer b_cache0"):
        other.session(first)


def test_only_equal_weights_are_shared(device, tmp_path):
    module, x = nn.Linear(32, 32), (torch.randn(2, 32),)
    lender = load(export(tmp_path, module, x), device)
    module.weight.data[-1, -1] += 1
    program = load(export(tmp_path, module, x), device, share_weights_with=lender)
    assert error_of(in_tenon(program, x)[0], in_pytorch(module, x)[0]) < 1e-5
