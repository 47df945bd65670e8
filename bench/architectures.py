"""The models that bench/models.py times, with random weights."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import timm
import torch
import torchvision
import transformers
from torch import nn

Inputs = Callable[[int], tuple[Any, ...]]


@dataclass(frozen=True)
class Architecture:
    build: Callable[[], Any]
    inputs: Inputs  # It takes a batch size, and makes floating inputs in float32.
    batches: tuple[int, ...]  # A GPU runs these. The CPU runs a batch of 1.


def images(channels: int = 3, side: int = 224) -> Inputs:
    return lambda batch: (torch.randn(batch, side, side, channels).permute(0, 3, 1, 2),)


def texts(length: int, padded: bool = False) -> Inputs:
    def make(batch: int) -> tuple[Any, ...]:
        tokens = torch.randint(30000, [batch, length])
        lengths = torch.randint(length // 2, length + 1, [batch, 1])
        return (tokens, (torch.arange(length) < lengths).long()) if padded else (tokens,)

    return make


class FirstResult(nn.Module):  # type: ignore[misc]
    """Gives a model of transformers positional inputs and one result."""

    def __init__(self, model: Any, **options: Any) -> None:
        super().__init__()
        self.model, self.options = model, options

    def forward(self, values: Any, mask: Any = None) -> Any:
        return self.model(values, attention_mask=mask, **self.options)[0]


class DecoderBlock(nn.Module):  # type: ignore[misc]
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.skip = nn.Identity() if inputs == outputs else nn.Conv2d(inputs, outputs, 1)
        self.layers = nn.Sequential(
            *activated_convolution(inputs, outputs), *activated_convolution(outputs, outputs)
        )

    def forward(self, x: Any) -> Any:
        return self.skip(x) + self.layers(x)


def activated_convolution(inputs: int, outputs: int) -> list[Any]:
    return [nn.GroupNorm(32, inputs), nn.SiLU(), nn.Conv2d(inputs, outputs, 3, padding=1)]


def image_decoder() -> Any:
    """Returns a decoder like those of latent diffusion, which enlarges eight times."""
    layers, width = [nn.Conv2d(4, 512, 3, padding=1)], 512
    for stage, outputs in enumerate([512, 512, 256, 128]):
        if stage > 0:
            layers += [nn.Upsample(scale_factor=2), nn.Conv2d(width, width, 3, padding=1)]
        layers += [DecoderBlock(width, outputs), DecoderBlock(outputs, outputs)]
        width = outputs
    return nn.Sequential(*layers, *activated_convolution(width, 3))


def vision(name: str, *batches: int) -> Architecture:
    return Architecture(lambda: torchvision.models.get_model(name), images(), batches)


def vit() -> Any:
    model = torchvision.models.vit_b_16()
    nn.init.normal_(model.heads.head.weight, std=0.02)  # A head of zeros would hide any error.
    return model


def bert(**sizes: int) -> Any:
    return FirstResult(transformers.BertModel(transformers.BertConfig(**sizes)))


def minilm() -> Any:
    return bert(hidden_size=384, num_hidden_layers=6, intermediate_size=1536)


def gpt2() -> Any:
    return FirstResult(transformers.GPT2LMHeadModel(transformers.GPT2Config()), use_cache=False)


def roberta() -> Any:
    config = transformers.RobertaConfig(max_position_embeddings=514)
    return FirstResult(transformers.RobertaModel(config))


def t5_encoder() -> Any:
    config = transformers.T5Config(d_model=768, d_ff=3072, num_layers=12, num_heads=12)
    return FirstResult(transformers.T5EncoderModel(config))


def whisper_encoder() -> Any:
    config = transformers.WhisperConfig(
        d_model=768,
        encoder_layers=12,
        encoder_attention_heads=12,
        encoder_ffn_dim=3072,
        decoder_layers=0,
    )
    return FirstResult(transformers.WhisperModel(config).encoder)


def llama_config() -> Any:
    return transformers.LlamaConfig(
        vocab_size=128256,
        hidden_size=2048,
        intermediate_size=8192,
        num_hidden_layers=16,
        num_attention_heads=32,
        num_key_value_heads=8,
        tie_word_embeddings=True,
    )


def llama() -> Any:
    return FirstResult(transformers.LlamaForCausalLM(llama_config()), use_cache=False)


ARCHITECTURES = {
    "resnet50": vision("resnet50", 1, 64),
    "vit_b_16": Architecture(vit, images(), (64,)),
    "convnext_tiny": vision("convnext_tiny", 64),
    "bert": Architecture(bert, texts(128), (1, 64)),
    "densenet121": vision("densenet121", 32),
    "gpt2": Architecture(gpt2, texts(1024, padded=True), (8,)),
    "whisper_small": Architecture(whisper_encoder, lambda n: (torch.randn(n, 80, 3000),), (4,)),
    "llama_1b": Architecture(llama, texts(2048), (1,)),
    "regnet_y_3_2gf": vision("regnet_y_3_2gf", 32),
    "roberta": Architecture(roberta, texts(384, padded=True), (32,)),
    "swin_tiny": Architecture(
        lambda: timm.create_model("swin_tiny_patch4_window7_224"), images(), (64,)
    ),
    "t5_base": Architecture(t5_encoder, texts(512, padded=True), (16,)),
    "efficientnet_b0": vision("efficientnet_b0", 64),
    "image_decoder": Architecture(image_decoder, images(4, 32), (2,)),
    "minilm": Architecture(minilm, texts(16), (1,)),
}
ON_THE_CPU = ["efficientnet_b0", "resnet50", "convnext_tiny", "bert", "minilm"]


def instantiate(name: str, batch: int, device: str) -> tuple[Any, tuple[Any, ...]]:
    """Returns a model and its inputs, channels-last, and in bfloat16 on a GPU."""
    dtype = torch.float32 if device == "cpu" else torch.bfloat16
    torch.manual_seed(0)
    with torch.device(device):
        model, inputs = ARCHITECTURES[name].build(), ARCHITECTURES[name].inputs(batch)
    model = model.eval().to(device, dtype, memory_format=torch.channels_last)
    return model, tuple(x.to(dtype) if x.is_floating_point() else x for x in inputs)
