"""Whole models, against eager PyTorch."""

import copy

import pytest
import tenon
import torch
import transformers
from exported import assert_agrees, error_of, export, in_pytorch, in_tenon, load
from model_zoo import MODELS, SMALL, build, from_config, tokens
from torch.export import Dim
from torch.utils._pytree import tree_map


def assert_as_good_in_bfloat16(path, device, module, inputs):
    exact = in_pytorch(module, inputs)
    narrow = tree_map(lambda x: x.bfloat16() if x.is_floating_point() else x, inputs)
    theirs = in_pytorch(copy.deepcopy(module).bfloat16(), narrow)
    program = load(path, device, dtype=tenon.bfloat16)
    for _ in range(2):
        for ours, peer, expected in zip(in_tenon(program, narrow), theirs, exact, strict=True):
            assert ours.dtype == torch.bfloat16
            assert error_of(ours, expected) <= 2 * error_of(peer, expected)


@pytest.mark.sliced(2)
@pytest.mark.parametrize("name", MODELS)
def test_with_dynamic_sizes(name, device, tmp_path):
    model, module = MODELS[name], build(name)
    example = model.inputs(2, 12)
    dims = {0: Dim.DYNAMIC} | ({1: Dim.DYNAMIC} if model.any_length else {})
    path = export(tmp_path, module, example, tree_map(lambda _: dims, example))
    program = load(path, device)
    assert_agrees(program, module, model.inputs(3, 17))
    assert_agrees(program, module, model.inputs(1, 5), calls=1)
    assert_as_good_in_bfloat16(path, device, module, example)


@pytest.mark.sliced(2)
@pytest.mark.parametrize(
    "name", sorted(MODELS.keys() - {"resnet50", "efficientnet_b0", "vit_b_16"})
)
def test_decomposed(name, device, tmp_path):
    module, inputs = build(name), MODELS[name].inputs(2, 12)
    if name == "gpt2":  # PyTorch cannot decompose its fused attention.
        module.set_attn_implementation("eager")
    path = export(tmp_path, module, inputs, decomposed=True)
    assert_agrees(load(path, device), module, inputs)


@pytest.mark.parametrize("name", ["resnet18", "llama"])
def test_each_optimization_can_be_off(name, device, tmp_path):
    module, inputs = build(name), MODELS[name].inputs(2, 12)
    path = export(tmp_path, module, inputs)
    names = tenon.Program.optimizations()
    for disabled in [*names, names]:
        assert_agrees(load(path, device, disable=disabled), module, inputs, calls=2)


@pytest.mark.sliced(3)
@pytest.mark.parametrize("form", ["default", "decomposed", "batched_mm"])
def test_a_mixture_of_experts(form, device, tmp_path):
    sizes = {"vocab_size": 100, "num_key_value_heads": 2, "num_local_experts": 4}
    module = from_config("mixtral", **SMALL, **sizes).eval()
    if form == "batched_mm":
        module.set_experts_implementation(form)
    example = tokens(2, 12)
    dims = tree_map(lambda _: {0: Dim.DYNAMIC, 1: Dim.DYNAMIC}, example)
    path = export(tmp_path, module, example, dims, decomposed=form == "decomposed")
    assert_agrees(load(path, device), module, tokens(3, 17))
    # In bfloat16 either side sends a token in a hundred to another expert, so it takes many.
    assert_as_good_in_bfloat16(path, device, module, tokens(64, 32))


@pytest.mark.parametrize("dtype", [None, tenon.bfloat16])
def test_a_token_of_a_mixture_of_experts_replays(dtype, device, tmp_path):
    sizes = {"vocab_size": 100, "num_key_value_heads": 2, "num_local_experts": 4}
    module, inputs = from_config("mixtral", **SMALL, **sizes).eval(), tokens(1, 1)
    program = load(export(tmp_path, module, inputs), device, dtype=dtype)
    if dtype is None:
        assert_agrees(program, module, inputs)
    results = [in_tenon(program, inputs)[0] for _ in range(3)]
    assert torch.equal(results[0], results[2])
    assert device == "cpu" or program.why_not_replayed(*inputs.values()) == ""


def test_a_key_value_cache_persists_and_resets(device, tmp_path):
    sizes = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    config = transformers.LlamaConfig(vocab_size=100, intermediate_size=96, **sizes)
    model = transformers.LlamaForCausalLM(config).eval()
    model.generation_config = transformers.GenerationConfig(
        use_cache=True,
        cache_implementation="static",
        cache_config={"batch_size": 1, "max_cache_len": 8},
    )
    module = transformers.TorchExportableModuleWithStaticCache(model, 1, 8, "cpu")
    ids = torch.randint(100, [1, 6])
    with torch.no_grad():
        expected = model(ids, use_cache=False).logits
        path = export(
            tmp_path, module, {"input_ids": ids[:, :1], "cache_position": torch.tensor([0])}
        )
    program = load(path, device)
    for _ in range(2):
        for at in range(6):
            step = {"input_ids": ids[:, at : at + 1], "cache_position": torch.tensor([at])}
            assert error_of(in_tenon(program, step)[0], expected[:, at : at + 1]) < 1e-4
        program.reset()


PRETRAINED = {
    "microsoft/resnet-50": lambda: (torch.randn(1, 3, 224, 224),),
    "google/vit-base-patch16-224": lambda: (torch.randn(1, 3, 224, 224),),
    "google-bert/bert-base-uncased": lambda: tokens(2, 24),
    "openai-community/gpt2": lambda: tokens(2, 24),
    "openai/whisper-tiny": lambda: (torch.randn(1, 80, 3000),),
}


@pytest.mark.sliced(3)
@pytest.mark.parametrize("name", PRETRAINED)
def test_pretrained(name, device, tmp_path):
    module = transformers.AutoModel.from_pretrained(name, dtype=torch.float32).eval()
    module.config.use_cache = False
    module = module.encoder if "whisper" in name else module
    inputs = PRETRAINED[name]()
    path = export(tmp_path, module, inputs)
    assert_agrees(load(path, device), module, inputs, calls=1)
    assert_as_good_in_bfloat16(path, device, module, inputs)
    path.unlink()
