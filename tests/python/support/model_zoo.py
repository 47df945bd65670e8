"""Models of the kinds that people export, with random weights."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torchvision
import transformers
from exported import Function
from torch import nn
from torch.nn import functional


@dataclass
class Model:
    build: Callable
    inputs: Callable  # It takes a batch size, and a length if that can change.
    any_length: bool = False


def images(side, channels=3):
    return lambda batch, _: (torch.randn(batch, channels, side, side),)


def tokens(batch, length):
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[0, length // 2 + 1 :] = 0
    return {"input_ids": torch.randint(100, [batch, length]), "attention_mask": mask}


def vision(name, side=64, **options):
    return Model(lambda: torchvision.models.get_model(name, **options), images(side))


def unet():
    def body(self, x):
        skip = self.norm(self.down(x)).relu()
        deep = self.up(self.middle(functional.max_pool2d(skip, 2)).relu())
        return self.out(torch.cat([skip, deep], 1))

    layers = {"down": nn.Conv2d(3, 8, 3, padding=1), "middle": nn.Conv2d(8, 16, 3, padding=1)}
    return Function(
        body,
        **layers,
        norm=nn.GroupNorm(2, 8),
        up=nn.ConvTranspose2d(16, 8, 2, 2),
        out=nn.Conv2d(16, 2, 1),
    )


def spatial_transformer():
    def body(self, x):
        theta = self.locate(functional.max_pool2d(self.look(x), 2).relu().view(x.shape[0], -1))
        grid = functional.affine_grid(theta.view(-1, 2, 3), x.shape, align_corners=False)
        sampled = functional.grid_sample(x, grid, align_corners=False)
        return self.classify(sampled.flatten(1)).log_softmax(1)

    return Function(
        body, look=nn.Conv2d(1, 4, 5), locate=nn.Linear(144, 6), classify=nn.Linear(256, 10)
    )


def tagger(kind):
    def build():
        return Function(
            lambda self, ids: self.tag(self.layers(self.embed(ids))[0]).log_softmax(-1),
            embed=nn.Embedding(100, 16),
            layers=kind(16, 24, 2, batch_first=True, bidirectional=True),
            tag=nn.Linear(48, 9),
        )

    return Model(build, lambda batch, _: (torch.randint(100, [batch, 7]),))


def from_config(kind, **settings):
    config = transformers.AutoConfig.for_model(kind, use_cache=False, **settings)
    return transformers.AutoModel.from_config(config)


def text(kind, **settings):
    return Model(lambda: from_config(kind, vocab_size=100, **settings), tokens, any_length=True)


def whisper_encoder():
    sizes = {"d_model": 64, "encoder_attention_heads": 4, "decoder_attention_heads": 4}
    return from_config(
        "whisper", encoder_layers=2, decoder_layers=1, max_source_positions=50, **sizes
    ).encoder


SMALL = {
    "hidden_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 128,
}
MODELS = {
    **{
        name: vision(name)
        for name in (
            "resnet18",
            "resnet50",
            "mobilenet_v3_small",
            "efficientnet_b0",
            "convnext_tiny",
            "swin_t",
        )
    },
    "vit_b_16": vision("vit_b_16", image_size=64),
    "lraspp": vision("lraspp_mobilenet_v3_large", weights_backbone=None),
    "unet": Model(unet, images(24)),
    "spatial_transformer": Model(spatial_transformer, images(16, 1)),
    "lstm": tagger(nn.LSTM),
    "gru": tagger(nn.GRU),
    "bert": text("bert", **SMALL),
    "distilbert": text("distilbert", dim=64, n_layers=2, n_heads=4, hidden_dim=128),
    "gpt2": text("gpt2", n_embd=64, n_layer=2, n_head=4, bos_token_id=0, eos_token_id=0),
    "llama": text("llama", **SMALL, num_key_value_heads=2),
    "vit": Model(lambda: from_config("vit", **SMALL, image_size=32, patch_size=8), images(32)),
    "falcon": text("falcon", hidden_size=64, num_hidden_layers=2, num_attention_heads=4),
    "wav2vec2": Model(
        lambda: from_config("wav2vec2", **SMALL, conv_dim=[16] * 7),
        lambda batch, length: (torch.randn(batch, 400 * length),),
        any_length=True,
    ),
    "whisper": Model(whisper_encoder, lambda batch, _: (torch.randn(batch, 80, 100),)),
}


@torch.no_grad()
def build(name):
    """Builds a model with weights and statistics under which every layer affects the result."""
    model = MODELS[name]
    module = model.build()
    for parameter in module.parameters():
        if parameter.squeeze().dim() == 1 or not parameter.any():
            parameter += 0.1 * torch.randn_like(parameter)
    norms = [layer for layer in module.modules() if isinstance(layer, nn.BatchNorm2d)]
    for norm in norms:
        norm.momentum = 1
    if norms:
        module.train()(*model.inputs(16, 0))
    for norm in norms:
        norm.running_var += 0.1 * norm.running_var.mean()
    return module.eval()
