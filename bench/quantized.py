"""Measures the speed and the accuracy of quantised models. See docs/quantization.md."""

import argparse
import copy
import math
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import tenon
import torch
from architectures import ARCHITECTURES, instantiate
from models import Call, microseconds

FORMS = [None, "int8", "int4", "float8"]
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def saved(module: Any, inputs: tuple[Any, ...], folder: str, **options: Any) -> Path:
    path = Path(folder, "model.pt2")
    torch.export.save(torch.export.export(module, inputs, **options).run_decompositions(), path)
    return path


class Layers(torch.nn.Module):  # type: ignore[misc]
    """Holds enough layers that no cache keeps a weight from one call to the next."""

    COUNT = 8

    def __init__(self, outputs: int, inputs: int) -> None:
        super().__init__()
        options = {"bias": False, "device": "cuda", "dtype": torch.bfloat16}
        self.layers = torch.nn.ModuleList(
            torch.nn.Linear(inputs, outputs, **options) for _ in range(self.COUNT)
        )

    def forward(self, x: Any) -> Any:
        return [layer(x)[-1, :8] for layer in self.layers]


def time_layers(given: argparse.Namespace) -> None:
    module, depth = Layers(*given.shape), given.shape[1]
    with tempfile.TemporaryDirectory() as folder:
        example = torch.ones(2, depth, device="cuda").bfloat16()
        path = saved(module, (example,), folder, dynamic_shapes=[{0: torch.export.Dim.AUTO}])
        disabled = ["merge_projections", "compile_once"]
        programs = [
            tenon.Program.load(path, "cuda", disable=disabled, weights=form) for form in FORMS
        ]
    print("| Rows | bfloat16, µs | " + " | ".join(map(str, FORMS[1:])) + " |")
    print("| ---: " * (len(FORMS) + 1) + "|")
    for rows in given.rows:
        x = tenon.from_dlpack(torch.randn(rows, depth, device="cuda").bfloat16())
        calls: list[Call] = [partial(program, x) for program in programs]
        plain, *others = (time / Layers.COUNT for time in microseconds(calls, on_gpu=True))
        print(
            f"| {rows} | {plain:.1f} | "
            + " | ".join(f"{plain / time:.2f}" for time in others)
            + " |"
        )


def with_torchao(model: Any, _: tuple[Any, ...]) -> Any:
    from torchao import quantization

    quantization.quantize_(model, quantization.Int8DynamicActivationInt8WeightConfig())
    return model


def with_pt2e(model: Any, inputs: tuple[Any, ...]) -> Any:
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e
    from torchao.quantization.pt2e.quantizer import x86_inductor_quantizer as x86

    quantizer = x86.X86InductorQuantizer().set_global(
        x86.get_default_x86_inductor_quantization_config()
    )
    observed = prepare_pt2e(torch.export.export(model, inputs, strict=True).module(), quantizer)
    observed(*inputs)
    return convert_pt2e(observed)


def int8_in_onnx_runtime(model: Any, inputs: tuple[Any, ...], is_static: bool, folder: str) -> Call:
    import onnx
    import onnxruntime
    from onnxruntime import quantization

    plain, quantized = Path(folder, "plain.onnx"), Path(folder, "quantized.onnx")
    torch.onnx.export(model, inputs, plain, verbose=False)
    graph = onnx.load(plain)
    del graph.graph.value_info[:]  # The quantiser infers the shapes again, and refuses these.
    arrays = {
        each.name: x.contiguous().numpy() for each, x in zip(graph.graph.input, inputs, strict=True)
    }

    class Samples(quantization.CalibrationDataReader):  # type: ignore[misc]
        left = iter([arrays])

        def get_next(self) -> Any:
            return next(self.left, None)

    if is_static:
        quantization.quantize_static(
            graph,
            quantized,
            Samples(),
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
        )
    else:
        quantization.quantize_dynamic(graph, quantized, per_channel=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(quantized, options)
    return lambda: session.run(None, arrays)


def time_model(name: str, batch: int, length: int) -> str:
    model, inputs = instantiate(name, batch, "cpu")
    is_static = inputs[0].is_floating_point()
    if not is_static:
        inputs = (torch.randint(30000, [batch, length]), torch.ones(batch, length).long())[
            : len(inputs)
        ]
    quantized = (with_pt2e if is_static else with_torchao)(copy.deepcopy(model), inputs)
    with tempfile.TemporaryDirectory() as folder:
        ours, plain = (
            tenon.Program.load(saved(each, inputs, folder)) for each in (quantized, model)
        )
        peer = int8_in_onnx_runtime(model, inputs, is_static, folder)
    expected = quantized(*inputs)
    if (
        not (torch.from_dlpack(ours(*inputs)[0]) - expected).norm()
        <= (model(*inputs) - expected).norm()
    ):
        raise RuntimeError(f"{name} is further from PyTorch's int8 result than float32's is")
    times = microseconds([lambda: ours(*inputs), lambda: plain(*inputs), peer], on_gpu=False)
    figures = " | ".join(f"{time / 1000:.2f}" for time in times)
    shape = "x".join(map(str, inputs[0].shape))
    return f"| {name} | {shape} | {figures} | {times[2] / times[0]:.2f} |"


def time_models(given: argparse.Namespace) -> None:
    torch.set_num_threads(given.threads)
    tenon.set_num_threads(given.threads)
    print(
        "| Model | Input | Tenon, ms | In float32 | ONNX Runtime | Speed |\n| --- | --- |"
        + " ---: |" * 4
    )
    for name in given.only:
        print(time_model(name, given.batch, given.length), flush=True)


def measure_perplexity(given: argparse.Namespace) -> None:
    import transformers

    text = " ".join(given.text.read_text().split())
    tokens = transformers.AutoTokenizer.from_pretrained(MODEL)(text, return_tensors="pt").input_ids
    windows = tokens[0, : given.tokens].split(512)
    for form in FORMS:
        program, total, count = tenon.Program.load(given.file, given.device, weights=form), 0.0, 0
        for window in windows:
            logits = torch.from_dlpack(program(window[None], torch.arange(len(window)))[0])
            total += torch.nn.functional.cross_entropy(
                logits[0, :-1].cpu(), window[1:], reduction="sum"
            ).item()
            count += len(window) - 1
        print(f"| {form or 'float32'} | {math.exp(total / count):.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    layers = commands.add_parser("layers", help="a linear layer on a GPU, in each form")
    layers.add_argument("--shape", type=int, nargs=2, default=[14336, 4096], help="the weight's")
    layers.add_argument("--rows", type=int, nargs="+", default=[1, 8, 16, 64, 256, 1024, 4096])
    layers.set_defaults(run=time_layers)
    models = commands.add_parser("models", help="int8 models on the CPU, beside ONNX Runtime's")
    models.add_argument("--only", nargs="+", choices=ARCHITECTURES, default=["minilm", "resnet50"])
    models.add_argument("--batch", type=int, default=1)
    models.add_argument("--length", type=int, default=128, help="the tokens of each text")
    models.add_argument("--threads", type=int, default=4)
    models.set_defaults(run=time_models)
    perplexity = commands.add_parser("perplexity", help="SmolLM2 on a text, in each form")
    perplexity.add_argument("file", type=Path, help="from examples/generate, with a static cache")
    perplexity.add_argument("text", type=Path)
    perplexity.add_argument("--tokens", type=int, default=16384, help="how many to score")
    perplexity.add_argument("--device", default="cpu")
    perplexity.set_defaults(run=measure_perplexity)
    given = parser.parse_args()
    torch.set_grad_enabled(False)
    given.run(given)


if __name__ == "__main__":
    main()
